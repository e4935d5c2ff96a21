"""`record` of the whole machine, of CPUs, of a cgroup, and of kprobes."""

from pathlib import Path

import pytest

from machine import TRACEFS
from recording import our_functions, perf_functions, record, samples, weight_under
from support import PHASES, SUBJECT, fold, perflens, perflens_json, ready
from tracing import GETPPID


@pytest.fixture
def path(tmp_path):
    return tmp_path / "perf.data"


def test_the_whole_machine_with_a_process_that_was_running(path):
    with ready(PHASES, 600000, 0):
        record(path, "-a", "-F", 99, "--duration", 1)
    stacks = fold(path)
    assert weight_under(stacks, "main", "compute", "spin") > 10
    assert weight_under(stacks, "do_idle")
    assert perf_functions(path)["spin"] == our_functions(path)["spin"]


def test_a_cpu_with_a_program_that_was_loaded_on_another(path):
    script = f"taskset -c 0 {PHASES} 3000 0 | (read -r _; taskset -pc 1 $(pidof phases))"
    record(path, "-C", 1, "-F", 99, "sh", "-c", script)
    assert weight_under(fold("--comm", "phases", path), "main", "compute", "spin") > 10
    assert perflens("fold", "--cpu", 0, path).stdout == ""


def test_a_cgroup(path):
    Path("/sys/fs/cgroup/recorded").mkdir(exist_ok=True)
    script = (f"{SUBJECT} syscalls 100; echo 0 >/sys/fs/cgroup/recorded/cgroup.procs; "
              f"{SUBJECT} syscalls 30")
    record(path, "-e", GETPPID, "-G", "recorded", "sh", "-c", script)
    assert samples(path)[GETPPID] == 30
    assert {stack[0] for stack in fold(path)} == {"subject"}


def test_a_kprobe_with_stacks(path):
    probe = "kprobe:__do_sys_getppid"
    record(path, "-e", probe, "--call-graph", "dwarf", SUBJECT, "syscalls", 25)
    assert samples(path) == {probe: 25}
    assert sum(count for stack, count in fold(path).items()
               if "main" in stack and "getppid" in stack[-1]) == 25
    assert (TRACEFS / "kprobe_events").read_text() == ""


def test_a_module_is_named(path):
    # The guest's files come through the 9p module.
    record(path, "-e", "kprobe:v9fs_file_open", "cat", __file__)
    [event] = perflens_json("report", "--sort", "dso,sym", "--kallsyms", "/dev/null", "--symfs",
                            path.parent, path)["events"]
    assert [(row["dso"], row["symbol"]) for row in event["rows"]] == [("[9p]", "v9fs_file_open")]
    assert "unverified" not in perflens("report", path).stderr
