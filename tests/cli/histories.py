"""Made recordings that several tests start from."""

from perf_data import (AUXTRACE, AUXTRACE_INFO, CALLCHAIN, COMM, CONTEXT_DEFERRED, CONTEXT_KERNEL,
                       CPU, DEFERRED, DEFER_CALLCHAIN, READ, ROUND, SAMPLE_ID_ALL, SWITCH, USUAL,
                       Event, Made)

PSB, PSBEND, TSC_PACKET = b"\x02\x82" * 8, b"\x02\x23", b"\x19" + bytes(range(1, 8))
TRACE = PSB + TSC_PACKET + PSBEND + bytes(6)


def family(*events, rest=lambda recording, step: b"", order="<"):
    """A parent, and a child that inherits its mapping and is renamed halfway."""
    recording = Made(*events, order=order)
    recording.comm(1, 1, "parent")
    recording.mmap(2, 1, 0x1000, "/missing/program")
    recording.fork(3, 2, 1)
    for step in range(1, 101):
        if step == 50:
            recording.comm(step * 10**7 - 1, 2, "child")
        recording.sample(step * 10**7, pid=1 + step % 2, cpu=step % 3, period=step,
                         rest=rest(recording, step))
        if step % 10 == 0:
            recording.add(ROUND)
    recording.mmap(10**10, 1, 0x1000, "/missing/later")
    return recording


def group():
    fields = USUAL | READ
    events = [Event(id, config, sample_type=fields, read_format=0xc)
              for id, config in [(1, 0), (2, 2)]]
    return family(*events, rest=lambda recording, step:
                  recording.pack("5Q", 2, step * step * 1000, 1, step // 3 * 7, 2))


def deferred():
    """Each user part comes after the other thread's next sample."""
    def chain(recording, step):
        if step > 1:
            body = recording.pack("Q", step - 1) + recording.numbers(0x1010, *[0x1020] * (step % 4))
            recording.sideband(DEFERRED, body, step * 10**7 + 1, pid=2 - step % 2)
        return recording.numbers(CONTEXT_KERNEL, 2**63, CONTEXT_DEFERRED, step)

    return family(Event(1, sample_type=USUAL | CALLCHAIN,
                        flags=(SAMPLE_ID_ALL, DEFER_CALLCHAIN)), rest=chain)


def with_aux_trace(per_cpu=True, order="<"):
    """The second event's records have no CPU."""
    recording = Made(Event(1, config=3 << 14, type=8), Event(2, sample_type=USUAL - CPU),
                     order=order)
    values = [8, 10, 642, 2**64 - 5, 1, 0, 0, 0, 0, per_cpu, 0, 15 << 14, 100, 2, 0, 12]
    recording.add(AUXTRACE_INFO, recording.pack("I4x16Q", 1, *values))
    recording.features[9] = recording.pack("I", 24) + b"GenuineIntel,6,142,10\0\0\0"
    # perf leaves room behind the names of what it makes up.
    recording.sideband(COMM, recording.pack("II", 5, 5) + b"old" + bytes(20), 0, pid=0)
    recording.sideband(SWITCH, b"", 30, pid=5, cpu=1)
    recording.sideband(SWITCH, b"", 20, pid=5, cpu=1)
    recording.add(SWITCH, recording.pack("IIQQ", 5, 5, 40, 2))
    recording.sample(50)
    for offset in 0, len(TRACE), 1000:
        header = recording.pack("QQQIIi4x", len(TRACE), offset, 0, 0, 5, 1 if per_cpu else -1)
        recording.add(AUXTRACE, header, payload=TRACE)
    return recording
