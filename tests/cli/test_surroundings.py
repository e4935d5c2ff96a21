"""Files that shrink or are no files, outputs that close or fill, and targets that vanish."""

import os
import re
import resource
import shutil
import signal
import threading

import pytest

import made
from faults import ARM, EMBEDDED, Scenario
from machine import need_events
from made import KALLSYMS, PID
from support import FIXTURES, SUBJECT, fold, perflens, ready, run
from symbolizing import code_places


@pytest.mark.parametrize("text", [
    KALLSYMS, KALLSYMS.replace("\n", "\r\n"), KALLSYMS.replace("\n", "\r"), KALLSYMS.rstrip(),
    "\ufeff" + KALLSYMS, "\n" + KALLSYMS.replace("\n", "\n \n"),
], ids=["plain", "crlf", "cr", "no-final-newline", "bom", "blank-lines"])
def test_spellings_of_kallsyms(tmp_path, text):
    (tmp_path / "kallsyms").write_bytes(text.encode())
    (tmp_path / "perf.data").write_bytes(made.recording(
        made.kernel(), made.sample(5, 1, made.KERNEL_TEXT + 20, made.KERNEL_TEXT + 4)))
    assert fold("--kallsyms", "kallsyms", cwd=tmp_path) == {(":5", "_text", "work"): 1}


class OnACopy(Scenario):
    """Its argument "copy" is a fresh copy of a file or a folder."""

    def __init__(self, original, *arguments, **options):
        super().__init__(*arguments, result=lambda _, stdout: stdout, **options)
        self.original = original

    def start(self, folder, **options):
        (shutil.copytree if self.original.is_dir() else shutil.copy)(self.original, folder / "copy")
        return super().start(folder, **options)


def shrink_at_each_call(scenario, command, functions):
    usual = scenario.undisturbed()
    noticed = []

    def is_acceptable(outcome):
        if outcome.result == usual.result:
            return True
        noticed.append(outcome.stderr)
        return outcome.status in (0, 1, 3) and any(
            word in outcome.stderr for word in ["short", "has changed", "not a valid ELF"])
    scenario.each(sorted({site for site, name, *_ in usual.calls if name in functions}),
                  is_acceptable, command=command)
    return "".join(noticed)


READS = ["pread64", "fstat64", "mmap64", "elf_begin", "elf_getdata", "dwarf_getcfi_elf"]


@pytest.mark.parametrize("program, arguments", [
    ("perflens", ["dump", "--type", "SAMPLE"]), ("print_samples", [])], ids=["command", "library"])
def test_a_recording_that_shrinks(tmp_path, program, arguments):
    """Stack dumps make the command map it."""
    perflens("rewrite", "-o", tmp_path / "plain", ARM[-1])
    scenario = OnACopy(tmp_path / "plain", *arguments, "copy", program=program)
    assert "short" in shrink_at_each_call(scenario, "truncate -s 9000 copy", [*READS, "malloc"])


@pytest.mark.parametrize("has_stack_dumps, prefix", [
    (False, []), (True, []), (True, ["env", "--block-signal=BUS"])
], ids=["read", "mapped", "signal-blocked"])
def test_a_recording_that_shrinks_ahead_of_the_reader(tmp_path, has_stack_dumps, prefix):
    (tmp_path / "long").write_bytes(made.long_recording(has_stack_dumps))
    scenario = OnACopy(tmp_path / "long", "info", "copy", prefix=prefix)
    assert "short" in shrink_at_each_call(scenario, "truncate -s 3000000 copy",
                                          [*READS, "pthread_create"])


def test_a_binary_that_shrinks():
    scenario = OnACopy(ARM[1], "fold", "--symfs", "copy", ARM[2])
    assert "has changed" in shrink_at_each_call(scenario, "truncate -s 200 copy/opt/*", READS)


