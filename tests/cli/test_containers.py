"""Binaries that are not at their recorded path: in a mount namespace, deleted or replaced."""

import contextlib
import os
import re
import shutil
from pathlib import Path

import pytest

from perf_tool import perf_record
from support import (FIXTURES, PERFLENS, compile_program, parse_folded, perflens, run, started,
                     succeeds, wait_until)

pytestmark = pytest.mark.usefixtures("needs_perf")

# Where the build ids are: nowhere, in the header, or in each mapping.
ID_FLAGS = ["--no-buildid", "--no-buildid-cache", "--buildid-mmap"]


@pytest.fixture
def programs(tmp_path):
    return [compile_program(FIXTURES / "binary/spin.c", tmp_path / name, f"-DNAME={name}_work",
                            "-Wl,--build-id") for name in ["inside", "outside"]]


@pytest.fixture
def contained(programs):
    """A command that runs the inside program at the path of the outside one."""
    if not succeeds("unshare", "-rm", "mount", "--bind", *programs):
        pytest.skip("mount namespaces are not allowed")
    return ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" "$1" && exec "$1" "$2"', *programs]


@contextlib.contextmanager
def running(*command, program):
    with started(*command) as process:
        wait_until(lambda: os.path.samefile(f"/proc/{process.pid}/exe", program))
        yield process.pid


def record(folder, *arguments):
    return perf_record(folder / "perf.data", "-e", "cpu-clock:u", *arguments)


def work_names(*arguments):
    result = perflens("fold", *arguments)
    return {stack[-1] for stack in parse_folded(result.stdout) if stack[-1].endswith("_work")}


@pytest.mark.parametrize("ids", ID_FLAGS)
def test_a_living_container_gives_its_own_names(programs, contained, tmp_path, ids):
    if ids == "--buildid-mmap" and os.geteuid() != 0:
        pytest.skip("perf cannot enter the container, and records the outside file's id")
    with running(*contained, "60000", program=programs[0]) as pid:
        recording = record(tmp_path, ids, "-p", pid, "sleep", "0.1")
        assert work_names(recording) == {"inside_work"}


@pytest.mark.parametrize("ids", [*ID_FLAGS, "--buildid-all", "--clockid=monotonic"])
def test_an_ended_container_never_gives_the_outside_names(programs, contained, tmp_path, ids):
    assert "outside_work" not in work_names(record(tmp_path, ids, *contained, "50"))


@pytest.mark.parametrize("ids", ID_FLAGS[:2])
@pytest.mark.parametrize("step, names", [("true", {"outside_work"}),
                                         ("chmod +x merged/outside", {"outside_work"}),
                                         ("mount --bind inside merged/outside", set())],
                         ids=["lower-layer", "copied-up", "another-file"])
def test_inodes_count_on_overlayfs_too(programs, tmp_path, ids, step, names):
    for name in ["lower", "upper", "work", "merged"]:
        (tmp_path / name).mkdir()
    shutil.copy(programs[1], tmp_path / "lower")
    mount = "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged"
    if os.geteuid() or not succeeds("unshare", "-m", *mount.split(), cwd=tmp_path):
        pytest.skip("overlayfs cannot be mounted")
    script = f"""{mount} &&
        perf record --no-bpf-event -e cpu-clock:u {ids} -o perf.data \\
            unshare -m sh -c '{step} && exec merged/outside 50' && "$0" fold"""
    folded = run("unshare", "-m", "sh", "-c", script, PERFLENS, cwd=tmp_path).stdout
    assert set(re.findall(r"\w+_work", folded)) == names


def test_an_ended_container_is_named_below_symfs(programs, contained, tmp_path):
    recording = record(tmp_path, "--buildid-mmap", *contained, "50")
    place = tmp_path / "root" / programs[1].relative_to("/")
    place.parent.mkdir(parents=True)
    shutil.copy(programs[0], place)
    assert work_names(recording, "--symfs", tmp_path / "root") == {"inside_work"}


@pytest.mark.parametrize("ids", ID_FLAGS[:2])
def test_a_replaced_binary_is_named_while_it_runs(programs, tmp_path, ids):
    inside, outside = programs
    with running(inside, "60000", program=inside) as pid:
        os.replace(outside, inside)
        recording = record(tmp_path, ids, "-p", pid, "sleep", "0.1")
        assert work_names(recording) == {"inside_work"}
    assert work_names(recording) == set()


def test_a_copy_that_is_moved_in_afterwards_is_still_the_same_build(programs, tmp_path):
    copy = shutil.copy(programs[0], tmp_path / "copy")
    recording = record(tmp_path, "--no-buildid-cache", programs[0], "50")
    os.replace(copy, programs[0])
    assert work_names(recording) == {"inside_work"}


def test_a_deleted_library_is_named_while_it_is_mapped(tmp_path):
    if not any(os.path.exists(link) for link in Path("/proc/self/map_files").iterdir()):
        pytest.skip("map_files needs privileges")
    library = compile_program(FIXTURES / "binary/spin.c", tmp_path / "libspin.so", "-shared",
                              "-fPIC", "-DNAME=library_work")
    program = compile_program(library, tmp_path / "program")
    with running(program, "60000", program=program) as pid:
        wait_until(lambda: "libspin" in Path(f"/proc/{pid}/maps").read_text())
        library.unlink()
        assert work_names(record(tmp_path, "-p", pid, "sleep", "0.1")) == {"library_work"}
