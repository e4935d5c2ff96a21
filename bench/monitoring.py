"""What an event costs the monitor and `trace`, beside `perf record -o - | perf script`."""

import re
import resource
import tempfile
from dataclasses import dataclass
from pathlib import Path

from inputs import SYSCALL_EVENTS, Inputs
from jobs import PERFLENS, Job
from shell import BUILD, Command, Failure, require

MONITOR = Job("monitor", [BUILD / "bench/monitor_events", SYSCALL_EVENTS])
TRACE = Job("trace", [PERFLENS, "trace", "-e", SYSCALL_EVENTS])
# How many times less CPU time each event may take.
MONITOR_TARGETS = [(MONITOR, 10), (TRACE, 4)]


@dataclass(frozen=True)
class Cost:
    nanoseconds: float  # Of CPU time for each delivered event, without the workload's own.
    is_whole: bool = True  # Nothing was lost, or out of order.


def run_around_workload(inputs: Inputs, script: str, arguments: Command) -> tuple[float, str]:
    """Runs a script whose "$@" ends with the workload. Gives its CPU seconds and its output."""
    with tempfile.NamedTemporaryFile("r") as times:
        command = [*inputs.with_tracefs(), "bash", "-o", "pipefail", "-c", script, "-", *arguments,
                   require("time"), "--format=%U %S", f"--output={times.name}",
                   *inputs.syscall_workload()]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output = inputs.shell.output(command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        workload = sum(map(float, times.read().split()))
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime - workload, output


def our_cost(inputs: Inputs, job: Job) -> Cost:
    seconds, output = run_around_workload(inputs, '"$@" 2>&1 >/dev/null', job.arguments)
    counts = re.search(r"(\d+) events, (\d+) lost", output)
    if not counts:
        raise Failure(f"{job.name} gave no counts: {output}")
    is_late = re.search(r"\b[1-9]\d* (came too )?late", output)
    return Cost(1e9 * seconds / int(counts[1]), counts[2] == "0" and not is_late)


def perf_cost(inputs: Inputs) -> Cost:
    """perf's lines are counted, as it may lose events. What `wc` takes is left out."""
    with tempfile.TemporaryDirectory() as folder:
        times = Path(folder, "times")
        script = f'"$@" | perf script -i - | {require("time")} -f "%U %S" -o {times} wc -l'
        record = [require("perf"), "record", "--no-bpf-event", "-o", "-", "-e", SYSCALL_EVENTS]
        seconds, lines = run_around_workload(inputs, script, record)
        return Cost(1e9 * (seconds - sum(map(float, times.read_text().split()))) / int(lines))
