"""Small recordings of one usual event, as bytes. perf_data.py makes those of any events."""

import struct

KERNEL, USER, EXEC_OR_SYNTHESIZED = 1, 2, 1 << 13
RAW, STACK_USER = 1 << 10, 1 << 13
KERNEL_TEXT = 0xffffffff81000000
PID = 0x7ffffff0  # Above any pid_max, so that no process and no file of its exists.
KALLSYMS = "".join(f"{KERNEL_TEXT + at:x} T {name}\n"
                   for at, name in [(0, "_text"), (16, "work"), (0x1000, "_etext")])
# Features: a number and its content.
OTHER_KERNEL = 4, struct.pack("<I64s", 64, b"3.2.0-other")
DIRECTORY = 24, struct.pack("<Q", 1)


def record(kind, misc, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def with_trailer(kind, misc, body, pid, time):
    trailer = struct.pack("<IIQQ", pid, pid, time, 0)
    return record(kind, misc, body + bytes(-len(body) % 8) + trailer)


def comm(pid, name, time=0, misc=0):
    return with_trailer(3, misc, struct.pack("<II", pid, pid) + name + b"\0", pid, time)


def mmap(pid, start, name, time=0, misc=USER, offset=0):
    body = struct.pack("<IIQQQ", pid, pid, start, 0x1000, offset) + name + b"\0"
    return with_trailer(1, misc, body, pid, time)


def kernel():
    return mmap(0xffffffff, KERNEL_TEXT, b"[kernel.kallsyms]_text", 0, KERNEL, KERNEL_TEXT)


def fork(pid, parent, time=0, misc=0):
    return with_trailer(7, misc, struct.pack("<IIIIQ", pid, parent, pid, parent, time), pid, time)


def exit_of(pid, time):
    return with_trailer(4, 0, struct.pack("<IIIIQ", pid, 1, pid, 1, time), pid, time)


def lost(count, time):
    return with_trailer(2, 0, struct.pack("<QQ", 0, count), 0, time)


def sample(pid, time, *chain, period=1, cpu=0):
    """The chain begins with the leaf, and is all of the kernel or all of the user."""
    mode, marker = (KERNEL, -128) if chain[0] >= KERNEL_TEXT else (USER, -512)
    return record(9, mode, struct.pack(f"<QIIQQQQq{len(chain)}Q", chain[0], pid, pid, time, cpu,
                                       period, len(chain) + 1, marker, *chain))


def recording(*records, feature=None, more_fields=0):
    """A finished file of cpu-clock, with IP, TID, TIME, CALLCHAIN, CPU and PERIOD."""
    data = b"".join(records)
    attr = struct.pack("<IIQQQQQ32x", 1, 64, 0, 1, 0x1a7 | more_fields, 0, 1 << 18)
    header = struct.pack("<8s6Q16xQ24x", b"PERFILE2", 104, 80, 104, 80, 184, len(data),
                         1 << feature[0] if feature else 0)
    ending = struct.pack("<QQ", 200 + len(data), len(feature[1])) + feature[1] if feature else b""
    return header + attr + data + ending


def long_recording(has_stack_dumps):
    """Long enough to be read ahead on a thread. The command maps it if it has stack dumps."""
    field = STACK_USER if has_stack_dumps else RAW
    ending = (struct.pack("<Q8000xQ", 8000, 8000) if has_stack_dumps
              else struct.pack("<I8004x", 8004))
    return recording(*(record(9, USER, sample(5, time, 0x1000)[8:] + ending)
                       for time in range(1, 2500)), more_fields=field)
