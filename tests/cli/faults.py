"""Running a program once for each of its calls that can fail, through tests/faults/injector.c."""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, FIXTURES, ROOT, run

DEMO = ["--symfs", ROOT / "examples/demo/root", ROOT / "examples/demo/saved.data"]
ARM = ["--symfs", FIXTURES / "aarch64/root", FIXTURES / "aarch64/dwarf.data"]
EMBEDDED = FIXTURES / "embedded/version-1.data"

# `make test-faults` tells calls apart by their whole stacks.
DEPTH = os.environ.get("FAULT_DEPTH", "4")
CAUSES = re.compile("memory|no room|Input/output error|Too many open|No space left|descriptor")


@dataclass
class Outcome:
    status: int
    result: object
    stderr: str
    files: list
    calls: list


def everything(folder, stdout):
    return stdout, {str(path.relative_to(folder)): path.read_bytes()
                    for path in folder.rglob("*") if path.is_file()}


class Scenario:
    """Runs in an empty folder. `result` reduces that and standard output to what must not vary."""

    def __init__(self, *arguments, program="perflens", result=everything, prefix=(), **options):
        self.program = BUILD / f"tests/faults/faulty_{program}"
        self.command = [*prefix, self.program, *arguments]
        self.result, self.options = result, options

    def run(self, **plan):
        with tempfile.TemporaryDirectory() as top:
            folder, log = Path(top, "work"), Path(top, "log")
            folder.mkdir()
            plan = {f"FAULT_{name.upper()}": str(value)
                    for name, value in {"log": log, "depth": DEPTH, **plan}.items()}
            ended = self.start(folder, env={**os.environ, **plan})
            return Outcome(ended.returncode,
                           self.result(folder, ended.stdout) if ended.returncode == 0 else None,
                           ended.stderr.decode(errors="replace"), sorted(os.listdir(folder)),
                           [line.split() for line in log.read_text().splitlines()])

    def start(self, folder, **options):
        return run(*self.command, cwd=folder, status=None, text=False, **options, **self.options)

    def describe(self, outcome):
        _, function, *addresses = outcome.calls[0]
        callers = run("addr2line", "-fie", self.program, *addresses[2:8]).stdout.splitlines()[::2]
        return (f"{function} in {' < '.join(callers[:8])}: status {outcome.status}, "
                f"files {outcome.files}: {outcome.stderr[:1500]!r}")

    def each(self, sites, is_acceptable, **plan):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = pool.map(lambda site: self.run(site=site, **plan), sites)
            # With threads, a run may not come to the site.
            wrong = [self.describe(outcome) for outcome in outcomes
                     if outcome.calls and not is_acceptable(outcome)]
        assert not wrong, "\n".join([f"{len(wrong)} of {len(sites)} went wrong", *wrong])

    def undisturbed(self):
        usual = self.run()
        assert usual.status == 0 and usual.calls, usual.stderr
        assert usual.result not in (None, (b"", {}))
        return usual

    def fail_each_call(self, may_leave=(), tried=None):
        """The result is the usual one, or the cause is named. A failure leaves no file.
        Scenarios with much in common may share a set of the sites that are `tried`."""
        usual = self.undisturbed()
        sites = {site for site, *_ in usual.calls}
        if tried is not None:
            sites -= tried
            tried |= sites

        def is_acceptable(outcome):
            if outcome.status == 0 and outcome.result == usual.result:
                return True
            has_failed_cleanly = outcome.status in (1, 126) and set(outcome.files) <= {*may_leave}
            return CAUSES.search(outcome.stderr) and (outcome.status == 0 or has_failed_cleanly)
        self.each(sorted(sites), is_acceptable)
        return usual
