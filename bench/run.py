"""Times perflens beside its peers, measures its memory, and prints the results as Markdown.

Exits with 1 if a program fails or the two sides disagree. A missed target shows in the table only.
"""

import argparse
import os
import platform
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from counters import COUNTER_EVENTS, COUNTER_READ, MOST_OVERHEAD, read_nanoseconds
from exporting import FIREFOX, JSONL, NEAR_FOLD, PPROF
from flames import (FLAME, LARGEST_PAGE_MB, LONGEST_OPENING_MS, LONGEST_ZOOM_MS, measure_page,
                    write_many_stacks)
from inputs import OTHER_FORMS, OTHER_PROGRAMS, RECIPES, SMOKE_SCALE, Inputs
from jobs import (DUMP, DUMP_JSON, FOLD, FOLD_NO_INLINE, HOTSPOT, INFO, LIBRARY, MAP_FLOOR,
                  READ_FLOOR, REPORT, Job)
from monitoring import MONITOR_TARGETS, our_cost, perf_cost
from other_commands import OTHER_COMMANDS, commands_for
from recording import RECORDING_ROWS, measure_recording
from rewriting import REWRITE
from scripting import SCRIPT, SCRIPT_NO_INLINE
from shell import BUILD, Command, Failure, Skip, progress

MEMORY_LIMIT_MIB = 128
IN_OTHER_FORMS = dict.fromkeys(OTHER_FORMS, 2)

# For each job and input, how many times faster than its peer perflens has to be.
SPEED_TARGETS: list[tuple[Job, dict[str, float | None]]] = [
    *((floor, dict.fromkeys(["chains", "stacks", "syscalls", "tiny", "python"]))
      for floor in [READ_FLOOR, MAP_FLOOR]),
    (LIBRARY, {"chains": 5, "stacks": 3, "syscalls": 5, "build": 2, "tiny": 2}),
    (INFO, {"chains": 2, "syscalls": 3, "build": 2, "tiny": 2, **IN_OTHER_FORMS}),
    (DUMP, {"build": 2, "tiny": 2}),
    (DUMP_JSON, {"build": 2, "tiny": 2}),
    (REPORT, {"chains": 5, "syscalls": 10, "build": 2, "tiny": 2, **IN_OTHER_FORMS}),
    (FOLD_NO_INLINE, {"chains": 8, "stacks": 3, "build": 2, "tiny": 2}),
    (FOLD, {"stacks": 5, "chains": 2, "large": 2, "build": 2, "tiny": 2}),
    (FLAME, {"chains": NEAR_FOLD}),
    # Not on "swapped": in a foreign pipe, perf takes each pid for the tid.
    (SCRIPT_NO_INLINE, {"chains": 10, "syscalls": 4, "stacks": 2, "build": 2, "tiny": 2,
                        "pipe": 2, "zstd": 2, "directory": 2}),
    (SCRIPT, {"stacks": 2}),
    (FIREFOX, {"chains": 3, "build": 2, "tiny": 2}),
    (PPROF, dict.fromkeys(["chains", "stacks", "build", "tiny"], NEAR_FOLD)),
    (JSONL, {"chains": 2, "build": 2, "tiny": 2}),
    (REWRITE, {"chains": 2, "syscalls": 2, "build": 2, "tiny": 2}),
]
ON_OTHER_PROGRAMS = [
    *((job, OTHER_PROGRAMS) for job in [LIBRARY, INFO, REPORT, SCRIPT_NO_INLINE, REWRITE]),
    # samply makes no stacks of tracepoints, and perf's JSON has no unwound ones.
    *((job, ["compiler", "python", "node"]) for job in [FOLD_NO_INLINE, FOLD, FIREFOX]),
    (JSONL, ["compiler", "node", "files"]),
]
MEMORY_JOBS = [INFO, DUMP, REPORT, FOLD, SCRIPT, JSONL, REWRITE]


@dataclass(frozen=True)
class Row:
    job: Job
    input: str
    target: float | None

    @property
    def title(self) -> str:
        return f"{self.job.name} {self.input}"


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]  # Between the input and the result.
    rows: list[Row]
    measure: Callable[["Benchmark", Row, Path], list[str]]
    reads_recordings: bool = True


