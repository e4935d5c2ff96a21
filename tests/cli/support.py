"""Running perflens, perf and compilers from tests."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERFLENS_BUILD", ROOT / "build")).resolve()
PERFLENS = BUILD / "perflens"
CORPUS = Path(os.environ.get("PERFLENS_CORPUS", ROOT.parent / "shared/corpus"))
FIXTURES = ROOT / "tests/fixtures"


def run(*command, status=0, **options):
    """Checks the exit status, unless `status` is None. Output must be UTF-8, unless text=False."""
    options = {"text": True, "timeout": 120, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               **options}
    result = subprocess.run([str(word) for word in command], **options)
    assert status in (None, result.returncode), f"status {result.returncode}: {result.stderr}"
    return result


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


def perf_record_command():
    paranoia = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    may_see_kernel = os.geteuid() == 0 or paranoia < 2
    return ["perf", "record", "--no-bpf-event", *([] if may_see_kernel else ["--user-callchains"])]


@functools.cache
def can_record():
    return bool(shutil.which("perf")) and run(
        *perf_record_command(), "-e", "cpu-clock:u", "-o", os.devnull, "true",
        status=None).returncode == 0


def perf_record(output, *arguments, **options):
    run(*perf_record_command(), "-o", output, *arguments, **options)
    return output


def compile_program(source, output, *flags, compiler="cc"):
    run(compiler, source, "-o", output, *flags)
    return output
