"""Packs and splits perf.data without perflens, as the other side of tests of writing."""

import struct
from dataclasses import dataclass

MMAP, LOST, COMM, EXIT, FORK, SAMPLE, LOST_SAMPLES, SWITCH, DEFERRED = 1, 2, 3, 4, 7, 9, 13, 14, 22
HEADER_ATTR, TRACING_DATA, BUILD_ID, ROUND, AUXTRACE_INFO, AUXTRACE = 64, 66, 67, 68, 70, 71
HEADER_FEATURE, COMPRESSED = 80, 81

IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, RAW, BRANCHES, REGISTERS, STACK, IDENTIFIER = (
    1, 2, 4, 0x10, 0x20, 0x80, 0x100, 0x400, 0x800, 0x1000, 0x2000, 0x10000)
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
PIPE_HEADER = struct.pack("<8sQ", b"PERFILE2", 16)
SAMPLE_ID_ALL, DEFER_CALLCHAIN = 18, 38  # Bits of the flags.
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640


@dataclass
class Event:
    id: int
    config: int = 0
    type: int = 1
    sample_type: int = USUAL
    read_format: int = 0
    flags: tuple = (SAMPLE_ID_ALL,)
    tail: bytes = bytes(64)  # What follows the first 64 bytes.


class Made:
    """A recording under construction. Samples have USUAL fields, and trailers those of theirs."""

    def __init__(self, *events, order="<"):
        self.events = events or (Event(1),)
        self.order = order
        self.records = []
        self.features = {}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def add(self, type, body=b"", misc=0, payload=b""):
        self.records.append(self.pack("IHH", type, misc, 8 + len(body)) + body + payload)

    def sideband(self, type, body, time, pid=1, cpu=0, misc=0):
        body += bytes(-len(body) % 8)
        self.add(type, body + self.pack("IIQIIQ", pid, pid, time, cpu, 0, self.events[0].id), misc)

    def comm(self, time, pid, name):
        self.sideband(COMM, self.pack("II", pid, pid) + name.encode() + b"\0", time, pid)

    def mmap(self, time, pid, address, name):
        body = self.pack("IIQQQ", pid, pid, address, 0x1000, 0) + name.encode() + b"\0"
        self.sideband(MMAP, body, time, pid, misc=2)

    def fork(self, time, pid, parent):
        self.sideband(FORK, self.pack("IIIIQ", pid, parent, pid, parent, time), time, parent)

    def sample(self, time, pid=1, ip=0x1010, cpu=0, id=1, period=1, rest=b"", misc=2):
        self.add(SAMPLE, self.pack("QQIIQIIQ", id, ip, pid, pid, time, cpu, 0, period) + rest, misc)

    def numbers(self, *values):
        return self.pack(f"{1 + len(values)}Q", len(values), *values)

    def attr(self, event):
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in event.flags)
        return self.pack("IIQQQQQ16x", event.type, 64 + len(event.tail), event.config, 1,
                         event.sample_type, event.read_format, flags) + event.tail

    def describe_tracepoint(self, text, strings=b""):
        """Adds tracing data with this format, and these strings of the kernel."""
        self.features[1] = (
            b"\x17\x08Dtracing0.6\0" + self.pack("?BI", self.order == ">", 8, 4096)
            + b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
            + self.pack("II5sIQ", 0, 1, b"test", 1, len(text)) + text
            + self.pack("II", 0, len(strings)) + strings + bytes(8))

    def save(self, path, killed=False):
        ids = b"".join(self.pack("Q", event.id) for event in self.events)
        attrs = b"".join(self.attr(event) + self.pack("QQ", 104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        data = b"".join(self.records)
        start = 104 + len(ids) + len(attrs)
        features = dict(sorted({3: self.pack("I", 8) + b"nowhere\0", **self.features}.items()))
        table, offset = b"", start + len(data) + 16 * len(features)
        for content in features.values():
            table += self.pack("QQ", offset, len(content))
            offset += len(content)
        bits = sum(1 << id for id in features)
        header = self.pack("7Q16x4Q", 0x32454c4946524550, 104, len(attrs) // len(self.events),
                           104 + len(ids), len(attrs), start, 0 if killed else len(data),
                           *[bits >> shift & 2**64 - 1 for shift in range(0, 256, 64)])
        ending = b"" if killed else table + b"".join(features.values())
        path.write_bytes(header + ids + attrs + data + ending)
        return path


def tracepoint_format(fields, print_format='""'):
    """Of the config 9. A field is its declaration, offset, size and whether it is signed."""
    lines = (f"\tfield:{name};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
             for name, offset, size, signed in fields)
    return f"name: probe\nID: 9\nformat:\n{''.join(lines)}\nprint fmt: {print_format}\n".encode()


def as_if_killed(path):
    """The bytes of a finished file, without what only its end brings."""
    data = path.read_bytes()
    return data[:48] + bytes(8) + data[56:sum(struct.unpack_from("<QQ", data, 40))]


def split_records(data, at=0, end=None):
    """The offset, type and bytes of each little-endian record, with its payload."""
    while at < (len(data) if end is None else end):
        type, _, size = struct.unpack_from("<IHH", data, at)
        if type in (AUXTRACE, TRACING_DATA):
            size += struct.unpack_from("<Q" if type == AUXTRACE else "<I", data, at + 8)[0]
        assert size >= 8
        yield at, type, data[at:at + size]
        at += size


def records_of(path):
    data = path.read_bytes()
    if struct.unpack_from("<Q", data, 8) == (16,):
        return list(split_records(data, 16))
    start, size = struct.unpack_from("<QQ", data, 40)
    return list(split_records(data, start, start + size))


def kernel_records(path):
    return [record for _, type, record in records_of(path) if type < HEADER_ATTR]


def features_of(path):
    data = path.read_bytes()
    bits = int.from_bytes(data[72:104], "little")
    table = sum(struct.unpack_from("<QQ", data, 40))
    ids = [id for id in range(256) if bits >> id & 1]
    sections = struct.iter_unpack("<QQ", data[table:table + 16 * len(ids)])
    return {id: data[offset:offset + size] for id, (offset, size) in zip(ids, sections)}
