"""Running programs, and the two ways in which a row can end without a figure."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"


class Skip(Exception):
    """This machine lacks a peer or a permission."""


class Failure(Exception):
    """A program failed, or the two sides disagree."""


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def require(program: str) -> str:
    path = shutil.which(program)
    if not path:
        raise Skip(f"{program} is not installed")
    return path


class Shell:
    """Runs programs in the caller's environment."""

    environment: dict[str, str] | None = None

    def run(self, command: Command, stdout: int = subprocess.DEVNULL,
            cwd: Path | None = None) -> str:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=stdout,
                                stderr=subprocess.PIPE, cwd=cwd, env=self.environment,
                                encoding="utf-8", errors="replace")
        if result.returncode != 0:
            raise Failure(f"`{shlex.join(map(str, command))}` ended with status "
                          f"{result.returncode}\n{result.stderr.strip()}")
        return result.stdout

    def output(self, command: Command) -> str:
        return self.run(command, stdout=subprocess.PIPE)

    def skip_unless_runs(self, command: Command, reason: str) -> None:
        try:
            self.run(command)
        except Failure as failure:
            raise Skip(reason) from failure

    def seconds(self, command: Command) -> float:
        start = time.perf_counter()
        self.run(command)
        return time.perf_counter() - start

    def median_seconds(self, commands: Sequence[Command], runs: int) -> list[float]:
        """The commands take turns, so that a change in the machine's load hits them alike."""
        rounds = [[self.seconds(command) for command in commands] for _ in range(runs)]
        return [statistics.median(times) for times in zip(*rounds)]

    def peak_rss_mib(self, command: Command) -> float:
        # Through GNU time: the peak of a direct child would start from this interpreter's own.
        with tempfile.NamedTemporaryFile("r") as kib:
            self.run([require("time"), "--format=%M", f"--output={kib.name}", *command])
            return int(kib.read()) / 1024


class PrivateShell(Shell):
    """Keeps programs away from the user's build-id cache, perf settings and symbol servers."""

    def __init__(self, home: Path) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.environment = {"HOME": str(home), "PATH": os.environ["PATH"], "LC_ALL": "C"}