class Benchmark:
    def __init__(self, folder: Path, scale: float, runs: int, checks_results: bool) -> None:
        self.inputs = Inputs(folder if scale == 1 else folder / f"times-{scale:g}", scale)
        self.shell = self.inputs.shell
        self.smoke = scale < 1
        self.runs = runs
        self.checks_results = checks_results
        self.failed = False
        self.peer_versions: set[str] = set()
        self.input_sizes: dict[str, int] = {}

    def verdict(self, met: bool) -> str:
        if self.smoke:
            return "not judged"
        return "met" if met else "MISSED"

    def speed(self, row: Row, recording: Path) -> list[str]:
        command, peer = row.job.command(recording), row.job.peer
        self.shell.run(command)  # Warms the page cache.
        if peer is None or row.target is None:
            [ours] = self.shell.median_seconds([command], self.runs)
            return [f"{ours:.4f} s", "", "", "", "", "for information"]
        self.peer_versions.add(peer.program().version)
        if self.checks_results:
            row.job.check_agreement(self.shell, peer, recording)
        return self.race(row, command, peer.name, peer.command(recording))

    def other_command(self, row: Row, _: Path) -> list[str]:
        ours, theirs = commands_for(self.inputs, row.job, row.input)
        return self.race(row, ours, "perf", theirs)

    def race(self, row: Row, command: Command, peer: str, peer_command: Command) -> list[str]:
        ours, theirs = self.shell.median_seconds([command, peer_command], self.runs)
        ratio = theirs / ours
        return [f"{ours:.4f} s", peer, f"{theirs:.4f} s", f"{ratio:.2f}x", f"{row.target}x",
                self.verdict(ratio >= (row.target or 0))]

    def memory(self, row: Row, recording: Path) -> list[str]:
        peak = self.shell.peak_rss_mib(row.job.command(recording))
        return [f"{peak:.1f} MiB", f"{MEMORY_LIMIT_MIB} MiB",
                self.verdict(peak <= MEMORY_LIMIT_MIB)]

    def page(self, row: Row, _: Path) -> list[str]:
        profile = (self.inputs.get(row.input) if row.input in RECIPES else write_many_stacks(
            self.inputs.folder / "many.folded", 1000 if self.smoke else 100_000))
        size, opening, zoom = measure_page(self.shell, profile, self.runs)
        return [f"{size:.1f} MB", f"{opening:.0f} ms", f"{zoom:.0f} ms",
                f"{LARGEST_PAGE_MB} MB, {LONGEST_OPENING_MS} ms, {LONGEST_ZOOM_MS} ms",
                self.verdict(size < LARGEST_PAGE_MB and opening <= LONGEST_OPENING_MS
                             and zoom <= LONGEST_ZOOM_MS)]

    def counter(self, row: Row, _: Path) -> list[str]:
        ours, bare = read_nanoseconds(self.shell, row.input)
        overhead = ours / bare - 1
        return [f"{ours:.0f} ns", f"{bare:.0f} ns", f"{overhead:+.1%}", f"{MOST_OVERHEAD:+.0%}",
                self.verdict(overhead <= MOST_OVERHEAD)]

    def monitor(self, row: Row, _: Path) -> list[str]:
        ours, theirs = our_cost(self.inputs, row.job), perf_cost(self.inputs)
        ratio = theirs.nanoseconds / max(ours.nanoseconds, 1)
        return [f"{ours.nanoseconds:.0f} ns", f"{theirs.nanoseconds:.0f} ns", f"{ratio:.1f}x",
                f"{row.target}x", "yes" if ours.is_whole else "NO",
                self.verdict(ours.is_whole and ratio >= (row.target or 0))]

    def recording(self, row: Row, _: Path) -> list[str]:
        result = measure_recording(self.inputs, row.job, row.input)
        return [result.ours, result.peer, result.theirs, result.ratio, result.target,
                self.verdict(result.is_met)]

    def large_memory(self, row: Row, recording: Path) -> list[str]:
        ours = self.shell.peak_rss_mib(row.job.command(recording))
        theirs = self.shell.peak_rss_mib(HOTSPOT.command(recording))
        return [f"{ours:.0f} MiB", f"{theirs:.0f} MiB", self.verdict(ours <= theirs)]

    def cells(self, table: Table, row: Row) -> list[str]:
        blanks = [""] * len(table.columns)
        try:
            if not table.reads_recordings:
                return table.measure(self, row, Path())
            recording = self.inputs.get(row.input)
            self.input_sizes[row.input] = sum(
                path.stat().st_size for path in [recording, *recording.glob("*")] if path.is_file())
            return table.measure(self, row, recording)
        except Skip as reason:
            return [*blanks, f"skipped: {reason}"]
        except Failure as failure:
            progress(f"FAILED: {failure}")
            self.failed = True
            return [*blanks, "FAILED"]

    def section(self, table: Table, rows: list[Row]) -> str:
        lines = [["Job", "Input", *table.columns, "Result"]]
        for row in rows:
            progress(f"{table.title}: {row.title}")
            lines.append([row.job.name, row.input, *self.cells(table, row)])
        return f"## {table.title}\n\n{markdown_table(lines)}\n"

    def conditions(self) -> str:
        sizes = [f"{name} {size / 1e6:.2f} MB" for name, size in self.input_sizes.items()]
        runs = "one run" if self.runs == 1 else f"median of {self.runs} runs"
        return (f"- Machine: {describe_machine()}\n"
                f"- Peers: {', '.join(sorted(self.peer_versions)) or 'none'}\n"
                f"- Inputs: {', '.join(sizes) or 'none'}\n"
                f"- Times: whole process, warm page cache, output to /dev/null, {runs}\n")


