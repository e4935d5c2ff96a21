"""Copies a little-endian perf.data from standard input to standard output, without the header
features that describe the machine: its kernel release, processor, memory, topology and PMUs."""

import struct
import sys

KEPT_FEATURES = {"BUILD_ID": 2, "HOSTNAME": 3, "VERSION": 5, "ARCH": 6, "CMDLINE": 11,
                 "EVENT_DESC": 12, "SAMPLE_TIME": 21}
SECTION = struct.Struct("<QQ")  # offset, size
DATA_SECTION_AT = 40
BITMAP = slice(72, 104)
BITMAP_SIZE = BITMAP.stop - BITMAP.start


def drop_machine_features(recording: bytes) -> bytearray:
    table_at = sum(SECTION.unpack_from(recording, DATA_SECTION_AT))
    bitmap = int.from_bytes(recording[BITMAP], "little")
    features = [bit for bit in range(bitmap.bit_length()) if bitmap >> bit & 1]

    kept = {}
    for index, feature in enumerate(features):
        if feature in KEPT_FEATURES.values():
            offset, size = SECTION.unpack_from(recording, table_at + index * SECTION.size)
            kept[feature] = recording[offset:offset + size]

    result = bytearray(recording[:table_at])
    result[BITMAP] = sum(1 << feature for feature in kept).to_bytes(BITMAP_SIZE, "little")
    offset = table_at + len(kept) * SECTION.size
    for contents in kept.values():
        result += SECTION.pack(offset, len(contents))
        offset += len(contents)
    return result + b"".join(kept.values())


if __name__ == "__main__":
    sys.stdout.buffer.write(drop_machine_features(sys.stdin.buffer.read()))
