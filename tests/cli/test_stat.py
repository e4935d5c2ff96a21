"""`stat` and `list` on the running kernel."""

import json
import os
import re
import resource
import signal
import statistics
import subprocess

import pytest

from counting import counts, counts_of, stat
from machine import TRACEFS, WITH_TRACEFS, need, need_breakpoints, need_tracefs
from support import (BUILD, FIXTURES, PERFLENS, SUBJECT, compile_program, perflens, perflens_json,
                     ready, run, started, wait_until)
from tracing import GETPPID

pytestmark = pytest.mark.usefixtures("needs_events")


@pytest.fixture(scope="module")
def uprobes():
    return {"prefix": need_tracefs("uprobe_events")}


@pytest.fixture
def subject(tmp_path):
    """A program that only this test probes."""
    return compile_program(FIXTURES / "live/subject.c", tmp_path / "subject", "-O1", "-no-pie")


def probes_on(program):
    listing = run(*WITH_TRACEFS, "cat", TRACEFS / "uprobe_events").stdout
    return [line for line in listing.splitlines() if str(program) in line]


def address_of(program, symbol):
    return int(re.search(rf"^(\w+) \w {symbol}$", run("nm", program).stdout, re.M)[1], 16)


def test_the_table_has_the_usual_events():
    table = perflens("stat", "true").stdout
    assert re.search(r"^ +\d+\.\d\d msec +task-clock.*# +[\d.]+ CPUs utilized$", table, re.M)
    assert re.search(r"^ +[1-9][\d,]* +page-faults", table, re.M)
    assert "cycles" in table and "seconds elapsed" in table


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -9 $$"], 137), (["/no/such/program"], 127),
    (["/"], 126)])
def test_the_status_is_the_commands(command, status):
    result = stat("-e", "faults", *command, status=status)
    assert ("cannot run" in result.stderr) == (status in (126, 127)) == (result.stdout == "")


@pytest.mark.parametrize("arguments, message", [
    ([], "name a command"), (["-e", "nope", "true"], "no event 'nope'"),
    (["-r", "0", "true"], "-r takes"), (["-r", "2", "-I", "5", "true"], "-r excludes -I"),
    (["-p", "1", "-a"], "exclude"), (["-C", "x"], "-C takes"), (["-p", "1,x"], "-p takes"),
    (["-C", "60000", "true"], "CPU 60000 is not online"), (["--duration", "1y"], "takes a time"),
    (["--filter", "a", "true"], "after the -e"), (["-x", ",", "true"], "excludes --json"),
    (["-e", "cs", "--filter", "a", "true"], "is for tracepoints")])
def test_wrong_usage(arguments, message):
    assert message in stat(*arguments, status=2).stderr


def test_missing_targets_are_named():
    assert "No such process" in stat("-p", 2**31 - 1, status=1).stderr
    assert "no process or thread" in stat("-t", 2**31 - 1, status=1).stderr
    assert "cgroup no/such" in stat("-G", "no/such", "true", status=1).stderr


def test_csv_has_perfs_columns(tmp_path):
    perflens("stat", "-x", ";", "-o", tmp_path / "out", "-e", "faults:u,task-clock:u", "true")
    faults, clock = [line.split(";") for line in (tmp_path / "out").read_text().splitlines()]
    assert int(faults[0]) > 0 and int(faults[3]) > 0
    assert faults[1:3] + faults[4:] == ["", "faults:u", "100.00", "", ""]
    assert float(clock[0]) == pytest.approx(int(clock[3]) / 1e6, abs=0.05)
    assert clock[1] == "msec"


def test_names_stay_text():
    event = "faults/name='a,\"\x1b'/u"
    assert list(counts("-e", event, "true")) == ['a,"\x1b']
    assert "\x1b" not in perflens("stat", "-e", event, "true").stdout


def test_breakpoints(subject):
    need_breakpoints()
    events = [f"mem:{address_of(subject, 'watched'):#x}/8:w:u",
              f"mem:{address_of(subject, 'probed'):#x}:x:u"]
    assert counts("-e", ",".join(events), subject, "calls", 50) == dict.fromkeys(events, 50)


