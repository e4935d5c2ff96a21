"""Recordings and text beyond the limits of docs/limits.md are refused by name, within a cap on
memory and CPU time. Input that once took quadratic time passes within the same cap."""

import gzip
import os
import re
import resource
import struct
import subprocess

import pytest

import embedded
import made
from histories import with_aux_trace
from perf_data import (AUXTRACE, CALLCHAIN, COMPRESSED, CONTEXT_USER, HEADER_ATTR, HEADER_FEATURE,
                       PIPE_HEADER, RAW, SAMPLE, USUAL, Event, Made, features_of,
                       tracepoint_format)
from support import BUILD, dump, parse_folded, perflens, perflens_json

MIB = 1 << 20
IS_SANITIZED = "PERFLENS_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
ZSTD_START = struct.pack("<IBB", 0xfd2fb528, 0, 7 << 3)  # With a window of 128 KiB.


def capped(*arguments, mebibytes=400, seconds=5, **options):
    """AddressSanitizer needs vast address space, so there the cap is on resident memory."""
    def set_limits():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds * (6 if IS_SANITIZED else 1),) * 2)
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MIB, mebibytes * MIB))

    sanitizer = f"exitcode=99:quarantine_size_mb=16:hard_rss_limit_mb={mebibytes * 3 // 2}"
    return perflens(*arguments, preexec_fn=set_limits,
                    env={**os.environ, "ASAN_OPTIONS": sanitizer}, **options)


def refusal(*arguments, status=1, **options):
    return capped(*arguments, status=status, **options).stderr


def packed(head, zeros):
    """zstd blocks: these bytes as they are, and then so many zeros."""
    blocks = (len(head) << 3).to_bytes(3, "little") + head
    for at in range(0, zeros, 128 << 10):
        blocks += (min(zeros - at, 128 << 10) << 3 | 2).to_bytes(3, "little") + b"\0"
    return blocks


def compressed(path, blocks, start=ZSTD_START):
    recording, stream = Made(Event(1, sample_type=USUAL | RAW)), start + blocks
    for at in range(0, len(stream), 60000):
        recording.add(COMPRESSED, stream[at:at + 60000])
    return recording.save(path)


def trace_header(size):
    return struct.pack("<IHHQ32x", AUXTRACE, 0, 48, size)


@pytest.mark.parametrize("command", ["info", "fold", "script", "rewrite -o -"])
def test_expansion_of_records(path, command):
    compressed(path, packed(trace_header(8 * MIB), 8 * MIB) * 10000)
    assert "expand over the limit of 8192 times" in refusal(*command.split(), path,
                                                            stdout=subprocess.DEVNULL)


def test_size_of_a_record(path):
    compressed(path, packed(trace_header(1 << 30), 1 << 30))
    assert "over the limit of 1 GiB" in refusal("info", path)


def test_zstd_window(path):
    def with_window(descriptor):
        return compressed(path, packed(trace_header(8), 8), ZSTD_START[:-1] + bytes([descriptor]))
    assert "AUXTRACE" in capped("dump", with_window(17 << 3)).stdout
    assert "window over the limit of 128 MiB" in refusal("info", with_window(17 << 3 | 1), status=3)


def test_size_of_an_attr(path):
    def with_attr(size):
        return Made(Event(1, tail=bytes(size - 64))).save(path)
    assert perflens_json("info", with_attr(4096))["events"][0]["attr"]["size"] == 4096
    assert "an attr entry has 4120 bytes" in refusal("info", with_attr(4104))


def test_type_of_a_record(path):
    def with_type(type):
        recording = Made()
        recording.add(type, bytes(8))
        return recording.save(path)
    assert len(dump(with_type(65535))) == 1
    assert dump(with_type(65536), status=3) == []


def pipe_of(recording):
    """Its event is described after the records that it has so far."""
    recording.add(HEADER_ATTR, recording.attr(recording.events[0]))
    recording.sample(1)
    return PIPE_HEADER + b"".join(recording.records)


