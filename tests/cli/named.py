"""Recordings whose stacks are given by name. A perf map supplies the names."""

import made
from jit_logs import CODE
from made import PID

HOSTILE_NAMES = [b"</script><img src=x>", b"<!--<script>", b'<&">]]>',
                 b"\x1b[31mred\x07", b"broken\xff\xfe", "\uffff\u2028".encode()]


def write_named(folder, samples, *records, name="perf.data"):
    """Each sample is (thread's name, time, period, function names from the root).
    Returns the arguments that read the recording."""
    (folder / "tmp").mkdir(exist_ok=True)
    pid = PID - 16 * len(list(folder.glob("*.data")))
    pids = {comm: pid + i for i, comm in enumerate(sorted({sample[0] for sample in samples}))}
    names = sorted({function for sample in samples for function in sample[3]})
    addresses = {function: CODE + 16 * i + 8 for i, function in enumerate(names)}
    for pid in pids.values():
        (folder / f"tmp/perf-{pid}.map").write_bytes(
            b"".join(b"%x 10 %s\n" % (at - 8, function) for function, at in addresses.items()))
    (folder / name).write_bytes(made.recording(
        *(made.comm(pid, comm) + made.mmap(pid, CODE, b"//anon") for comm, pid in pids.items()),
        *(made.sample(pids[comm], time, *(addresses[function] for function in stack[::-1]),
                      period=period) for comm, time, period, stack in samples),
        *records))
    return "--symfs", folder, folder / name


def write_folded(path, stacks):
    path.write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return path
