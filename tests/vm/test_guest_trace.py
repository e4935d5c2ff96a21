"""The monitor on the whole machine, a CPU, a cgroup and kprobes, and what it is refused."""

import os
import re
from pathlib import Path

import pytest

from machine import NOBODY, PARANOID, TRACEFS, public_perflens
from support import SEEKER, SUBJECT, run
from tracing import SEEKS, trace, values

NO_DESCRIPTOR = ["--filter", "fd > 100000"]


def test_the_whole_machine_is_in_order():
    records = trace("-a", *SEEKS, *NO_DESCRIPTOR, SEEKER, "hop", 2000)
    assert values(records, "offset") == list(range(2000))


def test_one_cpu():
    records = trace("-C", 1, *SEEKS, *NO_DESCRIPTOR, "taskset", "-c", "0,1", SEEKER, "hop", 400)
    assert values(records, "offset") == [*range(100), *range(200, 300)]


def test_a_cgroup():
    root = Path("/sys/fs/cgroup")
    (root / "cgroup.subtree_control").write_text("+pids")
    (root / "traced").mkdir()
    script = f"{SEEKER} hop 7; echo $$ >{root}/traced/cgroup.procs; exec {SEEKER} hop 300"
    records = trace("-G", "traced", *SEEKS, *NO_DESCRIPTOR, "sh", "-c", script)
    assert values(records, "offset") == list(range(300))


def test_a_kretprobe_with_its_value():
    records = trace("-e", "kretprobe:__do_sys_getppid parent=$retval:s32", SUBJECT, "syscalls", 20)
    parents = values(records, "parent")
    assert len(parents) == 20 and len(set(parents)) == 1 and parents[0] > 0


def test_a_kprobe_with_an_argument_and_a_filter():
    records = trace("-e", "kprobe:ksys_lseek fd=$arg1:s32 offset=$arg2:s64", "--filter",
                    "fd == -1 && offset >= 5", SEEKER, "hop", 8)
    assert values(records, "offset") == [5, 6, 7]
    assert (TRACEFS / "kprobe_events").read_text() == ""


def test_the_whole_machine_with_a_cpu_offline():
    switch = Path("/sys/devices/system/cpu/cpu1/online")
    switch.write_text("0")
    try:
        records = trace("-a", *SEEKS, *NO_DESCRIPTOR, SEEKER, "hop", 200)
    finally:
        switch.write_text("1")
    assert values(records, "offset") == list(range(200))


@pytest.mark.parametrize("command", ["trace", "record"])
@pytest.mark.parametrize("level, arguments, status, message", [
    (3, ["-e", "faults"], 1, "any use of perf events .* is 3.*paranoid=2"),
    (2, ["-e", "faults"], 0, "user space only"),
    (2, ["-e", "faults:k"], 1, "measuring the kernel .* is 2.*paranoid=1"),
    (1, ["-e", "faults", "-a"], 1, "whole CPUs .* is 1.*paranoid=0"),
    (1, ["-e", "faults", "-C", 1], 1, "whole CPUs .* is 1.*paranoid=0"),
    (0, ["-e", "faults", "-a"], 0, " 0 (records )?lost"),
    (2, ["-e", "faults", "-m", "64M"], 1, "locked memory .*ulimit -l"),
    (-1, ["-e", "kprobe:ksys_lseek"], 1, "may not read tracefs"),
])
def test_paranoia(command, level, arguments, status, message):
    PARANOID.write_text(str(level))
    with public_perflens() as program:
        result = run(program, command, "-o", os.devnull, *arguments, "true", status=status,
                     **NOBODY)
    assert re.search(message, result.stderr)