def test_number_of_a_feature(write, tmp_path):
    recording = Made()
    for number in 255, 256:
        recording.add(HEADER_FEATURE, recording.pack("Q8s", number, b"feature!"))
    capped("rewrite", "-o", tmp_path / "file", write(pipe_of(recording)))
    assert features_of(tmp_path / "file")[255] == b"feature!"
    assert (tmp_path / "file").read_bytes().count(b"feature!") == 1


def test_an_event_beyond_the_start_of_a_pipe(write):
    recording = Made()
    for _ in range(64 * MIB // 65528 + 1):
        recording.add(999, bytes(65520))
    assert capped("fold", write(pipe_of(recording))).stdout == ":1;[unknown] 1\n"


def test_text_before_a_pipe(write):
    def after_text(size):
        return write(b"warning".ljust(size - 1) + b"\n" + pipe_of(Made()))
    assert "skipped 4080 bytes" in capped("info", after_text(4080), status=3).stderr
    assert "not a perf.data file" in refusal("info", after_text(4096))


def test_the_longest_call_chain(path):
    recording = Made(Event(1, sample_type=CALLCHAIN))
    recording.add(SAMPLE, recording.numbers(*[0x1010] * 8189), misc=2)
    assert capped("fold", recording.save(path)).stdout.count(";") == 8189


def test_records_that_wait(tmp_path):
    """A file without rounds is surveyed, and a pipe cannot be."""
    size, count = 65528, 34000
    blocks = b"".join(
        packed(struct.pack("<IHHQQIIQQQI", SAMPLE, 2, size, 1, 0, 1, 1, time, 0, 1, size - 60),
               size - 60) for time in range(1, count + 1))
    recording = Made(Event(1, sample_type=USUAL | RAW))
    recording.add(HEADER_ATTR, recording.attr(recording.events[0]))
    for at in range(0, len(blocks), 60000):
        recording.add(COMPRESSED, ZSTD_START * (at == 0) + blocks[at:at + 60000])
    pipe = PIPE_HEADER + b"".join(recording.records)
    assert b"over the limit of 2048 MiB: save the pipe to a file" in refusal(
        "fold", "-", input=pipe, text=False, mebibytes=2400, seconds=30)
    (tmp_path / "saved").write_bytes(pipe)
    assert capped("fold", tmp_path / "saved").stdout == f":1;[unknown] {count}\n"


def test_size_of_a_section(path):
    image = bytearray(Made().save(path).read_bytes())
    image[-20:-12] = struct.pack("<Q", 1 << 30)
    path.write_bytes(image)
    os.truncate(path, 2 << 30)
    assert "features are over the limit of 1 GiB" in refusal("info", path)


def test_features_that_keep_coming(path):
    head = struct.pack("<IHHQ", HEADER_FEATURE, 0, 65528, 100)
    compressed(path, packed(head, 65512) * 20000)
    assert "features are over the limit of 1 GiB" in refusal("info", path, mebibytes=1300,
                                                             seconds=30)


def test_ids(path):
    recording = Made()
    head = struct.pack("<IHH", HEADER_ATTR, 0, 65528) + recording.attr(Event(1))
    compressed(path, packed(head, 65528 - len(head)) * 2100)
    assert "ids are over the limit of 16777216" in refusal("info", path)


def test_ids_of_an_event_in_a_pipe(path):
    def with_ids(count):
        image = bytearray(Made().save(path).read_bytes())
        struct.pack_into("<QQ", image, 104 + 8 + 128, len(image), 8 * count)
        path.write_bytes(image + struct.pack(f"<{count}Q", *range(1, count + 1)))
        return ["rewrite", "--pipe", "-o", path.with_name("pipe"), path]
    capped(*with_ids(8174))
    assert struct.pack("<2Q", 8173, 8174) in path.with_name("pipe").read_bytes()
    assert "8175 ids" in refusal(*with_ids(8175))


def with_events(path, count, sampled, records=()):
    """They are all cpu-clock:u."""
    recording = Made(*(Event(id, flags=(5, 18), tail=b"") for id in range(1, count + 1)))
    recording.records += records
    for id in range(1, sampled + 1):
        recording.sample(id, id=id)
    return recording.save(path)


def test_events(path):
    assert "events are over the limit of 65536" in refusal("info", with_events(path, 65537, 1))


def test_choosing_among_the_most_events(path):
    result = capped("fold", "--event", "cpu-clock", with_events(path, 65536, 1))
    assert result.stdout == ":1;[unknown] 1\n"


def test_a_group_that_keeps_coming(path):
    group = struct.pack("<IHHQII8sII", HEADER_FEATURE, 0, 40, 17, 1, 8, b"all", 0, 65536)
    assert capped("fold", with_events(path, 65536, 1, [group] * 300000)).stdout


def test_events_in_pprof(path):
    command = ["export", "--format", "pprof", "-o", path.with_name("out")]
    capped(*command, with_events(path, 2000, 1024))
    assert "over pprof's limit of 1024" in refusal(*command, with_events(path, 2000, 1025))


def test_firefox_keeps_equal_tracepoints_once_and_packs_as_it_writes(path):
    recording, size, count = Made(Event(1, type=2, config=9, sample_type=USUAL | RAW)), 1020, 100000
    recording.describe_tracepoint(tracepoint_format([(f"char text[{size}]", 0, size, 0)]))
    for time in range(count):
        recording.sample(1 + time, rest=recording.pack("I", size) + [b"a", b"b"][time % 2] * size)
    capped("export", "--format=firefox", "-o", path.with_name("out.gz"), recording.save(path),
           mebibytes=100)
    text = gzip.decompress(path.with_name("out.gz").read_bytes())
    assert text.count(b"a" * size) == text.count(b"b" * size) == count / 2


@pytest.mark.parametrize("command", ["info", "report", "flame -o out.svg"])
@pytest.mark.parametrize("step", [0, 1], ids=["one-row", "two-rows"])
def test_sum_of_periods(path, command, step):
    path.write_bytes(made.recording(*(made.sample(1, 1, 0x1000 + step * index, period=1 << 63)
                                      for index in range(2))))
    assert "over the limit of 64 bits" in refusal(*command.split(), path, cwd=path.parent)


def test_parts_of_a_directory(tmp_path, write):
    write(made.recording(made.comm(1, b"a"), feature=made.DIRECTORY), "data")
    part = write(made.sample(1, 1, 0x1000), "data.0")
    for number in range(1, 8193):
        os.link(part, tmp_path / f"data.{number}")
    assert "parts are over the limit of 8192" in refusal("info", tmp_path)
    part.with_suffix(".8192").unlink()
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 8300:
        pytest.skip("too few files may be open to read the most parts")
    assert capped("fold", tmp_path, mebibytes=4000).stdout == "a;[unknown] 8192\n"


def test_children_that_replace_many_mappings(path):
    count = 50000
    recording = Made()
    for index in range(count):
        recording.mmap(1, 1, index << 12, "/old")
    for pid in range(2, count):
        recording.fork(2, pid, 1)
        recording.sideband(1, struct.pack("<IIQQQ8s", pid, pid, 1 << 12, (count - 2) << 12, 0,
                                          b"/new"), 2, pid, misc=2)
    for pid, page in [(1, 5), (2, 0), (2, 1), (2, count - 2), (2, count - 1)]:
        recording.sample(3, pid, page << 12)
    assert parse_folded(capped("fold", recording.save(path)).stdout) == {
        (":1", "[old]"): 1, (":2", "[old]"): 2, (":2", "[new]"): 2}


def deeply_inlined(path, depth):
    """One stack of `depth` addresses, each with 8,192 frames."""
    recording = Made(Event(1, sample_type=USUAL | CALLCHAIN))
    recording.mmap(0, 1, 0x1000, "/gone/app")
    recording.sample(1, rest=recording.numbers(CONTEXT_USER, 0x1010, *[0x1011] * (depth - 1)))
    recording.features[200] = embedded.section(embedded.body(
        places=[[0x10, 3, 0, 0x8, 8192], [0x20, 4, 8, 0x20, 0]],
        frames=[[4, 0, 0, caller] for caller in range(8192)]))
    return recording.save(path)


def test_expansion_by_inlining(path):
    assert "expand the stacks over the limit of 256 times" in refusal(
        "fold", deeply_inlined(path, 8000))
    assert capped("fold", "--no-inline", path).stdout.count(";") == 8000


@pytest.mark.parametrize("command", [
    "fold", "report --children", "flame -o out.svg", "flame -o out.html", "diff perf.data",
    "export --format pprof -o out", "export --format firefox -o out"])
def test_the_deepest_stack_overflows_nothing(path, command):
    capped(*command.split(), deeply_inlined(path, 100), cwd=path.parent)


def test_many_binaries_before_a_deep_stack(path):
    recording, count = Made(Event(1, sample_type=USUAL | CALLCHAIN)), 20000
    for index in range(1, count + 1):
        address, depth = index << 12, 8000 if index == count else 1
        recording.mmap(index, 1, address, f"/absent/{index}")
        recording.sample(index, ip=address,
                         rest=recording.numbers(CONTEXT_USER, *[address + 1] * depth))
    assert len(parse_folded(capped("fold", recording.save(path)).stdout)) == count


def test_expansion_of_embedded_symbols(tmp_path):
    path = embedded.recording(tmp_path, embedded.section(embedded.body(), size=2**40))
    assert "expand over the limit of 32 times" in refusal("fold", path, status=3)


def test_line_of_folded_stacks(write):
    def with_line(size):
        return write(b"a;b 1\n" + b" 1".rjust(size, b"d") + b"\n")
    cause = "line 2 of the folded stacks is over the limit of 16 MiB"
    assert capped("fold", with_line(16 * MIB)).stdout == with_line(16 * MIB).read_text()
    assert cause in refusal("fold", with_line(16 * MIB + 1))
    endless = write(b"a;b 1\n" + b"d" * MIB)
    os.truncate(endless, 64 << 30)
    assert cause in refusal("fold", endless)


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
def test_lines_are_counted_across_blocks(path, ending):
    path.write_bytes(f"a;b 1{ending}".encode() * 100000 + b"a;b")
    assert "line 100001 of" in refusal("fold", path)


def test_number_of_a_cpu():
    assert "CPU 65535 is not online" in refusal("stat", "-C", 65535, "true", status=2)
    assert "-C takes" in refusal("stat", "-C", 65536, "true", status=2)


@pytest.mark.parametrize("depth", [999, 1000])
def test_rows_of_a_picture(depth):
    """The first row is that of all samples."""
    stack = ";".join(f"f{row}" for row in range(1, depth + 1))
    picture = capped("flame", "--format", "svg", "-o", "-", "-", input=f"{stack} 1\n").stdout
    assert re.findall(r"<title>f(\d+) ", picture) == [str(row) for row in range(1, 1000)]


def test_files_of_extract(path):
    """Each gap in a trace begins another file."""
    recording = with_aux_trace()
    for piece in range(2, 65535):
        recording.add(AUXTRACE, recording.pack("QQQIIi4x", 8, 1000 * piece, 0, 0, 5, 1),
                      payload=bytes(8))
    assert "over 65536 files" in refusal("extract", "-o", path.with_name("out"),
                                         recording.save(path), seconds=30)
    assert list(path.parent.iterdir()) == [path]
