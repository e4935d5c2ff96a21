"""export on made recordings."""

import gzip
import itertools
import json
import os
import pty
import struct
import unicodedata
import zlib
from decimal import Decimal

import pytest

import embedded
from exports import Firefox, Pprof, all_weights, entries, export, row_weights, rows
from made import (EXEC_OR_SYNTHESIZED, KERNEL_TEXT, comm, exit_of, fork, kernel, lost, mmap,
                  recording, sample)
from perf_data import RAW, READ, USUAL, Event, Made, tracepoint_format
from support import perflens, perflens_json

FORMATS = ["pprof", "firefox", "jsonl"]
MS, SECOND = 10**6, 10**9
TASKS = [comm(5, b"five"), mmap(5, 0x1000, b"/absent/a", offset=0x7000),
         mmap(5, 0x2000, b"/absent/b"), comm(6, b"six"), mmap(6, 0x5000, b"/absent/b")]
SAMPLES = [sample(5, SECOND, 0x1010, 0x2011, 0x9001, period=10),
           sample(6, SECOND + 1500, 0x5010, period=20, cpu=1),
           sample(5, 3 * SECOND, 0x2010, period=70, cpu=1)]
WEIGHTS = {("cpu-clock", "[a]+0x7010", "[b]+0x10", "0x9000"): 10, ("cpu-clock", "[b]+0x10"): 90}
# CLOCK_DATA: the monotonic clock's first second is the last nanosecond of 2023.
NEW_YEAR = 1704067200 * SECOND
CLOCK = 29, struct.pack("<IIQQ", 1, 1, NEW_YEAR - 1, SECOND)


@pytest.fixture
def simple(write):
    return write(recording(*TASKS, *SAMPLES, lost(7, 4 * SECOND), feature=CLOCK))


def test_stacks_and_weights(simple):
    assert all_weights(simple) == WEIGHTS
    assert all_weights(simple, "--comm", "six") == {("cpu-clock", "[b]+0x10"): 20}
    assert all_weights(simple, "--comm", "nobody") == {}


def test_rows(simple, write):
    first, second, third = rows(simple)
    assert second == {
        "event": "cpu-clock", "unit": "ns", "comm": "six", "pid": 6, "tid": 6, "cpu": 1,
        "time": SECOND + 1500, "wall_time": "2024-01-01T00:00:00.000001499Z", "weight": 20,
        "symbol": "[b]+0x10", "dso": "b", "frames": ["[b]+0x10"]}
    assert first["wall_time"] == "2023-12-31T23:59:59.999999999Z"
    assert third["wall_time"] == "2024-01-01T00:00:01.999999999Z"
    assert "wall_time" not in rows(write(recording(*TASKS, *SAMPLES)))[0]


def test_pprof_labels_and_times(simple):
    pprof = Pprof(simple)
    assert pprof.types == [("cpu-clock_samples", "count"), ("cpu-clock", "nanoseconds")]
    assert (pprof.message.time_nanos, pprof.message.duration_nanos) == (NEW_YEAR - 1, 2 * SECOND)
    assert pprof.labels(pprof.message.sample[1]) == {"comm": "six", "pid": 6, "tid": 6}
    assert [pprof.text[index] for index in pprof.message.comment] == ["Records lost: 7"]
    # Two processes have b at different addresses.
    assert len(pprof.mappings) == 2 and len(pprof.locations) == 3


def test_a_message_of_over_16_kib(write):
    """Its length takes three bytes."""
    chain = range(0x10000, 0x10000 + 8000)
    path = write(recording(*TASKS, sample(5, 1, *range(0x8000, 0x9000)), sample(5, 2, *chain),
                           sample(5, 3, 0x1010, *[0x2010] * 126)))
    assert sorted(map(len, all_weights(path))) == [129, 4097, 8001]


def test_a_function_that_is_inlined_into_itself(tmp_path):
    """Its one frame is then at several locations."""
    made = Made()
    made.mmap(0, 1, 0x1000, "/gone/app")
    made.sample(1)
    made.features[200] = embedded.section(embedded.body(
        places=[[0x10, 3, 0, 0x8, 4], [0x20, 4, 8, 0x20, 0]],
        frames=[[4, 0, 0, caller] for caller in range(4)]))
    [(_, *names)] = all_weights(made.save(tmp_path / "perf.data"))
    assert len(names) == 4 and len(set(names)) < 3


