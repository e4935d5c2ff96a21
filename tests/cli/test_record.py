"""`record` on the running kernel."""

import json
import os
import re
import resource
import shutil
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest

from machine import may_count, need_breakpoints, need_events
from recording import our_functions, perf_functions, record, samples, weight_under
from support import (FIXTURES, PERFLENS, PHASES, SUBJECT, compile_program, dump, fold, parse_folded,
                     perflens, perflens_json, ready, run, wait_until)
from symbolizing import build_id
from tracing import GETPPID

SECRET = b"stack-secret"
CALLS = ("main", "compute", "spin")

pytestmark = pytest.mark.usefixtures("needs_events")


@pytest.fixture
def as_nobody(nobody):
    """A folder that holds `phases`, and the options that record there as an ordinary user."""
    folder = Path(nobody["program"]).parent
    shutil.copy(PHASES, folder)
    folder.chmod(0o777)
    return folder, nobody


def has_samples(path):
    return b"\x09\0\0\0\x02\0" in path.read_bytes()  # The header of a sample in user space.


def assert_good_stacks(stacks):
    assert weight_under(stacks, *CALLS) > 0.8 * sum(stacks.values()) > 20


def test_no_options_give_whole_stacks_and_keep_no_stack_memory(tmp_path, path):
    result = perflens("record", "--", PHASES, 100, 0, cwd=tmp_path)
    stacks = fold(path)
    assert_good_stacks(stacks)
    assert all(stack[1] == "_start" for stack in stacks if "spin" in stack)
    assert re.search(rf"{sum(stacks.values())} samples in [\d.]+ MB; 0 records lost", result.stderr)
    assert SECRET not in path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600


def test_keep_stacks(path):
    record(path, "--call-graph", "dwarf", "--keep-stacks", PHASES, 50, 0)
    assert SECRET in path.read_bytes()
    assert_good_stacks(fold(path))


@pytest.mark.parametrize("is_running", [False, True])
def test_perf_unwinds_kept_stacks(needs_perf, path, is_running):
    if is_running:
        with ready(PHASES, 60000, 0) as process:
            record(path, "--keep-stacks", "-p", process.pid, "--duration", 0.3)
    else:
        record(path, "--keep-stacks", PHASES, 50, 0)
    text = run("perf", "script", "-F", "ip,sym", "--no-inline", "-i", path).stdout
    assert text.count(" main\n") >= text.count(" spin\n") > 0


def test_a_short_copy_cuts_stacks(path):
    assert "beyond the stack copy" in record(path, "--call-graph=dwarf,1021", PHASES, 50, 0).stderr
    assert weight_under(fold(path), "[truncated]", "compute", "spin") > 20


def test_frame_pointers(tmp_path, path):
    program = compile_program(FIXTURES / "live/phases.c", tmp_path / "p", "-fno-omit-frame-pointer")
    record(path, "-g", program, 50, 0)
    assert_good_stacks(fold(path))


@pytest.mark.parametrize("flags, is_named", [([], True), (["-z"], True), (["--no-symbols"], False)])
def test_names_outlive_the_binary(tmp_path, path, flags, is_named):
    program = shutil.copy(PHASES, tmp_path)
    record(path, *flags, program, 50, 0)
    before = perflens("fold", path)
    assert "spin" in before.stdout and "unverified" not in before.stderr
    os.remove(program)
    assert (perflens("fold", path).stdout == before.stdout) == is_named


@pytest.mark.parametrize("flags", [[], ["-z", "-g"], ["--no-symbols", "--keep-stacks"]])
def test_perf_names_the_same_functions(needs_perf, path, flags):
    record(path, "-F", 4000, *flags, "sh", "-c", f"{PHASES} 30 0; {SUBJECT} syscalls 100000")
    ours = our_functions(path)
    assert ours["spin"] > 20
    assert ours == perf_functions(path)


def test_header(path):
    before = time.time()
    arguments = ["-k", "CLOCK_BOOTTIME", "-e", "{cpu-clock,faults}", "-F", "900", PHASES, 20, 0]
    record(path, *arguments)
    after, info = time.time(), perflens_json("info", path)
    text = json.dumps(info)
    assert all(word in text for word in [*os.uname()[1:3], "CLOCK_BOOTTIME"])
    started = datetime.strptime(re.search(r'"(\d{4}-\S{14}\.\d{6})\d*Z"', text)[1] + "Z",
                                "%Y-%m-%dT%H:%M:%S.%f%z")
    assert before <= started.timestamp() <= after
    assert build_id(PHASES) in perflens("dump", "--json", "--type", "mmap2", path).stdout


