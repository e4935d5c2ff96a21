"""The recordings that the benchmark reads, made by perf from programs that it starts."""

import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import peers
from shell import BENCH, BUILD, Command, PrivateShell, Skip, progress, require

SMOKE_SCALE = 0.005
SYSCALL_EVENTS = "raw_syscalls:sys_enter,raw_syscalls:sys_exit,syscalls:sys_enter_write"

UNIT_SOURCE = """\
#include <stdlib.h>
#include <string.h>

size_t count_words_{number}(const char *text)
{{
    size_t words = 0;
    for (; *text; text += strspn(text, " "), words++)
        text += strcspn(text, " ");
    return words + {number};
}}
"""

PYTHON_SOURCE = """\
import ast, pathlib
for path in sorted(pathlib.Path(ast.__file__).parent.glob("*.py")):
    compile(ast.unparse(ast.parse(path.read_bytes())), path, "exec")
"""

NODE_SOURCE = """\
const rows = Array.from({length: 300000}, (_, i) => ({id: i, name: (i * 7919).toString(36)}));
for (let round = 0; round < 4; round++)
  JSON.parse(JSON.stringify(rows)).filter(row => /[a-m]/.test(row.name))
    .sort((a, b) => a.name < b.name ? -1 : 1);
"""

FILE_EVENTS = "sched:sched_switch,syscalls:sys_enter_openat,syscalls:sys_enter_read,kmem:kmalloc"


