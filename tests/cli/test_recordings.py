"""Fresh recordings of perf's: the same totals as perf finds, and the right name at each moment."""

import os
import re
import shutil
import signal
from collections import Counter

import pytest

from perf_data import SAMPLE, records_of, split_records
from perf_tool import perf_record, perf_record_command
from support import FIXTURES, compile_program, dump, fold, perflens, perflens_json, run

CLOCK = ["-e", "cpu-clock:u", "-c", "500000"]


def build(output, burner):
    return compile_program(FIXTURES / "history/burner.c", output, f"-DBURNER={burner}", "-no-pie",
                           "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE", "-Wl,--build-id")


@pytest.fixture(scope="module")
def first(needs_perf, tmp_path_factory):
    return build(tmp_path_factory.mktemp("burner") / "first", "burn_first")


@pytest.fixture(scope="module")
def second(first):
    return build(first.parent / "second", "burn_second")


def record_piped(output, *arguments):
    """Without perf's pass for build ids, which takes most of its time."""
    result = run(*perf_record_command(), "-o", "-", *arguments, text=False)
    output.write_bytes(result.stdout)
    return output


def totals_of_perf(path):
    text = run("perf", "report", "-i", path, "--stdio", "--no-children", "--no-group", "-g", "none",
               "-F", "sample,period,pid").stdout
    totals = {}
    for table in text.split("# Samples: ")[1:]:
        rows = re.findall(r"^ +(\d+) +(\d+) ", table, re.M)
        name = re.search(r"of events? '(.*)'", table)[1]
        totals[name] = tuple(sum(int(row[column]) for row in rows) for column in (0, 1))
    return {name: total for name, total in totals.items() if total}


def totals(command, path):
    return {event["name"]: (event["samples"], event["period"])
            for event in perflens_json(command, path)["events"]}


def burners(path, **options):
    """The samples of each (thread name, burner) that is a leaf."""
    leaves = Counter()
    for stack, count in fold(path, **options).items():
        if stack[-1].startswith("burn_"):
            leaves[stack[0], stack[-1]] += count
    return leaves


@pytest.mark.parametrize("options", [
    "-e cpu-clock:u,page-faults:u -g",
    "-e {cpu-clock:u,page-faults:u}:S -g",
    "-e cpu-clock:u -z -m 16 --call-graph dwarf,4096",
    "-e cpu-clock:u,page-faults:u --threads -z",
    "-e cpu-clock:u --no-timestamp -c 300000",
    "-e cpu-clock:u -d -W --sample-cpu --intr-regs --switch-events -k mono",
])
def test_totals_equal_perf_reports(first, tmp_path, options):
    path = perf_record(tmp_path / "perf.data", "-B", *options.split(), first, "faults")
    expected = totals_of_perf(path)
    assert expected and all(samples for samples, _ in expected.values())
    assert totals("info", path) == totals("report", path) == expected
    for name, (samples, period) in expected.items():
        assert sum(fold("--event", name, path).values()) == samples
        assert sum(fold("--event", name, "--weight", "period", path).values()) == period
    assert ("first", "burn_first") in burners(path)
    times = [sample.get("time", 0) for sample in dump("--type", "SAMPLE", path)]
    assert times == sorted(times)


def test_each_event_has_its_unit_and_whole_stacks(first, tmp_path):
    group = "{cpu-clock:u,page-faults:u}:S"
    path = record_piped(tmp_path / "pipe", "-e", group, "-g", first, "faults")
    assert [event["unit"] for event in perflens_json("report", path)["events"]] == ["ns", "events"]
    assert {stack[-2] for stack in fold(path) if stack[-1].startswith("burn_")} == {"main"}
    assert "using the event cpu-clock" in perflens("fold", path).stderr

    for command in [["dump", "--json"], ["report"], ["fold"]]:
        piped = perflens(*command, "-", input=path.read_bytes(), text=False)
        assert piped.stdout == perflens(*command, path, text=False).stdout


def test_a_child_outlives_its_parent(first, tmp_path):
    path = record_piped(tmp_path / "pipe", *CLOCK, "sh", "-c", f"'{first}' orphan | cat")
    assert set(burners(path)) == {("first", "burn_first"), ("first", "burn_later")}


def test_names_switch_at_the_exec(first, second, tmp_path):
    path = record_piped(tmp_path / "pipe", *CLOCK, first, "exec", second)
    assert set(burners(path)) == {("first", "burn_first"), ("renamed", "burn_first"),
                                  ("second", "burn_second"), ("second", "burn_later")}


