"""script, beside perf script."""

import tempfile
from pathlib import Path

import peers
from jobs import PERFLENS, Job, Peer
from shell import Command, Shell

# The whole text differs wherever perf is wrong: see docs/script.md. The tests compare the rest.
COMPARED = ["-G", "-F", "pid,tid,time,period,event,ip", "--ns"]


def digest_of_samples(shell: Shell, command: Command) -> str:
    with tempfile.NamedTemporaryFile() as text:
        shell.run([*command, *COMPARED], stdout=text.fileno())
        # Samples of one nanosecond may come in either order.
        return shell.output(["sh", "-c", 'sort "$0" | sha256sum', text.name])


def perf_digest(shell: Shell, perf: Peer, recording: Path) -> str:
    return digest_of_samples(shell, perf.command(recording))


def script_job(*flags: str) -> Job:
    name = " ".join(["script", *flags])
    return Job(name, [PERFLENS, "script", *flags],
               Peer("perf script", peers.perf, f"{name} -i", perf_digest), digest_of_samples)


SCRIPT = script_job()
SCRIPT_NO_INLINE = script_job("--no-inline")