def calls_of(program):
    need_breakpoints()
    return f"mem:{address_of(program, 'probed'):#x}:x:u"


def test_children_are_followed_unless_told_not_to(subject):
    event, script = calls_of(subject), f"{subject} calls 3; {subject} calls 4; true"
    assert counts("-e", event, "sh", "-c", script) == {event: 7}
    assert counts("-e", event, "--no-inherit", "sh", "-c", script) == {event: 0}


def test_repeats_give_mean_and_spread(subject, tmp_path):
    script = f"echo >>runs; {subject} calls $(wc -l <runs)0"
    result = json.loads(stat("-r", 3, "-e", calls_of(subject), "sh", "-c", script,
                             cwd=tmp_path).stdout)
    [event] = result["events"]
    assert (result["runs"], event["count"]) == (3, 20)
    assert event["stddev"] == statistics.stdev([10, 20, 30])
    assert event["spread"] == pytest.approx(10 / 3**0.5 / 20, abs=1e-5)


def test_intervals_add_up(subject):
    script = f"{subject} calls 5; sleep 0.1; {subject} calls 6"
    lines = stat("-I", 10, "-e", calls_of(subject), "sh", "-c", script).stdout.splitlines()
    intervals = [json.loads(line) for line in lines]
    assert len(intervals) > 1
    assert sum(interval["events"][0]["count"] for interval in intervals) == 11
    assert sum(interval["elapsed"] for interval in intervals) == intervals[-1]["time"]


def test_every_thread_of_a_growing_process_counts_once(subject):
    event = calls_of(subject)
    with ready(subject, "threads", 300) as process:
        wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 10)
        with started(PERFLENS, "stat", "--json", "-I", 20, "-e", event, "-p",
                     f"{process.pid},{process.pid}") as counter:
            lines = [counter.stdout.readline()]
            threads = int(process.communicate("\n")[0])
            lines += counter.stdout.readlines()
            assert counter.wait() == 0
    assert sum(counts_of(line)[event] for line in lines) == threads


def test_a_signal_ends_the_command_and_keeps_the_counts():
    with ready(PERFLENS, "stat", "--json", "-e", "faults:u", "sh", "-c",
               "echo ready; exec sleep 60") as process:
        process.terminate()
        assert counts_of(process.stdout.read())["faults:u"] > 0
        assert process.wait() == 128 + signal.SIGTERM


def test_duration_ends_the_command():
    assert json.loads(stat("--duration", "50ms", "sleep", 600).stdout)["elapsed"] >= 0.05e9


def test_the_descriptor_limit_is_raised_for_us_alone():
    def limited(hard):
        return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, hard))}
    events = ",".join(["faults:u"] * 30)
    assert stat("-r", 2, "-e", events, "sh", "-c", "ulimit -n",
                **limited(99)).stdout.startswith("20\n20\n")
    assert "ulimit -n" in stat("-e", events, "true", status=1, **limited(20)).stderr


def test_an_ordinary_user_gets_user_space(nobody):
    result = stat("-e", "faults,cs,task-clock", "true", **nobody)
    assert result.stderr.count("user space only") == 1
    found = counts_of(result.stdout)
    assert found["faults:u"] > 0 and found["cs:u"] == "not counted"
    assert "paranoid=1" in stat("-e", "faults:k", "true", status=1, **nobody).stderr


def test_tracepoints_with_wildcards_groups_and_filters(tracefs):
    assert counts("-e", "{syscalls:sys_e*_getppid}", SUBJECT, "syscalls", 9, prefix=tracefs) == {
        GETPPID: 9, "syscalls:sys_exit_getppid": 9}
    assert counts("-e", "syscalls:sys_enter_write", "--filter", "count == 3", "dd", "bs=3",
                  "count=11", "if=/dev/zero", "of=/dev/null", "status=none",
                  prefix=tracefs) == {"syscalls:sys_enter_write": 11}
    assert "refuses the filter" in stat("-e", GETPPID, "--filter", "nope > 1", "true", status=1,
                                        prefix=tracefs).stderr