def test_perf_shows_the_header(needs_perf, path):
    record(path, "-e", "{cpu-clock,faults}", PHASES, 10, 0)
    header = run("perf", "report", "--header-only", "-I", "-i", path).stdout
    for line in [f"hostname : {os.uname().nodename}", "reference time: ", "group: {cpu-clock",
                 f"nrcpus online : {os.cpu_count()}", "sibling sockets", "software = 1"]:
        assert line in header
    assert f"{build_id(PHASES)} {PHASES}" in run("perf", "buildid-list", "-i", path).stdout


def test_sample_fields_and_switches(path):
    record(path, "-e", "faults:u", "-c", 10, "-d", "-W", "--switch-events", PHASES, 0, 5)
    records = dump(path)
    taken = [one for one in records if one["type"] == "SAMPLE"]
    assert 2 <= len(taken) <= 30
    assert all(int(one["addr"], 16) and "weight" in one and "callchain" not in one for one in taken)
    assert any(one["type"] == "SWITCH" for one in records)
    assert any(one.get("filename") == "[stack]" for one in records)


def test_tracepoints_with_a_filter(tracefs, path):
    record(path, "-e", GETPPID, "-e", "raw_syscalls:sys_exit", "--filter", "ret == 4242424",
           SUBJECT, "syscalls", 5000, prefix=tracefs)
    assert samples(path) == {GETPPID: 5000, "raw_syscalls:sys_exit": 0}
    assert "__syscall_nr" in dump("--type", "sample", path)[0]["fields"]


def test_perf_reads_tracepoints(needs_perf, tracefs, path):
    record(path, "-e", GETPPID, SUBJECT, "syscalls", 7, prefix=tracefs)
    assert run("perf", "script", "-i", path).stdout.count(GETPPID) == 7


@pytest.mark.parametrize("flags", [[], ["--no-symbols"]])
def test_every_loss_is_counted(tracefs, path, flags):
    result = record(path, "-m", 1, "-e", GETPPID, *flags, SUBJECT, "syscalls", 100000,
                    prefix=tracefs)
    info = perflens_json("info", path)
    # Records about the process may be among the lost.
    assert 100000 <= info["events"][0]["samples"] + info["lost"] <= 100010
    assert f"; {info['lost']} record" in result.stderr


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_a_running_process(tmp_path, path, flag):
    program = shutil.copy(PHASES, tmp_path / "two\nlines")
    with ready(program, 60000, 0) as process:
        if flag == "-t":
            os.remove(program)
        record(path, flag, process.pid, "--duration", "300ms")
    stacks = fold(path)
    assert_good_stacks(stacks)
    assert {stack[0] for stack in stacks} == {"two?lines"}


