"""Fixtures for the command's tests. PERFLENS_BUILD names the build folder."""

import os
import signal

import pytest

from machine import NOBODY, PARANOID, need, need_events, need_tracefs, public_perflens
from support import CORPUS, CORPUS_FIGURES, FIXTURES, compile_program, succeeds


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
    if not CORPUS_FIGURES:
        pytest.skip("there is no corpus; PERFLENS_CORPUS names its folder")
    return CORPUS


@pytest.fixture(scope="session")
def needs_events():
    need_events()


@pytest.fixture(scope="session")
def needs_perf(needs_events):
    need("perf")
    # Ubuntu's is a script, which fails without the running kernel's package.
    if not succeeds("perf", "--version"):
        pytest.skip("perf does not run")


@pytest.fixture(scope="session")
def tracefs():
    """The prefix for commands that use tracepoints."""
    return need_tracefs()


@pytest.fixture
def nobody(needs_events):
    """The options that run perflens as an ordinary user."""
    if PARANOID.read_text() != "2\n":
        pytest.skip("perf_event_paranoid is not 2")
    with public_perflens() as program:
        yield {"program": program, **(NOBODY if os.geteuid() == 0 else {})}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "perf.data"


@pytest.fixture
def write(tmp_path):
    def write(content, name="perf.data"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name
    return write


@pytest.fixture
def symfs(tmp_path):
    """With a place for perf maps."""
    (tmp_path / "tmp").mkdir()
    return tmp_path


@pytest.fixture
def nap(needs_events, tmp_path):
    return compile_program(FIXTURES / "views/nap.c", tmp_path / "sleeper", "-O1", "-D_GNU_SOURCE")
