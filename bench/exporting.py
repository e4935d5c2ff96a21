"""export: the Firefox Profiler's format beside samply, and pprof beside perflens's own fold."""

import json
import re
import tempfile
from pathlib import Path

import peers
from jobs import PERFLENS, SAMPLY, Job, Peer, folded_samples
from shell import Command, Shell, require


def firefox_samples(shell: Shell, command: Command) -> int:
    threads = json.loads(shell.output(command))["threads"]
    return sum(thread["samples"]["length"] for thread in threads)


def pprof_period(shell: Shell, command: Command) -> int:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.pb.gz")
        shell.run([*command, "-o", profile])
        top = shell.output([require("go"), "tool", "pprof", "-top", "-unit=ns", profile])
    return sum(map(int, re.findall(r"of (\d+)ns total", top)))


def folded_period(shell: Shell, fold: Peer, recording: Path) -> int:
    return folded_samples(shell, fold.command(recording))


OWN_FOLD = Peer("perflens fold", lambda: peers.with_own_version(PERFLENS), "fold", folded_period)

FIREFOX = Job("export firefox", [PERFLENS, "export", "--format", "firefox"], SAMPLY,
              firefox_samples)
PPROF = Job("export pprof", [PERFLENS, "export", "--format", "pprof"], OWN_FOLD, pprof_period)
JSONL = Job("export jsonl", [PERFLENS, "export", "--format", "jsonl"])

# At most 1.5 times fold's time, as a ratio of speeds.
NEAR_FOLD = 0.67
