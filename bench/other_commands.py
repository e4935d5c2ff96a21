"""Commands whose results cannot be compared with perf's line by line. Only their times are."""

from collections.abc import Callable

import peers
from inputs import Inputs
from jobs import PERFLENS, Job
from shell import Command

# perflens and perf take the same words.
WORDS: dict[tuple[str, str], Callable[[Inputs], Command]] = {
    ("diff", "chains, directory"): lambda inputs: [inputs.get("chains"), inputs.get("directory")],
    ("diff", "build, tiny"): lambda inputs: [inputs.get("build"), inputs.get("tiny")],
    ("stat", "true"): lambda _: ["-e", "task-clock", "true"],
    ("list", ""): lambda _: [],
}
OTHER_COMMANDS = [(Job(name, []), subject) for name, subject in WORDS]


def commands_for(inputs: Inputs, job: Job, subject: str) -> list[Command]:
    """Ours, and perf's."""
    inputs.perf_record()  # Skips the row where events may not be opened.
    # `perf list` would mount tracefs for the whole machine, and leave it there.
    prefix = inputs.with_tracefs() if job.name == "list" else []
    return [[*prefix, program, job.name, *WORDS[job.name, subject](inputs)]
            for program in (PERFLENS, peers.perf().path)]