@pytest.fixture(params=["fifo", "device", "huge"])
def plant(request):
    """Makes a path something that must not be read to its end, or written."""
    def make(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if request.param == "fifo":
            os.mkfifo(path)
        elif request.param == "device":
            path.symlink_to("/dev/zero")
        else:
            path.touch()
            os.truncate(path, 1 << 40)
        planted.append((path, path.lstat()))
    planted = []
    yield make
    for path, before in planted:
        assert path.lstat().st_mtime_ns == before.st_mtime_ns
        path.unlink()


def survive(*arguments, **options):
    for command in ["fold"], ["rewrite", "--embed-symbols", "-o", os.devnull]:
        result = perflens(*command, *arguments, timeout=30, **options)
        assert "memory" not in result.stderr
    return perflens("fold", *arguments, **options)


def test_odd_binaries_and_logs(tmp_path, plant):
    for name in "program", f"tmp/perf-{PID}.map", f"tmp/jit-{PID}.dump", "kcore_dir/kallsyms":
        plant(tmp_path / name)
    (tmp_path / "data").write_bytes(made.recording(
        made.kernel(), made.mmap(PID, 0x1000, b"/program"), made.mmap(PID, 0x2000, b"//anon"),
        made.mmap(PID, 0x3000, b"/tmp/jit-%d.dump" % PID), made.sample(PID, 1, 0x1010, 0x2010),
        made.sample(PID, 2, made.KERNEL_TEXT), feature=made.OTHER_KERNEL))
    result = survive("--symfs", tmp_path, tmp_path)
    assert len(result.stdout.splitlines()) == 2
    assert all(name in result.stderr for name in ["/program", "kallsyms", "[JIT]"])


def sampled(program):
    path = program.parent / "perf.data"
    path.write_bytes(made.recording(
        made.mmap(PID, 0x1000, bytes(program), offset=0x1000),
        *(made.sample(PID, 1, offset) for _, offset in code_places(program, 100))))
    return path


@pytest.fixture
def linked(tmp_path):
    """A program whose debug file, known by its checksum, names a .dwo."""
    run("cc", "-g", "-gsplit-dwarf", "-c", FIXTURES / "live/subject.c", "-o", "program.o",
        cwd=tmp_path)
    run("sh", "-ec", "cc program.o -Wl,--build-id=none -o program; cp program program.debug; "
        "strip program; objcopy --add-gnu-debuglink=program.debug program", cwd=tmp_path)
    return tmp_path / "program"


@pytest.mark.parametrize("suffix", [".debug", ".dwo", ".dwp"])
def test_odd_debug_files(linked, plant, suffix):
    linked.with_suffix(suffix).unlink(missing_ok=True)
    plant(linked.with_suffix(suffix))
    assert (";main" in survive(sampled(linked)).stdout) == (suffix != ".debug")


def test_a_huge_debug_file_is_not_summed(linked):
    os.truncate(linked.with_suffix(".debug"), 1 << 40)
    assert "over the limit of 8 GiB" in survive(sampled(linked)).stderr


FAULTS = ["-e", "page-faults:u"]
WRITERS = [
    *([name, EMBEDDED] for name in ["info", "dump", "report", "fold", "script", "flame"]),
    ["diff", EMBEDDED, EMBEDDED],
    *(["export", "--format", name, EMBEDDED] for name in ["pprof", "firefox", "jsonl"]),
    ["rewrite", "--pipe", EMBEDDED],
    ["list", "software"],
    ["stat", *FAULTS, "true"],
    ["stat", "-I", 10, *FAULTS, "sleep", 600],
    ["trace", *FAULTS, "sleep", 600],
    ["record", *FAULTS, "sleep", 600],
]


@pytest.fixture(params=WRITERS, ids=lambda words: "-".join(map(str, words[:-1][:3])).split("-/")[0])
def write_to(request):
    if FAULTS[1] in request.param:
        need_events()
    name, *rest = request.param
    return lambda path, **options: perflens(name, "-o", path, *rest, timeout=30, **options)


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_closed_pipe(write_to, is_ignored):
    """A command that is left running would hold standard error, and time this out."""
    reader, writer = os.pipe()
    os.close(reader)
    result = write_to("-", stdout=writer, status=None, restore_signals=not is_ignored)
    os.close(writer)
    assert (result.returncode == 1 and "Broken pipe" in result.stderr
            or result.returncode == -signal.SIGPIPE and not is_ignored), result.stderr


def test_a_full_disk(write_to, tmp_path):
    with open("/dev/full", "wb") as full:
        assert "No space left" in write_to("-", stdout=full, status=1).stderr
    (tmp_path / "out").write_text("earlier")
    result = write_to(tmp_path / "out", status=1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)))
    assert "File too large" in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "earlier"}


@pytest.mark.parametrize("words", ["--help", "--version", "--man", "help fold", "fold --help",
                                   "record -h", "script --usage"])
def test_help_on_a_full_disk(words):
    with open("/dev/full", "wb") as full:
        assert "No space left" in perflens(*words.split(), stdout=full, status=1).stderr


class Attaching(Scenario):
    """Attaches to a fresh process, which is $TARGET to the fault's command."""

    def start(self, folder, env):
        with ready(SUBJECT, "threads", 0) as target:
            if self.options["reaps"]:
                threading.Thread(target=target.wait).start()
            duration = 600 if "FAULT_SITE" in env else 0.01
            return run(*self.command, "-p", target.pid, "--duration", duration, cwd=folder,
                       status=None, text=False, timeout=30, env={**env, "TARGET": str(target.pid)})


@pytest.mark.parametrize("reaps", [False, True], ids=["zombie", "gone"])
@pytest.mark.parametrize("command", ["stat", "trace", "record"])
def test_a_target_that_exits_during_the_attach(needs_events, command, reaps):
    scenario = Attaching(command, *FAULTS, result=lambda _, stdout: b"supported" not in stdout,
                         reaps=reaps)
    sites = {site for site, name, *_ in scenario.undisturbed().calls
             if name in ["syscall", "opendir", "epoll_ctl"]}
    has_ended = "! kill -0 $TARGET 2>/dev/null" if reaps else "grep -q zombie /proc/$TARGET/status"
    scenario.each(
        sorted(sites),
        lambda outcome: outcome.result or outcome.status == 1 and not outcome.files
        and re.search("[Nn]o (such )?process", outcome.stderr),
        command=f"kill $TARGET; until {has_ended}; do sleep 0.001; done")
