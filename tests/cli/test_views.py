"""Time on and off the CPU."""

import struct

import pytest

import made
from perf_data import PIPE_HEADER
from perf_tool import perf_record, perf_record_command
from support import parse_folded, perflens, perflens_json, run

CLOCK, CYCLES, SWITCHES = (1, 0), (0, 0), (1, 3)
OUT, PREEMPTED = 1 << 13, 1 << 14


def recording(folder, *records, cpu_event=CLOCK, switch_records=True):
    """A pipe whose events have the ids 1 and 2, and samples with CPUs and chains."""
    def attr(event, flags, number):
        return made.record(
            64, 0,
            struct.pack("<IIQQQQQ16xQ", event[0], 64, event[1], 1000, 0x101a7, 0, 1 << 18 | flags,
                        number))
    maps = [other(1, 7, 0, struct.pack("<IIQQQ", 7, 7, start, 0x1000, 0) + name, made.USER)
            for start, name in [(0x1000, b"/work\0\0\0"), (0x2000, b"/wait\0\0\0")]]
    path = folder / "perf.data"
    path.write_bytes(b"".join([
        PIPE_HEADER, attr(cpu_event, 1 << 10 | switch_records << 26, 1),
        attr(SWITCHES, 0, 2), other(3, 7, 0, struct.pack("<II8s", 7, 7, b"t")), *maps, *records]))
    return path


def other(kind, tid, time, body=b"", misc=0, cpu=0):
    return made.record(kind, misc, body + struct.pack("<IIQQQ", 7, tid, time, cpu, 1))


def sample(event, time, address, period=1):
    return made.record(
        9, made.USER,
        struct.pack("<QQIIQQQQqQ", event, address, 7, 7, time, 0, period, 2, -512, address))


HISTORY = [
    sample(1, 100, 0x1000, period=70),
    sample(2, 200, 0x2000), other(14, 7, 200, misc=OUT), other(14, 7, 1200, cpu=1),
    sample(1, 1300, 0x1000, period=30),
    sample(2, 1400, 0x1000), other(14, 7, 1400, misc=OUT | PREEMPTED), other(14, 7, 1420),
    # No sample comes with this switch, and the recording ends before the wait does.
    other(14, 7, 1500, misc=OUT), other(14, 8, 1505),
]
WAITS = {("t", "[wait]"): 1000, ("t", "[work]", "[preempted]"): 20, ("t", "[no stack]"): 5}


def view(name, *arguments):
    return parse_folded(perflens("fold", "--view", name, *arguments).stdout)


def test_each_view_has_its_part_of_the_time(tmp_path):
    path = recording(tmp_path, *HISTORY)
    assert view("cpu", path) == {("t", "[work]"): 100}
    assert view("off-cpu", path) == WAITS
    assert view("wall", path) == {("t", "[work]"): 100, **WAITS}
    [event] = perflens_json("report", "--view", "wall", "--sort", "dso", path)["events"]
    assert (event["name"], event["unit"], event["period"]) == ("wall", "ns", 1125)
    assert "in ns" in perflens("fold", "--view", "wall", path).stderr


def test_a_view_is_not_added_to_folded_stacks(tmp_path):
    (tmp_path / "folded").write_text("main;work 3\n")
    events = perflens_json("report", "--view", "cpu", tmp_path / "folded",
                           recording(tmp_path, *HISTORY))["events"]
    assert {event["name"]: event["period"] for event in events} == {"folded": 3, "cpu": 100}


def test_filters_cut_waits_and_do_not_lose_their_ends(tmp_path):
    path = recording(tmp_path, *HISTORY)
    assert view("wall", "--time", "0.000000300,0.000000450", path) == {("t", "[wait]"): 150}
    assert view("off-cpu", "--cpu", "0", path) == WAITS
    assert view("off-cpu", "--event", "cpu-clock", path) == WAITS
    assert view("wall", "--tid", "8", path) == {}


def test_cycles_become_the_time_that_the_thread_ran(tmp_path):
    path = recording(tmp_path, *HISTORY, cpu_event=CYCLES)
    # The first is before any switch, and so a thousandth of a second. The second ran from 1200.
    assert view("cpu", path) == {("t", "[work]"): 1_000_000 + 100}


def test_an_exit_or_a_lost_record_leaves_no_wait_open(tmp_path):
    exit_record = other(4, 7, 300, struct.pack("<IIIIQ", 7, 1, 7, 1, 300))
    path = recording(tmp_path, other(14, 7, 100, misc=OUT), other(14, 7, 200, misc=OUT),
                     other(14, 7, 210), exit_record, other(14, 7, 310, misc=OUT), other(14, 8, 900))
    assert view("off-cpu", path) == {("t", "[no stack]"): 10}


def test_a_recording_without_switches_is_refused(tmp_path):
    path = recording(tmp_path, *HISTORY[:1], switch_records=False)
    assert "--off-cpu" in perflens("report", "--view", "wall", path, status=2).stderr


def assert_one_to_two(stacks):
    computing = sum(ns for stack, ns in stacks.items()
                    if "compute" in stack and "[preempted]" not in stack)
    napping = sum(ns for stack, ns in stacks.items() if "nap" in stack)
    assert computing == pytest.approx(1e8, rel=0.3)
    assert 2e8 <= napping <= sum(stacks.values()) - computing


def test_perfs_sched_switch_with_switch_records(needs_perf, tracefs, nap, tmp_path):
    record = [*tracefs, *perf_record_command(), "-e", "cpu-clock/freq=1000/,sched:sched_switch",
              "--call-graph", "dwarf", "-o", "perf.data"]
    run(*record, "--switch-events", nap, cwd=tmp_path)
    assert_one_to_two(view("wall", tmp_path / "perf.data"))
    rows = perflens_json("report", "--view", "off-cpu", tmp_path / "perf.data")["events"][0]["rows"]
    assert any("nanosleep" in row["symbol"] and row["period"] >= 2e8 for row in rows)

    run(*record, nap, cwd=tmp_path)
    assert "--switch-events" in perflens("fold", "--view", "wall", cwd=tmp_path, status=2).stderr


def test_perfs_switch_records_alone(needs_perf, nap, tmp_path):
    path = perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", "--switch-events", nap)
    assert view("off-cpu", path)["sleeper", "[no stack]"] >= 2e8