def test_threads_come_and_go_under_odd_names(first, tmp_path):
    names = ["t", "[NET 0]", "x;y", "fourteen-bytesé"]
    path = record_piped(tmp_path / "pipe", *CLOCK, first, "threads", *names)
    roots = ["first", "t", "[NET 0]", "x:y", "fourteen-bytes\ufffd"]
    assert set(burners(path)) == {("first", "burn_later"),
                                  *((root, "burn_first") for root in roots)}
    assert sum(fold(path).values()) == len(dump("--type", "SAMPLE", path))


@pytest.mark.parametrize("options", [[], ["-m1"], ["-m1", "-k", "mono"]])
def test_a_pipe_that_is_cut_between_two_samples_is_damaged(first, tmp_path, options):
    path = record_piped(tmp_path / "pipe", *CLOCK, *options, first)
    data = path.read_bytes()
    assert perflens_json("info", path)["complete"]
    kinds = [(at, kind) for at, kind, _ in records_of(path)]
    path.write_bytes(data[:max(at for (_, before), (at, kind) in zip(kinds, kinds[1:])
                               if before == kind == SAMPLE)])
    for command in ["info", "fold", "script"]:
        assert "no FINISHED_ROUND follows" in perflens(command, path, status=3).stderr
    perflens("rewrite", "--pipe", "-o", tmp_path / "mended", path, status=3)
    assert fold(tmp_path / "mended") == fold(path, status=3)


@pytest.mark.parametrize("options, injecting", [([], "-b"), (["-k", "mono"], "--jit")])
def test_a_pipe_that_perf_inject_sorted_is_whole(first, tmp_path, options, injecting):
    path = record_piped(tmp_path / "pipe", *CLOCK, "-m1", *options, first)
    (tmp_path / "sorted").write_bytes(
        run("perf", "inject", injecting, input=path.read_bytes(), text=False).stdout)
    assert perflens_json("info", tmp_path / "sorted")["complete"]
    assert burners(tmp_path / "sorted") == burners(path)


def test_a_directory_that_lacks_its_last_sample_is_damaged(first, tmp_path):
    path = perf_record(tmp_path / "perf.data", *CLOCK, "--threads", first)
    perflens("fold", path)
    for part in path.glob("data.*"):
        data = part.read_bytes()
        samples = [at for at, kind, _ in split_records(data) if kind == SAMPLE]
        part.write_bytes(data[:max(samples, default=0)])
    for command in ["info", "fold"]:
        assert "is cut short or missing" in perflens(command, path, status=3).stderr


def test_a_rebuilt_binary_never_lends_its_names(first, second, tmp_path):
    program = shutil.copy(first, tmp_path / "program")
    home = {"env": {**os.environ, "HOME": str(tmp_path)}}
    with_ids = perf_record(tmp_path / "perf.data", *CLOCK, program, **home)
    without_ids = record_piped(tmp_path / "pipe", *CLOCK, program)
    # As a linker does; perf's cache holds a hard link.
    program.unlink()
    shutil.copy(second, program)

    assert set(burners(with_ids, **home)) == {("program", "burn_first"), ("program", "burn_later")}
    shutil.rmtree(tmp_path / ".debug")
    for path in [with_ids, without_ids]:
        result = perflens("report", path, **home)
        assert "burn_" not in result.stdout and "[program]+0x" in result.stdout
        assert "perflens: program: " in result.stderr


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_killed_recording_keeps_its_samples(first, tmp_path, options):
    path = perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", "-c", "50000", "-m", "2",
                       *options, first, "kill-recorder", status=-signal.SIGKILL)
    assert "unfinished" in perflens("report", path, status=3).stderr
    assert burners(path, status=3)["first", "burn_first"] > 0


def test_counts_of_perf_stat_record(first, tmp_path):
    path = tmp_path / "stat.data"
    text = run("perf", "stat", "record", "-e", "page-faults:u", "-o", path, first, "faults",
               env={**os.environ, "LC_ALL": "C"}).stderr
    count = int(re.search(r"(\d+) +page-faults:u", text)[1])
    event, = perflens_json("info", path)["events"]
    assert (event["name"], event["count"]) == ("page-faults:u", count)
    assert "zstd" not in perflens("info", path).stdout.replace(str(tmp_path), "")
    assert "holds counts, not samples" in perflens("report", path).stderr
