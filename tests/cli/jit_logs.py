"""Made perf maps and jitdumps, and recordings that need them."""

import struct

import made
from made import PID

CODE = 0x7f0000
MAP = f"{CODE:x} 10 first one\n0x{CODE + 0x10:x} 0x20 old\n{CODE + 0x10:x} 10 new;er\n"


def jitdump(*records, order="<", opened=1000, padding=0):
    return struct.pack(f"{order}6I2Q", 0x4A695444, 1, 40, 62, padding, PID, opened, 0) + b"".join(
        struct.pack(f"{order}IIQII{len(numbers)}Q", kind, 24 + 8 * len(numbers) + len(tail), time,
                    PID, PID, *numbers) + tail
        for kind, time, numbers, tail in records)


def load(time, address, name, index, size=16):
    return 0, time, [address, address, size, index], name + b"\0" + bytes(size)


def move(time, old, new, index):
    return 1, time, [new, old, new, 16, index], b""


def write_recording(folder, *records, pid=PID):
    path = folder / "perf.data"
    path.write_bytes(
        made.recording(made.comm(pid, b"vm"), made.mmap(pid, CODE, b"//anon"), *records))
    return path
