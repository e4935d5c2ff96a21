"""Running `perflens stat` as root, as an ordinary user, and with a private mount of tracefs."""

import json
import os
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import BUILD, PERFLENS, run

SUBJECT = BUILD / "tests/fixtures/live/subject"
TRACEFS = Path("/sys/kernel/tracing")
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
# A prefix for commands. The mount is gone when they are.
WITH_TRACEFS = ["unshare", "-m", "sh", "-c",
                f'test -d {TRACEFS}/events || mount -t tracefs nodev {TRACEFS} && exec "$@"', "-"]


def tracefs_or_skip():
    if os.geteuid() != 0 or run(*WITH_TRACEFS, "true", status=None).returncode != 0:
        pytest.skip("tracefs cannot be mounted")
    return WITH_TRACEFS


def counts_of(output):
    """The count of each event in the last line of JSON, or its status if it has none."""
    events = json.loads(output.splitlines()[-1])["events"]
    return {event["name"]: event.get("count", event["status"]) for event in events}


def stat(*arguments, prefix=(), program=PERFLENS, **options):
    return run(*prefix, program, "stat", "--json", *arguments, **options)


def counts(*arguments, **options):
    return counts_of(stat(*arguments, **options).stdout)


@contextmanager
def public_perflens():
    """A copy that any user may run, wherever the build is."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield shutil.copy(PERFLENS, folder)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
