"""Standard streams that are slow or non-blocking, and the copy of a file that is piped in."""

import fcntl
import os
import socket
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from faults import EMBEDDED
from support import PERFLENS, perflens, wait_until


@pytest.fixture(params=["pipe", "socket"])
def ends(request):
    """To read and to write."""
    pair = os.pipe() if request.param == "pipe" else [end.detach() for end in socket.socketpair()]
    with open(pair[0], "rb", 0) as reader, open(pair[1], "wb", 0) as writer:
        yield reader, writer


def is_asleep(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2][0] == "S"


def is_empty(pipe):
    return not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))


def as_pipe():
    return perflens("rewrite", "-o", "-", EMBEDDED, text=False).stdout


@pytest.mark.parametrize("blocks", [True, False], ids=["blocking", "non-blocking"])
@pytest.mark.parametrize("command, make", [
    ("fold", lambda: b"# a comment\nmain;work 3\n"),
    ("fold", lambda: b"main;work 3\n" * 6000),
    ("fold", lambda: b"warning 1: slow\n" + as_pipe()),
    ("fold", EMBEDDED.read_bytes),
    ("script", as_pipe),
], ids=["folded", "long-folded", "text-before-a-pipe", "file", "pipe"])
def test_a_slow_writer_gives_what_a_file_does(tmp_path, ends, blocks, command, make):
    reader, writer = ends
    content = make()
    (tmp_path / "input").write_bytes(content)
    usual = perflens(command, tmp_path / "input", text=False, status=None)
    os.set_blocking(reader.fileno(), blocks)
    with subprocess.Popen([PERFLENS, command, "-"], stdin=reader,
                          stdout=subprocess.PIPE) as process:
        with writer:
            for piece in content[:2], content[2:9], content[9:-1], content[-1:]:
                if process.poll() is None:
                    writer.write(piece)
                wait_until(lambda: process.poll() is not None
                           or is_empty(reader) and is_asleep(process))
        assert process.stdout.read() == usual.stdout != b""
    assert process.returncode == usual.returncode
    assert os.get_blocking(reader.fileno()) == blocks


@pytest.mark.parametrize("stream, arguments", [
    ("stdout", ["--help"]),
    ("stdout", ["dump", EMBEDDED]),
    ("stdout", ["export", "--format", "pprof", "-o", "-", EMBEDDED]),
    ("stdout", ["rewrite", "-o", "-", EMBEDDED]),
    ("stderr", ["info", "/dev/null"]),
], ids=["help", "text", "gzip", "recording", "message"])
def test_a_full_non_blocking_output_is_waited_for(ends, stream, arguments):
    reader, writer = ends
    usual = perflens(*arguments, text=False, status=None)
    os.set_blocking(writer.fileno(), False)
    filled = 0
    with suppress(BlockingIOError):
        while True:
            filled += os.write(writer.fileno(), bytes(4096))
    with subprocess.Popen([PERFLENS, *arguments], **{stream: writer}) as process:
        writer.close()
        wait_until(lambda: process.poll() is not None or is_asleep(process))
        assert reader.readall()[filled:] == getattr(usual, stream) != b""
    assert process.returncode == usual.returncode


@pytest.mark.parametrize("arguments", [["fold", "-"], ["flame", "-o", "-", "--", "true"]],
                         ids=" ".join)
def test_a_missing_tmpdir_is_named(tmp_path, arguments):
    result = perflens(*arguments, input=EMBEDDED.read_bytes(), text=False, status=1,
                      env={**os.environ, "TMPDIR": str(tmp_path / "gone")})
    assert f"temporary file in {tmp_path}/gone: No such file" in result.stderr.decode()


def test_a_piped_file_is_copied_to_tmpdir_without_a_name(tmp_path):
    def has_copy():
        with suppress(FileNotFoundError):
            links = map(os.readlink, Path(f"/proc/{process.pid}/fd").iterdir())
            return any(link.startswith(str(tmp_path)) and "(deleted)" in link for link in links)

    with subprocess.Popen([PERFLENS, "fold", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        process.stdin.write(EMBEDDED.read_bytes())
        process.stdin.flush()
        wait_until(has_copy)
        assert process.communicate()[0].decode() == perflens("fold", EMBEDDED).stdout
