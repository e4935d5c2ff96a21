"""What reading a counter costs beside the bare system call."""

from jobs import PERFLENS, Job
from shell import BUILD, Shell

COUNTER_READ = Job("counter read", [BUILD / "bench/counter_read"])
COUNTER_EVENTS = ["page-faults", "task-clock"]
MOST_OVERHEAD = 0.10


def read_nanoseconds(shell: Shell, event: str) -> tuple[float, float]:
    """Of one pfl_counters_read(), and of one read(2)."""
    shell.skip_unless_runs([PERFLENS, "stat", "-e", event, "true"], "counting is not allowed")
    ours, bare = shell.output([*COUNTER_READ.arguments, event]).split()
    return float(ours), float(bare)
