"""Commands whose results cannot be compared with perf's line by line. Only their times are."""

from collections.abc import Callable

from inputs import Inputs
from jobs import Job
from shell import Command

# perflens and perf take the same words.
WORDS: dict[tuple[str, str], Callable[[Inputs], Command]] = {
    ("diff", "chains, directory"): lambda inputs: [inputs.get("chains"), inputs.get("directory")],
    ("diff", "build, tiny"): lambda inputs: [inputs.get("build"), inputs.get("tiny")],
    ("stat", "true"): lambda _: ["-e", "task-clock", "true"],
    ("list", ""): lambda _: [],
}
OTHER_COMMANDS = [(Job(name, []), subject) for name, subject in WORDS]


def words_for(inputs: Inputs, job: Job, subject: str) -> Command:
    inputs.perf_record()  # Skips the row where events may not be opened.
    return [job.name, *WORDS[job.name, subject](inputs)]