def test_firefox_times_and_lives(write):
    firefox = Firefox(write(recording(
        *TASKS, sample(5, SECOND, 0x1010), fork(7, 5, SECOND + MS),
        sample(7, SECOND + 2 * MS, 0x1010), comm(7, b"new", SECOND + 3 * MS, EXEC_OR_SYNTHESIZED),
        sample(7, SECOND + 4 * MS + 1, 0x1010), sample(7, SECOND + 5 * MS, 0x1010),
        exit_of(7, SECOND + 6 * MS), feature=CLOCK)))
    assert firefox.meta["startTime"] == Decimal(NEW_YEAR - 1) / MS
    keys = ["name", "tid", "registerTime", "unregisterTime", "isMainThread", "processName",
            "processStartupTime", "processShutdownTime"]
    assert [[thread[key] for key in keys] for thread in firefox.threads] == [
        ["five", "5", 0, None, True, "five", 0, None],
        ["five", "7", 1, 3, False, "new", 1, 6],
        ["new", "7.1", 3, 6, True, "new", 1, 6]]
    deltas = firefox.threads[2]["samples"]["timeDeltas"]
    assert list(itertools.accumulate(deltas)) == [Decimal("4.000001"), 5]


def test_firefox_categories(write):
    firefox = Firefox(write(recording(
        kernel(), *TASKS, mmap(5, 0x3000, b"//anon"), sample(5, 1, KERNEL_TEXT + 16),
        sample(5, 2, 0x1010), sample(5, 3, 0x3010), sample(5, 4, 0x9010))))
    frames = [next(firefox.frames(stack)) for stack in firefox.threads[0]["samples"]["stack"]]
    assert [firefox.meta["categories"][frame["category"]]["name"] for frame in frames] == [
        "Kernel", "User", "JIT", "Other"]


def with_two_events(*events):
    made = Made(*events)
    made.comm(0, 1, "one")
    made.mmap(0, 1, 0x1000, "/absent/a")
    return made


def test_each_member_of_a_group_read_counts_alone(tmp_path):
    group = {"sample_type": USUAL | READ, "read_format": 0xc}
    made = with_two_events(Event(1, **group), Event(2, config=2, **group))
    for time, clock, faults in [(1, 100, 3), (2, 250, 3), (3, 300, 8)]:
        made.sample(time, rest=made.pack("5Q", 2, clock, 1, faults, 2))
    path = made.save(tmp_path / "perf.data")
    assert [(row["event"], row["weight"]) for row in rows(path)] == [
        ("cpu-clock", 100), ("page-faults", 3), ("cpu-clock", 150), ("cpu-clock", 50),
        ("page-faults", 5)]
    assert all_weights(path) == {("cpu-clock", "[a]+0x10"): 300, ("page-faults", "[a]+0x10"): 8}
    assert Pprof(path).types[3] == ("page-faults", "count")


def test_events_of_one_name_stay_apart_in_a_merge(tmp_path):
    made = with_two_events(Event(1), Event(2))
    made.sample(1, id=1, period=5)
    made.sample(2, id=2, period=7)
    path = made.save(tmp_path / "perf.data")
    expected = {("cpu-clock", "[a]+0x10"): 10, ("cpu-clock#2", "[a]+0x10"): 14}
    assert row_weights(path, path) == Pprof(path, path).weights() == expected
    assert [event["period"] for event in perflens_json("report", path, path)["events"]] == [10, 14]


@pytest.mark.parametrize("order", "<>")
def test_tracepoint_fields(tmp_path, order):
    made = Made(Event(1), Event(2, type=2, config=9, sample_type=USUAL | RAW), order=order)
    made.describe_tracepoint(tracepoint_format([
        ("unsigned short common_type", 0, 2, 0), ("short type", 2, 2, 1), ("u64 cause", 4, 8, 0),
        ("char name[8]", 12, 8, 0), ("u32 pair[2]", 20, 8, 0)]))
    for index in range(300):
        made.sample(1 + index * MS)
        made.sample(1 + index * MS, id=2,
                    rest=made.pack("IHhQ8sII", 28, 9, -index, 2**63 + 1, b'<&">\xff', 1, 2))
    path = made.save(tmp_path / "perf.data")
    fields = {"type": -299, "cause": 2**63 + 1, "name": '<&">\ufffd', "pair": [1, 2]}
    *_, clock, traced = rows(path)
    assert "fields" not in clock and traced["fields"] == fields

    firefox = Firefox(path)
    [schema] = firefox.meta["markerSchema"]
    assert [thread["markers"]["length"] for thread in firefox.threads] == [0, 300]
    marker = entries(firefox.threads[1]["markers"])[-1]
    assert (firefox.text[marker["name"]], marker["startTime"]) == (traced["event"], 299)
    assert marker["data"]["type"] == schema["name"]
    assert {field["label"]: marker["data"][field["key"]] for field in schema["fields"]} == {
        **fields, "cause": "0x8000000000000001"}
    assert list(map(firefox.name, firefox.frames(marker["data"]["cause"]["stack"]))) == ["0x1010"]


