"""export: the Firefox Profiler's format beside samply, rows beside perf, and pprof beside fold."""

import json
import re
import tempfile
from pathlib import Path

import peers
from jobs import PERFLENS, SAMPLY, Job, Peer, folded_samples, lines_with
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


def converted_samples(shell: Shell, perf: Peer, recording: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "samples.json")
        shell.run([perf.program().path, "data", "convert", "--to-json", text, "-i", recording])
        return text.read_bytes().count(b'"timestamp":')


PERF_TO_JSON = Peer("perf data convert", peers.perf, "data convert --force --to-json /dev/null -i",
                    converted_samples)
OWN_FOLD = Peer("perflens fold", lambda: peers.with_own_version(PERFLENS), "fold", folded_period)

FIREFOX = Job("export firefox", [PERFLENS, "export", "--format", "firefox"], SAMPLY,
              firefox_samples)
PPROF = Job("export pprof", [PERFLENS, "export", "--format", "pprof"], OWN_FOLD, pprof_period)
JSONL = Job("export jsonl", [PERFLENS, "export", "--format", "jsonl"], PERF_TO_JSON,
            lines_with("{"))

# At most 1.5 times fold's time, as a ratio of speeds.
NEAR_FOLD = 0.67
