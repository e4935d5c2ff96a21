"""The section of embedded symbols, written here from docs/embedded-symbols.md."""

import struct

from made import PID
from perf_data import Made
from support import FIXTURES

VERSION_1 = FIXTURES / "embedded/version-1.data"
CODE = 0x7000

STRINGS = ["/gone/app", "", "_ZN2ns1fEv", "tiny", "app.c", "old", "new", "V1"]
TABLES = {
    "modules": [[0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 2]],
    "places": [[0x10, 3, 0, 0x8, 2], [0x20, 4, 8, 0x20, 0]],
    "frames": [[3, 5, 7, 0], [4, 5, 3, 1]],
    "jits": [[PID, 0, 0, 0, 0, 2]],
    "codes": [[0, CODE, 16, 6, 0, 0], [50, CODE, 16, 7, 1, 1]],
    "lines": [[0, 98, 5], [0, 99, 5]],
}


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def table(rows):
    cells = [cell - above for column in zip(*rows) for above, cell in zip((0, *column), column)]
    return number(len(rows[0])) + number(len(rows)) + b"".join(
        number(cell << 1 ^ cell >> 63) for cell in cells)


def body(strings=STRINGS, **changes):
    return number(len(strings)) + b"".join(text.encode() + b"\0" for text in strings) + b"".join(
        table(rows) for rows in {**TABLES, **changes}.values())


def section(content, size=None):
    """The zstd frame has one raw block."""
    packed = struct.pack("<IBI", 0xfd2fb528, 0xa0, len(content)) + (
        len(content) << 3 | 1).to_bytes(3, "little") + content
    return b"PFLNAMES\1" + number(size or len(content)) + number(len(packed)) + packed


def recording(folder, feature, order="<"):
    made = Made(order=order)
    made.comm(0, PID, "app")
    made.mmap(0, PID, 0x1000, "/gone/app")
    made.mmap(0, PID, CODE, "//anon")
    for time, ip in [(10, 0x1010), (20, 0x1020), (30, CODE), (60, CODE)]:
        made.sample(time, PID, ip)
    made.features[200] = feature
    return made.save(folder / "perf.data")