@pytest.mark.parametrize("flags", ["-pie -fPIE", "-no-pie", "-fuse-ld=lld", "-rdynamic -s"])
def test_uprobes_by_name(uprobes, tmp_path, flags):
    if "lld" in flags:
        need("ld.lld")
    program = compile_program(FIXTURES / "live/subject.c", tmp_path / "a b#", "-O1", *flags.split())
    found = counts("-e", "uprobe:./a\\ b#:probed n=$arg1:s64", "--filter", "n >= 15",
                   "-e", "uretprobe:./a\\ b#:probed twice=$retval:s64", "--filter", "twice < 8",
                   program, "calls", 20, cwd=tmp_path, **uprobes)
    assert list(found.values()) == [5, 4]


def test_uprobes_by_address_and_offset(uprobes, subject):
    address = address_of(subject, "probed")
    offset = re.search(r"<probed> \(File Offset: (\w+)\)", run("objdump", "-dF", subject).stdout)[1]
    events = [f"uprobe:{subject}:{place}" for place in [hex(address), f"+{offset}", "probed+0"]]
    found = counts("-e", ",".join(events), subject, "calls", 6, **uprobes)
    assert found == dict.fromkeys(events, 6)
    assert probes_on(subject) == []


@pytest.mark.parametrize("probe, message", [
    ("uprobe:{}:nope", "no such function"), ("uprobe:{}:probed+9999", "past the end"),
    ("uretprobe:{}:probed+1", "start of a function"), ("uprobe:{}:0x1", "nothing at that address"),
    ("uprobe:{}:probed x=%nope", "Invalid register name"), ("uprobe:{}", "uprobe:PATH:FUNCTION"),
    (f"uprobe:{__file__}:f", "not valid ELF")])
def test_a_wrong_uprobe_leaves_nothing(uprobes, subject, probe, message):
    events = f"uprobe:{subject}:probed,{probe.format(subject)}"
    assert message in stat("-e", events, "true", status=2, **uprobes).stderr
    assert probes_on(subject) == []


def test_an_indirect_function_is_refused(uprobes, tmp_path):
    (tmp_path / "f.c").write_text('static void *pick(void) { return 0; }\n'
                                  'void f(void) __attribute__((ifunc("pick")));\n')
    library = compile_program(tmp_path / "f.c", tmp_path / "f.so", "-shared")
    assert "IFUNC" in stat("-e", f"uprobe:{library}:f", "true", status=2, **uprobes).stderr


def test_only_orphaned_probes_are_removed(uprobes, subject):
    def tell_kernel(line):
        run(*WITH_TRACEFS, "sh", "-c", "cat >>/sys/kernel/tracing/uprobe_events", input=line)

    def start_another():
        run(*WITH_TRACEFS, "unshare", "-pf", "--mount-proc", PERFLENS, "list", "software")

    # The owner stops at its output, a FIFO: its probe is made, and no event holds it yet.
    os.mkfifo(subject.parent / "fifo")
    foreign = f"perflens_mine/test_{os.getpid()}"
    tell_kernel(f"p:{foreign} {subject}:0x1000\n")
    owner = subprocess.Popen([*WITH_TRACEFS, PERFLENS, "stat", "-o", subject.parent / "fifo",
                              "-e", f"uprobe:{subject}:probed", "true"])
    try:
        wait_until(lambda: len(probes_on(subject)) == 2)
        start_another()
        assert len(probes_on(subject)) == 2
        owner.kill()
        owner.wait()
        start_another()
        assert [line.split()[0] for line in probes_on(subject)] == [f"p:{foreign}"]
    finally:
        owner.kill()
        tell_kernel(f"-:{foreign}\n")


def test_list(tracefs):
    software = perflens_json("list", "sw")["events"]
    assert {"name": "page-faults", "kind": "software", "detail": "faults"} in software
    assert {event["kind"] for event in software} == {"software"}
    lines = run(*WITH_TRACEFS, PERFLENS, "list", "*:sys_e*_getppid").stdout.splitlines()
    assert [line.split() for line in lines] == [
        [GETPPID, "[tracepoint]"], ["syscalls:sys_exit_getppid", "[tracepoint]"]]


def test_the_example_counts_its_function():
    output = run(BUILD / "examples/count_function", "task-clock,faults").stdout
    assert int(re.search(r"(\d+) faults", output)[1]) >= 8
