"""Running perflens, perf, compilers and other programs from tests."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERFLENS_BUILD", ROOT / "build")).resolve()
PERFLENS = BUILD / "perflens"
FIXTURES = ROOT / "tests/fixtures"
PHASES, SEEKER, SUBJECT = (BUILD / "tests/fixtures/live" / name
                           for name in ["phases", "seeker", "subject"])
CORPUS = Path(os.environ.get("PERFLENS_CORPUS", os.devnull))
CORPUS_FIGURES = (json.loads((CORPUS / "expected.json").read_text())
                  if "PERFLENS_CORPUS" in os.environ else {})


def run(*command, status=0, **options):
    """Checks the exit status, unless `status` is None. Output must be UTF-8, unless text=False."""
    options = {"text": True, "timeout": 120, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               **options}
    result = subprocess.run([str(word) for word in command], **options)
    assert status in (None, result.returncode), f"status {result.returncode}: {result.stderr}"
    return result


def succeeds(*command, **options):
    return run(*command, status=None, **options).returncode == 0


@contextmanager
def started(*command, **options):
    """With pipes, and in a process group of its own, which is killed at the end."""
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def ready(*command, **options):
    """Started, from its word "ready" on."""
    with started(*command, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def perflens(*arguments, **options):
    return run(PERFLENS, *arguments, **options)


def perflens_json(*arguments, **options):
    return json.loads(perflens(*arguments, "--json", **options).stdout)


def dump(*arguments, **options):
    lines = perflens("dump", "--json", *arguments, **options).stdout.split("\n")
    return [json.loads(line) for line in lines[:-1]]


def parse_folded(text):
    """Each stack, as a tuple that begins with the thread's name, and its weight."""
    lines = [line.rpartition(" ") for line in text.split("\n")[:-1]]
    stacks = {tuple(stack.split(";")): int(weight) for stack, _, weight in lines}
    assert len(stacks) == len(lines), "a stack appears twice"
    return stacks


def fold(*arguments, **options):
    return parse_folded(perflens("fold", "--weight", "samples", *arguments, **options).stdout)


def compile_program(source, output, *flags, compiler="cc"):
    run(compiler, source, "-o", output, *flags)
    return output