RACE_COLUMNS = ["perflens", "Peer", "Peer's time", "Ratio", "Target"]
TABLES = [
    Table("Speed", RACE_COLUMNS,
          [Row(job, name, target) for job, targets in SPEED_TARGETS
           for name, target in targets.items()], Benchmark.speed),
    Table("Other programs", RACE_COLUMNS,
          [Row(job, name, 2) for job, names in ON_OTHER_PROGRAMS for name in names],
          Benchmark.speed),
    Table("Other commands", RACE_COLUMNS, [Row(job, name, 2) for job, name in OTHER_COMMANDS],
          Benchmark.other_command, reads_recordings=False),
    Table("Memory", ["Peak RSS", "Limit"],
          [Row(job, name, None) for job in MEMORY_JOBS for name in RECIPES if name != "large"],
          Benchmark.memory),
    Table("Memory with a large binary", ["Peak RSS", HOTSPOT.name], [Row(FOLD, "large", None)],
          Benchmark.large_memory),
    Table("Recording", ["perflens", "Peer", "Peer's figure", "Ratio", "Target"],
          [Row(job, name, None) for job, name in RECORDING_ROWS], Benchmark.recording,
          reads_recordings=False),
    Table("Live", ["CPU per event", "perf record, perf script", "Ratio", "Target", "All in order"],
          [Row(job, "syscalls", target) for job, target in MONITOR_TARGETS], Benchmark.monitor,
          reads_recordings=False),
    Table("Page", ["Size", "Opening", "Slowest zoom", "Limits"],
          [Row(FLAME, name, None) for name in ["chains", "100,000 stacks"]], Benchmark.page,
          reads_recordings=False),
    Table("Counters", ["perflens", "read(2)", "Overhead", "Limit"],
          [Row(COUNTER_READ, event, None) for event in COUNTER_EVENTS], Benchmark.counter,
          reads_recordings=False),
]


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs, "
            f"{memory_gib:.0f} GiB, Linux {platform.release().partition('-')[0]}")


def markdown_table(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines)]
    heading, *body = lines
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |"
                     for line in [heading, ["-" * width for width in widths], *body])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true",
                        help="tiny inputs and one run, only to see that everything works")
    parser.add_argument("--scale", metavar="FACTOR", type=float, default=1,
                        help="make the inputs that many times larger")
    parser.add_argument("--runs", metavar="COUNT", type=int, default=5,
                        help="of each program (default: 5)")
    parser.add_argument("--only", metavar="SUBSTRING", action="append",
                        help="the rows whose 'TABLE JOB INPUT' contains it, such as 'chains', "
                             "'memory' or 'speed report syscalls'; may be repeated")
    parser.add_argument("--unchecked", action="store_true",
                        help="do not compare the results, which takes longer than the timing")
    parser.add_argument("--inputs", metavar="FOLDER", type=Path, default=BUILD / "bench-inputs",
                        help="where the recordings are kept; remove it to make new ones "
                             "(default: build/bench-inputs)")
    options = parser.parse_args()

    chosen = [(table, [row for row in table.rows
                       if any(part in f"{table.title.lower()} {row.title}"
                              for part in options.only or [""])])
              for table in TABLES]
    if not any(rows for _, rows in chosen):
        parser.error(f"no row contains any of {options.only}")

    scale, runs = (SMOKE_SCALE, 1) if options.smoke else (options.scale, options.runs)
    benchmark = Benchmark(options.inputs.resolve(), scale, runs, not options.unchecked)
    sections = [benchmark.section(table, rows) for table, rows in chosen if rows]
    print(benchmark.conditions(), *sections, sep="\n", end="")
    return 1 if benchmark.failed else 0


if __name__ == "__main__":
    sys.exit(main())
