"""record, beside perf record and samply record. Each side records the same workload afresh.

CPU time is that of the tool's own process. It leaves out the workload, and so the kernel's work of
taking the samples.
"""

import functools
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import peers
from inputs import RECIPES, Inputs
from jobs import PERFLENS, SAMPLY, Job
from shell import Command, Failure, Shell, Skip

START_UP_RUNS = 5


@dataclass(frozen=True)
class Result:
    ours: str
    peer: str
    theirs: str
    ratio: str
    target: str
    is_met: bool


@dataclass(frozen=True)
class Made:
    """What it took to make one recording, and what is in it."""
    cpu_seconds: float
    size: int
    lost: int
    whole_share: float
    fold_seconds: float  # By perflens, or for perf's recording by samply; 0 without stacks.


def own_cpu_seconds(shell: Shell, command: Command) -> float:
    with tempfile.TemporaryFile("w+", errors="replace") as errors, subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors,
            env=shell.environment) as process:
        # Until it is reaped, a process keeps its CPU clock, which has this id on Linux.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.clock_gettime(~process.pid << 3 | 2)
        if process.wait() != 0:
            errors.seek(0)
            raise Failure(f"`{shlex.join(map(str, command))}` failed\n{errors.read().strip()}")
    return seconds


def whole_share(shell: Shell, recording: Path) -> float:
    lines = shell.output([PERFLENS, "fold", "--weight", "samples", "--no-inline", recording])
    stacks = [line.rpartition(" ") for line in lines.splitlines()]
    whole = sum(int(count) for stack, _, count in stacks if ";[truncated]" not in stack)
    return whole / sum(int(count) for _, _, count in stacks)


@functools.cache
def made(inputs: Inputs, workload: str, by_perf: bool) -> Made:
    shell, perf_record = inputs.shell, inputs.perf_record()
    with tempfile.TemporaryDirectory(dir=inputs.folder) as folder:
        path = Path(folder, "perf.data")
        record = perf_record if by_perf else [PERFLENS, "record"]
        seconds = own_cpu_seconds(shell, RECIPES[workload](inputs, [*record, "-o", path]))
        lost = json.loads(shell.output([PERFLENS, "info", "--json", path]))["lost"]
        if workload != "stacks":
            return Made(seconds, path.stat().st_size, lost, 1, 0)
        fold = SAMPLY.command(path) if by_perf else [PERFLENS, "fold", path]
        return Made(seconds, path.stat().st_size, lost, whole_share(shell, path),
                    own_cpu_seconds(shell, fold))


def in_seconds(ours: float, peer: str, theirs: float, target: float) -> Result:
    return Result(f"{ours:.4f} s", peer, f"{theirs:.4f} s", f"{theirs / ours:.2f}x", f"{target}x",
                  theirs / ours >= target)


def start_up(inputs: Inputs, program: str) -> Result:
    with tempfile.TemporaryDirectory(dir=inputs.folder) as folder:
        rest: Command = ["-o", Path(folder, "perf.data"), "--", program]
        ours, theirs = inputs.shell.median_seconds(
            [[PERFLENS, "record", *rest], [*inputs.perf_record(), *rest]], START_UP_RUNS)
    return in_seconds(ours, "perf record", theirs, 4)


def cpu(inputs: Inputs, workload: str) -> Result:
    return in_seconds(made(inputs, workload, False).cpu_seconds, "perf record",
                      made(inputs, workload, True).cpu_seconds, 1)


def losses(inputs: Inputs, workload: str) -> Result:
    ours, theirs = made(inputs, workload, False).lost, made(inputs, workload, True).lost
    most = 0 if workload == "stacks" else theirs
    return Result(str(ours), "perf record", str(theirs), "", f"at most {most}", ours <= most)


def size(inputs: Inputs, workload: str) -> Result:
    ours, theirs = made(inputs, workload, False).size, made(inputs, workload, True).size
    return Result(f"{ours / 1e6:.1f} MB", "perf record", f"{theirs / 1e6:.1f} MB",
                  f"{theirs / ours:.1f}x", "30x", theirs / ours >= 30)


def whole_stacks(inputs: Inputs, workload: str) -> Result:
    ours, theirs = (made(inputs, workload, by_perf).whole_share for by_perf in (False, True))
    return Result(f"{ours:.2%}", "perf record", f"{theirs:.2%}", "", "no lower", ours >= theirs)


def to_folded(inputs: Inputs, workload: str) -> Result:
    ours, perf = made(inputs, workload, False), made(inputs, workload, True)
    costs = {"perf record, samply import": perf.cpu_seconds + perf.fold_seconds}
    samply = [peers.samply().path, "record", "--save-only", "--rate=4000", "-o", os.devnull]
    try:
        inputs.shell.skip_unless_runs([*samply, "true"], "samply may not record")
        program = RECIPES[workload](inputs, [])[-len(inputs.workload(0)):]
        costs["samply record"] = own_cpu_seconds(inputs.shell, [*samply, *program])
    except Skip as reason:
        costs = {f"{peer} ({reason})": cost for peer, cost in costs.items()}
    peer = min(costs, key=costs.__getitem__)
    return in_seconds(ours.cpu_seconds + ours.fold_seconds, peer, costs[peer], 2)


# For each job: how it is measured, and on which workloads.
MEASURES: dict[str, tuple[Callable[[Inputs, str], Result], list[str]]] = {
    "record, wall time": (start_up, ["true"]),
    "record, CPU time": (cpu, ["syscalls"]),
    "record, records lost": (losses, ["syscalls", "stacks"]),
    "record, file size": (size, ["stacks"]),
    "record, whole stacks": (whole_stacks, ["stacks"]),
    "record and fold, CPU time": (to_folded, ["stacks"]),
}
RECORDING_ROWS = [(Job(name, []), workload) for name, (_, workloads) in MEASURES.items()
                  for workload in workloads]


def measure_recording(inputs: Inputs, job: Job, workload: str) -> Result:
    return MEASURES[job.name][0](inputs, workload)