def test_the_status_is_the_commands(path):
    record(path, PHASES, 0, 0, 7, status=7)
    record(path, "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)
    record(path, "--duration", "20ms", "sleep", 600)


def test_the_earlier_recording_is_kept(tmp_path, path):
    old = tmp_path / "perf.data.old"
    path.write_text("first")
    record(path, "true")
    second = path.read_bytes()
    assert old.read_text() == "first"
    record(path, "no-such-program", status=127)
    record(path, "-e", "no-such-event", "true", status=2)
    record(tmp_path / "other", "no-such-program", status=127)
    assert (path.read_bytes(), old.read_text()) == (second, "first")
    assert sorted(tmp_path.iterdir()) == [path, old]


def test_ctrl_c_leaves_a_whole_file(path):
    with ready(PERFLENS, "record", "-o", path, PHASES, 60000, 0) as process:
        wait_until(lambda: has_samples(path))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 128 + signal.SIGINT
    assert perflens_json("info", path)["complete"]
    assert weight_under(fold(path), *CALLS)


def test_a_killed_recording_has_names_and_formats(tracefs, tmp_path, path):
    script = f"{SUBJECT} syscalls 3; exec {PHASES} 60000 0"
    with ready(*tracefs, PERFLENS, "record", "-o", path, "-e",
               f"cpu-clock/name=ticks/,{GETPPID}", "sh", "-c", script) as process:
        size = path.stat().st_size
        wait_until(lambda: path.stat().st_size > size + 10000)
        process.kill()
        process.wait()
    assert weight_under(fold("--event", "ticks", path, status=3), *CALLS)
    calls = dump("--event", GETPPID, "--type", "sample", path, status=3)
    assert len(calls) >= 3 and "__syscall_nr" in calls[0]["fields"]
    perflens("rewrite", "-o", tmp_path / "repaired", path, status=3)
    assert list(samples(tmp_path / "repaired")) == ["ticks", GETPPID]


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_the_commands_output_stays_out_of_a_pipe(name):
    result = record(name, PHASES, 50, 0, text=False)
    assert b"ready" in result.stderr and b"cannot hold names" in result.stderr
    folded = perflens("fold", "--weight", "samples", "-", input=result.stdout, text=False)
    assert_good_stacks(parse_folded(folded.stdout.decode()))


def test_perf_reads_the_pipe(needs_perf):
    stream = record("-", PHASES, 30, 0, text=False).stdout
    assert b" spin" in run("perf", "report", "--stdio", "-i", "-", input=stream, text=False).stdout


def test_a_failed_write_ends_the_command():
    assert "No space left" in record("/dev/full", "sleep", 600, status=1).stderr


@pytest.mark.parametrize("flags, message", [
    (["-F", "9", "-c", "9"], "exclude each other"),
    (["-F", "0"], "-F takes a number"),
    (["--call-graph", "dwarf,70000"], "1 to 65528"),
    (["--call-graph", "fp,8"], "only --call-graph dwarf"),
    (["-g", "--keep-stacks"], "goes with --call-graph dwarf"),
    (["-j", "any,sideways"], "-j takes u, k"),
    (["-b", "--call-graph", "lbr"], "not both"),
    (["-k", "sundial"], "-k takes monotonic"),
])
def test_wrong_usage(path, flags, message):
    assert message in record(path, *flags, "true", status=2).stderr
    assert not path.exists()


def wall_time(path):
    return parse_folded(perflens("fold", "--view", "wall", path).stdout)


def test_off_cpu(path):
    need_events(kernel=True)
    start = time.monotonic_ns()
    record(path, "--off-cpu", PHASES, 150, 300)
    elapsed = time.monotonic_ns() - start
    # Under load, time goes by in being preempted too.
    stacks = {stack: ns for stack, ns in wall_time(path).items() if "[preempted]" not in stack}
    assert weight_under(stacks, "main", "compute") == pytest.approx(150e6, rel=0.3)
    assert 299e6 <= weight_under(stacks, "main", "rest") < elapsed - 149e6


def test_only_the_thread_that_drains_a_flood_goes_first(path):
    if run("nice", "-n", -40, "nice", status=None).stdout != "-20\n" or os.nice(0) == -20:
        pytest.skip("the priority may not be raised")
    script = "until cut -d' ' -f19 /proc/$PPID/task/*/stat | grep -x -- -20; do :; done; nice"
    assert record(path, "--off-cpu", "sh", "-c", script).stdout == f"-20\n{os.nice(0)}\n"


def test_off_cpu_without_privilege(as_nobody):
    folder, options = as_nobody
    result = record(folder / "data", "--off-cpu", folder / "phases", 0, 100, **options)
    assert "have no stacks" in result.stderr
    assert weight_under(wall_time(folder / "data"), "[no stack]") >= 99e6


def test_an_ordinary_user_loses_nothing(as_nobody):
    folder, options = as_nobody
    result = record(folder / "data", folder / "phases", 400, 0, **options,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (8 << 20,) * 2))
    assert result.stderr.count("user space only") == 1 and " 0 records lost" in result.stderr
    assert_good_stacks(fold(folder / "data"))


def test_the_kernel_and_a_running_process_are_named_elsewhere(path, tmp_path):
    with ready(PHASES, 60000, 0) as process:
        record(path, "--off-cpu", "-p", process.pid, "--duration", 0.3)
    nowhere = ["--symfs", tmp_path, "--kallsyms", os.devnull]
    assert weight_under(fold(*nowhere, path), "main", "compute", "spin")
    if may_count(kernel=True):
        record(path, "--off-cpu", PHASES, 0, 10)
        assert "do_nanosleep" in perflens("fold", "--view", "off-cpu", *nowhere, path).stdout


def test_a_clock_that_a_breakpoint_cannot_read(path):
    need_breakpoints()
    result = record(path, "-k", "boottime", "-e", "mem:0x1000:w:u", "true", status=1)
    assert "cannot read this clock" in result.stderr
