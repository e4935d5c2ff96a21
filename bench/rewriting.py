"""rewrite, beside perf inject. They agree if perf finds the same totals in both outputs."""

import os
import tempfile
from pathlib import Path

import peers
from jobs import PERFLENS, Job, Peer, Totals, perf_totals
from shell import Command, Shell


def totals_of_output(shell: Shell, command: Command) -> Totals:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "perf.data")
        shell.run([output if word == os.devnull else word for word in command])
        return perf_totals(shell, PERF_INJECT, output)


def injected_totals(shell: Shell, perf: Peer, recording: Path) -> Totals:
    return totals_of_output(shell, perf.command(recording))


PERF_INJECT = Peer("perf inject", peers.perf, f"inject -o {os.devnull} -i", injected_totals)
REWRITE = Job("rewrite", [PERFLENS, "rewrite", "-o", os.devnull], PERF_INJECT, totals_of_output)
