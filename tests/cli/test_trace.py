"""`perflens trace`, and the example agent, on the running kernel."""

import json
import os
import re
import shutil
import signal

import pytest

from machine import TRACEFS, need
from support import (BUILD, FIXTURES, PERFLENS, PHASES, SEEKER, SUBJECT, compile_program, perflens,
                     ready, run, started)
from tracing import SEEKS, trace, values


def test_a_hopping_child_is_traced_whole_and_in_order(tracefs):
    records = trace(*SEEKS, SEEKER, "hop", 100000, prefix=tracefs)
    assert values(records, "offset") == list(range(100000))


def test_delivered_plus_lost_is_what_happened(tracefs):
    script = f"kill -STOP $PPID; {SEEKER} hop 100000; kill -CONT $PPID"
    records = trace(*SEEKS, "-m", 1, "sh", "-c", script, prefix=tracefs)
    offsets, lost = values(records, "offset"), sum(record.get("lost", 0) for record in records)
    assert lost and len(offsets) + lost == 100000
    assert offsets == sorted(set(offsets))


def test_text_goes_to_a_file_with_the_commands_status(tracefs, tmp_path):
    result = run(*tracefs, PERFLENS, "trace", *SEEKS, "--filter", "offset == 7", "-o",
                 tmp_path / "text", "sh", "-c", f"{SEEKER} hop 9; exit 5", status=5)
    assert re.fullmatch(r" +seeker +\d+ \[\d+\] +\d+\.\d{6}: syscalls:sys_enter_lseek: "
                        r"fd: 0xf+, offset: 0x0+7, .*\n", (tmp_path / "text").read_text())
    assert "1 event, 0 lost" in result.stderr


def test_a_wrong_filter_names_the_field_and_runs_nothing(tracefs, tmp_path):
    result = run(*tracefs, PERFLENS, "trace", *SEEKS, "--filter", "ofset == 7", "touch",
                 tmp_path / "ran", status=2)
    assert "ofset" in result.stderr
    assert not (tmp_path / "ran").exists()


def test_a_filter_too_long_for_the_kernel_runs_here(tracefs):
    expression = "offset == 3" + " " * os.sysconf("SC_PAGE_SIZE") + "|| offset == 5"
    records = trace(*SEEKS, "--filter", expression, SEEKER, "hop", 9, prefix=tracefs)
    assert values(records, "offset") == [3, 5]


def test_threads_that_keep_starting_are_covered_once(tracefs):
    with started(SEEKER, "relay", 1500) as subject, \
            started(*tracefs, PERFLENS, "trace", "--json", *SEEKS, "-p", subject.pid) as tracer:
        tracer.stdout.readline()
        count = int(subject.communicate("x", timeout=60)[0])
        tids = [tid for tid in values(map(json.loads, tracer.stdout), "offset") if tid]
        assert tracer.wait(60) == 0
    assert len(tids) == len(set(tids)) == count


def test_a_running_process_is_named_and_a_signal_ends_cleanly(tracefs):
    with started(SEEKER, "relay", 1) as subject, \
            started(*tracefs, PERFLENS, "trace", *SEEKS, "-p", subject.pid) as tracer:
        assert tracer.stdout.readline().split()[:2] == ["seeker", str(subject.pid)]
        tracer.send_signal(signal.SIGTERM)
        assert tracer.wait(60) == 0


@pytest.mark.parametrize("flags", [["-fuse-ld=lld"], ["-no-pie"]], ids=["lld", "no-pie"])
def test_a_uprobe_gives_each_call_with_its_argument(tracefs, tmp_path, flags):
    if "lld" in flags[0]:
        need("ld.lld")
    program = compile_program(FIXTURES / "live/subject.c", tmp_path / "subject", "-O1", *flags)
    register = {"x86_64": "%di", "aarch64": "%x0"}.get(os.uname().machine)
    if not register:
        pytest.skip("the first argument's register is not known here")
    records = trace("-e", f"uprobe:{program}:probed n={register}:s64", program, "calls", 50,
                    prefix=tracefs)
    assert values(records, "n") == list(range(50))


def test_the_next_start_removes_the_probes_of_a_killed_one(tracefs, tmp_path):
    program = shutil.copy(SUBJECT, tmp_path)
    probe = ["-e", f"uprobe:{program}:probed"]

    def is_registered():
        return program in run(*tracefs, "cat", TRACEFS / "uprobe_events").stdout

    with started(SEEKER, "relay", 1) as subject, \
            started(*tracefs, PERFLENS, "trace", *SEEKS, *probe, "-p", subject.pid) as tracer:
        tracer.stdout.readline()
        assert is_registered()
    trace(*probe, "true", prefix=tracefs)
    assert not is_registered()


def test_an_ordinary_user_traces_page_faults(nobody):
    records = trace("-e", "faults", "true", **nobody)
    assert len(records) > 10 and {record["event"] for record in records} <= {"faults", "faults:u"}


def test_the_example_agent_sees_each_exec(tracefs):
    lines = run(*tracefs, BUILD / "examples/watch_execs", "/bin/sh", "-c",
                "/bin/true; /bin/true; exit 3", status=3).stdout.splitlines()
    assert [line.split()[1] for line in lines] == ["/bin/sh", "/bin/true", "/bin/true"]


def test_functions_are_named_in_a_running_process(needs_events):
    with ready(PHASES, 60000, 0) as subject:
        text = perflens("trace", "-e", "cpu-clock:u", "-p", subject.pid, "--duration", 0.3).stdout
    assert " spin+0x" in text


def test_functions_are_named_in_the_kernel(tracefs):
    result = run(*tracefs, PERFLENS, "trace", "-e", "kmem:kmalloc", "ls", "/proc/self/")
    assert re.search(r"call_site=\w+\+0x", result.stdout) and "kallsyms" not in result.stderr
