"""Fixtures for the command's tests. PERFLENS_BUILD names the build folder."""

import os
import signal

import pytest

from support import CORPUS, can_record


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """Keeps every program away from the user's build-id cache, settings and symbol servers."""
    os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))
    for name in ["PERF_BUILDID_DIR", "DEBUGINFOD_URLS", "NO_COLOR"]:
        os.environ.pop(name, None)
    # A sanitizer's finding must not pass for one of the command's own statuses.
    os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"


@pytest.fixture(autouse=True, scope="session")
def usual_signals():
    """A background job and nohup ignore these, and programs would inherit that."""
    for number in [signal.SIGINT, signal.SIGQUIT, signal.SIGHUP]:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def corpus():
    if not (CORPUS / "expected.json").exists():
        pytest.skip("there is no corpus; PERFLENS_CORPUS names its folder")
    return CORPUS


@pytest.fixture(scope="session")
def needs_perf(private_home):
    if not can_record():
        pytest.skip("perf is not installed, or may not record")