class Inputs:
    """A folder of recordings, with the binaries and the build-id cache that belong to them.

    A recording is made on first use and then kept. `scale` is 1 for the reference sizes.
    """

    def __init__(self, folder: Path, scale: float) -> None:
        self.folder = folder
        self.scale = scale
        self.shell = PrivateShell(folder / "home")

    def get(self, name: str) -> Path:
        recording = self.folder / f"{name}.data"
        if not recording.exists():
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                unfinished = Path(scratch, "perf.data")
                command = RECIPES[name](self, [*self.perf_record(), "-o", unfinished])
                progress(f"Recording {recording}")
                self.shell.run(command)
                unfinished.rename(recording)
        return recording

    def perf_record(self) -> Command:
        record = [peers.perf().path, "record", "--no-bpf-event"]
        self.shell.skip_unless_runs(
            [*record, "-e", "cpu-clock:u", "-o", os.devnull, "true"],
            "recording is not permitted (see kernel.perf_event_paranoid)")
        paranoia = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
        may_see_kernel = os.geteuid() == 0 or paranoia < 2
        return record if may_see_kernel else [*record, "--user-callchains"]

    def workload(self, cpu_seconds_per_thread: float) -> Command:
        program = self.folder / "workload"
        if not program.exists():
            progress(f"Compiling {program}")
            self.shell.run([require("g++"), "-std=c++17", "-O2", "-g", "-fno-omit-frame-pointer",
                            "-pthread", BENCH / "workload.cpp", "-o", program])
        return [program, str(cpu_seconds_per_thread)]

    def chains(self, record: Command) -> Command:
        return [*record, *shlex.split("-e cpu-clock -F 25000 -g"), *self.workload(19 * self.scale)]

    def pipe(self, record: Command) -> Command:
        return ["sh", "-c", 'exec "$@" > "$0"', record[-1], *self.chains([*record[:-1], "-"])]

    def zstd(self, record: Command) -> Command:
        return self.chains([*record, "-z"])

    def directory(self, record: Command) -> Command:
        return self.chains([*record, "--threads"])

    def swapped(self, record: Command) -> Command:
        return [BUILD / "bench/swap_bytes", self.get("pipe"), record[-1]]

    def stacks(self, record: Command) -> Command:
        return [*record, *shlex.split("-e cpu-clock -F 4000 --call-graph dwarf"),
                *self.workload(9.75 * self.scale)]

    def tiny(self, record: Command) -> Command:
        return [*record, *shlex.split("-e cpu-clock -F 1000 -g"), *self.workload(0.2)]

    def with_tracefs(self) -> Command:
        prefix = [require("unshare"), "--mount", "sh", "-c",
                  'mountpoint -q "$0" || mount -t tracefs tracefs "$0" && exec "$@"',
                  "/sys/kernel/tracing"]
        self.shell.skip_unless_runs([*prefix, "true"], "mounting tracefs is not permitted")
        return prefix

    def syscall_workload(self) -> Command:
        return ["dd", "if=/dev/zero", "of=/dev/null", "bs=1",
                f"count={round(1_000_000 * self.scale)}"]

    def syscalls(self, record: Command) -> Command:
        return [*self.with_tracefs(), *record, "-e", SYSCALL_EVENTS, *self.syscall_workload()]

    def build(self, record: Command) -> Command:
        project = self.folder / "project"
        project.mkdir(exist_ok=True)
        units = range(round(1000 * self.scale))
        for number in units:
            (project / f"unit{number}.c").write_text(UNIT_SOURCE.format(number=number))
        (project / "Makefile").write_text("all:" + "".join(f" unit{n}.o" for n in units) + "\n")
        return [*record, *shlex.split("-e cpu-clock -F 4000 -g"),
                "make", "-C", project, "--always-make", "--jobs=4", "CFLAGS=-O2"]

    def skip_unless_unscaled(self) -> None:
        if self.scale != 1:
            raise Skip("it has one size only")

    def compiler(self, record: Command) -> Command:
        """A program without symbols or frame pointers, whose call chains are mostly garbage."""
        self.skip_unless_unscaled()
        return [*record, *shlex.split("-e cpu-clock -F 10000 -g"), require("g++"), "-std=c++17",
                "-O2", "-c", BENCH / "workload.cpp", "-o", os.devnull]

    def python(self, record: Command) -> Command:
        self.skip_unless_unscaled()
        return [*record, *shlex.split("-e cpu-clock -F 10000 --call-graph dwarf"), sys.executable,
                "-c", PYTHON_SOURCE]

    def node(self, record: Command) -> Command:
        self.skip_unless_unscaled()
        return [*record, *shlex.split("-e cpu-clock -F 20000 -g"), require("node"),
                "--perf-basic-prof", "--no-logfile-per-isolate", f"--logfile={os.devnull}",
                "-e", NODE_SOURCE]

    def files(self, record: Command) -> Command:
        self.skip_unless_unscaled()
        return [*self.with_tracefs(), *record, "-g", "-e", FILE_EVENTS, "sh", "-c",
                "tar -c /usr/include | cksum"]

    def large(self, record: Command) -> Command:
        """The JVM's compiler at work: libjvm.so has over 100 MB of debug information."""
        self.skip_unless_unscaled()
        java = next(Path("/usr/lib/jvm").glob("java-17-openjdk-*/bin/java"), None)
        if not java or not Path("/usr/share/doc/openjdk-17-dbg").exists():
            raise Skip("openjdk-17-dbg is not installed")
        return [*record, *shlex.split("-e cpu-clock -F 4000 --call-graph dwarf"), java,
                *shlex.split("-Xshare:off -Xcomp -XX:-TieredCompilation -version")]


# Each recipe completes a `perf record` command line, which ends with the output's path.
RECIPES: dict[str, Callable[[Inputs, Command], Command]] = {
    "chains": Inputs.chains,
    "stacks": Inputs.stacks,
    "syscalls": Inputs.syscalls,
    "build": Inputs.build,
    "tiny": Inputs.tiny,
    "large": Inputs.large,
    "pipe": Inputs.pipe,
    "zstd": Inputs.zstd,
    "directory": Inputs.directory,
    "swapped": Inputs.swapped,
    "compiler": Inputs.compiler,
    "python": Inputs.python,
    "node": Inputs.node,
    "files": Inputs.files,
}
# The chains workload, stored in other ways. Of the peers, only perf reads these.
OTHER_FORMS = ["pipe", "zstd", "directory", "swapped"]
# Everyday programs, as a check on what is learnt from the workloads above.
OTHER_PROGRAMS = ["compiler", "python", "node", "files"]
