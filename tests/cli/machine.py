"""What this machine has and allows. A skip never rests on perflens, whose faults it would hide."""

import ctypes
import functools
import os
import shutil
import struct
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import PERFLENS, run, succeeds

TRACEFS = Path("/sys/kernel/tracing")
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
# A prefix for commands. The mount is gone when they are.
WITH_TRACEFS = ["unshare", "-m", "sh", "-c",
                f'test -d {TRACEFS}/events || mount -t tracefs nodev {TRACEFS} && exec "$@"', "-"]


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


@functools.cache
def may_count(*, kernel):
    """Asks the kernel for a cpu-clock on this process."""
    number = run("cc", "-E", "-P", "-imacros", "sys/syscall.h", "-",
                 input="SYS_perf_event_open").stdout
    exclude_kernel = 1 << 5
    attr = struct.pack("II32xQ16x", 1, 64, 0 if kernel else exclude_kernel)
    descriptor = ctypes.CDLL(None).syscall(int(number), attr, 0, -1, -1, ctypes.c_long(0))
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def need_events(kernel=False):
    if not may_count(kernel=kernel):
        pytest.skip(f"perf events are not allowed{' in the kernel' * kernel}")


def need_breakpoints():
    need_events()
    if not Path("/sys/bus/event_source/devices/breakpoint").exists():
        pytest.skip("the kernel has no breakpoints")


def need_tracefs(entry="events/syscalls"):
    """Returns the prefix for commands that use it."""
    need_events(kernel=True)
    if not succeeds(*WITH_TRACEFS, "test", "-e", TRACEFS / entry):
        pytest.skip(f"tracefs cannot be mounted, or has no {entry}")
    return WITH_TRACEFS


@contextmanager
def public_perflens():
    """A copy that any user may run, wherever the build is."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield shutil.copy(PERFLENS, folder)