def test_names_stay_text(write):
    name = b'</script><&">\x1b[31m\n\\\xff\xc2\x9b'
    path = write(recording(comm(5, name), mmap(5, 0x1000, b"/absent/" + name[2:]),
                           sample(5, 1, 0x1010), feature=(3, struct.pack("<I64s", 64, name))))
    exact, printable = '</script><&">\x1b[31m\n\\\ufffd\x9b', '</script><&">?[31m?\\\ufffd?'
    [row], pprof, firefox = rows(path), Pprof(path), Firefox(path)
    assert (row["host"], row["comm"], row["frames"]) == (exact, exact, [f"[{exact[2:]}]+0x10"])
    assert pprof.labels(pprof.message.sample[0])["host"] == printable
    assert firefox.threads[0]["name"] == exact and f"[{printable[2:]}]+0x10" in firefox.text
    texts = [export(format, path).decode().replace("\n", "") for format in ["firefox", "jsonl"]]
    assert "Cc" not in map(unicodedata.category, "".join(texts + pprof.text))


@pytest.mark.parametrize("format", ["firefox", "jsonl"])
def test_gzip(write, tmp_path, format):
    path = write(recording(*TASKS, *(sample(5, time, 0x1010) for time in range(1, 20000))))
    export(format, path, "-o", tmp_path / "out.gz")
    packed, plain = (tmp_path / "out.gz").read_bytes(), export(format, path)
    assert gzip.decompress(packed) == plain
    first_member = zlib.decompressobj(wbits=31).decompress(packed)
    assert (first_member == plain) == (format == "firefox")


@pytest.mark.parametrize("format", FORMATS)
def test_damage_and_the_closing_line_are_as_for_fold(write, format):
    path = write(recording(*TASKS, lost(7, 1), *SAMPLES)[:-20])
    result = perflens("export", "--format", format, path, status=3, text=False)
    assert result.stdout and b"2 samples; 7 records lost" in result.stderr
    assert sorted(result.stderr.split(b"\n")) == sorted(
        perflens("fold", path, status=3, text=False).stderr.split(b"\n"))


@pytest.mark.parametrize("format", FORMATS)
def test_failures(simple, tmp_path, format):
    with open("/dev/full", "wb") as full:
        result = perflens("export", "--format", format, simple, stdout=full, status=1)
    assert "No space left" in result.stderr
    (tmp_path / "full.gz").symlink_to("/dev/full")
    assert "No space left" in perflens("export", "--format", format, simple, "-o",
                                       tmp_path / "full.gz", status=1).stderr
    perflens("export", "--format", format, tmp_path / "absent", "-o", tmp_path / "out", status=1)
    assert not (tmp_path / "out").exists()


def test_usage(simple):
    assert "--format" in perflens("export", simple, status=2).stderr
    assert "one recording" in perflens("export", "--format=firefox", simple, simple,
                                       status=2).stderr
    ends = pty.openpty()
    assert "-o" in perflens("export", "--format=pprof", simple, stdout=ends[1], status=2).stderr
    for end in ends:
        os.close(end)


def test_folded_text_becomes_pprof(write):
    path = write(b"main;work 3\nmain 2\n", "stacks.folded")
    assert sorted(Pprof(path).weights().values()) == [2, 3]
    assert "one recording" in perflens("export", "--format=firefox", path, status=2).stderr


def test_standard_input(simple):
    assert json.loads(export("firefox", "-", input=simple.read_bytes()))["threads"]
    assert row_weights("-", input=simple.read_bytes()) == WEIGHTS
