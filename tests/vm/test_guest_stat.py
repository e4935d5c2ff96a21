"""kprobes, whole-machine targets, perf_event_paranoid and the PMU."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from counting import counts, stat
from machine import NOBODY, PARANOID, TRACEFS, public_perflens
from support import PERFLENS, SUBJECT, perflens, run, wait_until
from tracing import GETPPID

FUNCTION = "__do_sys_getppid"
KPROBES = TRACEFS / "kprobe_events"


def on_cpu(cpu, count):
    return ["taskset", "-c", cpu, SUBJECT, "syscalls", count]


def kernel_address(name):
    return "0x" + run("grep", "-m1", f" {name}$", "/proc/kallsyms").stdout.split()[0]


def test_kprobes_by_symbol_offset_and_address():
    names = [f"kprobe:{FUNCTION}", f"kretprobe:{FUNCTION}", f"kprobe:{FUNCTION}+5",
             f"kprobe:{kernel_address(FUNCTION)}"]
    assert counts("-e", ",".join(names), SUBJECT, "syscalls", 25) == dict.fromkeys(names, 25)
    assert KPROBES.read_text() == ""


def test_kprobe_arguments():
    probe = f"kretprobe:{FUNCTION} parent=$retval:s32"
    assert [list(counts("-e", probe, "--filter", wanted, SUBJECT, "syscalls", 7).values())
            for wanted in ["parent > 0", "parent == 0"]] == [[7], [0]]


def test_wrong_kprobes_leave_nothing():
    for probe, message in [("kprobe:no_such_function", "no such function"),
                           (f"kprobe:{FUNCTION} x=%nope", "Invalid register name")]:
        assert message in stat("-e", f"kprobe:{FUNCTION},{probe}", "true", status=2).stderr
        assert KPROBES.read_text() == ""


def test_kprobes_of_a_killed_run_go_with_the_next():
    with subprocess.Popen([PERFLENS, "stat", "-a", "-e", f"kretprobe:{FUNCTION}"]) as killed:
        wait_until(KPROBES.read_text)
        perflens("list", "software")
        assert "perflens_" in KPROBES.read_text()
        killed.send_signal(signal.SIGKILL)
    assert "perflens_" in KPROBES.read_text()
    perflens("list", "software")
    assert KPROBES.read_text() == ""


@pytest.mark.parametrize("target, expected", [(["-a"], 40), (["-C", "1"], 40), (["-C", "0"], 0)])
def test_cpus(target, expected):
    assert counts("-e", GETPPID, *target, *on_cpu(1, 40)) == {GETPPID: expected}


def test_whole_machine_for_a_duration():
    clock = counts("-a", "--duration", "200ms")["cpu-clock"]
    assert clock >= 0.19e9 * os.cpu_count()


def test_offline_cpu():
    switch = Path("/sys/devices/system/cpu/cpu1/online")
    switch.write_text("0")
    try:
        assert counts("-e", GETPPID, "-a", *on_cpu(0, 5)) == {GETPPID: 5}
        assert "CPU 1 is not online" in stat("-C", "1", "true", status=2).stderr
    finally:
        switch.write_text("1")


@pytest.mark.parametrize("name", ["jobs", "/jobs", "/sys/fs/cgroup/jobs"])
def test_cgroup(name):
    Path("/sys/fs/cgroup/jobs").mkdir(exist_ok=True)
    script = (f"{SUBJECT} syscalls 100; echo 0 >/sys/fs/cgroup/jobs/cgroup.procs; "
              f"{SUBJECT} syscalls 30")
    assert counts("-e", GETPPID, "-G", name, "sh", "-c", script) == {GETPPID: 30}


@pytest.mark.parametrize("level, arguments, name, refusal", [
    (3, ["-e", "faults"], None, "any use of perf events .* is 3.*paranoid=2"),
    (2, ["-e", "faults"], "faults:u", None),
    (2, ["-e", "faults:k"], None, "measuring the kernel .* is 2.*paranoid=1"),
    (1, ["-e", "faults"], "faults", None),
    (1, ["-e", "faults", "-a"], None, "whole CPUs .* is 1.*paranoid=0"),
    (0, ["-e", "faults", "-a"], "faults", None),
    (-1, ["-e", "faults", "-p", "1"], None, "may not trace process 1"),
    (-1, ["-e", GETPPID], None, "may not read tracefs"),
])
def test_paranoia(level, arguments, name, refusal):
    PARANOID.write_text(str(level))
    with public_perflens() as program:
        if refusal:
            assert re.search(refusal,
                             stat(*arguments, "true", program=program, status=1, **NOBODY).stderr)
        else:
            assert counts(*arguments, "true", program=program, **NOBODY)[name] > 0


def test_hardware_counters():
    found = counts("-e", "{cycles,instructions}:u", SUBJECT, "calls", 1000000)
    if "not supported" in found.values():
        pytest.skip("the guest has no PMU")
    assert sum(count for name, count in found.items() if "instructions" in name) > 4000000
