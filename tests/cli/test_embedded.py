"""rewrite --embed-symbols: what it drops, what it keeps, and who can read the result."""

import gzip
import json
import os
import platform
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import made
from jit_logs import CODE, MAP, jitdump, load, move, write_recording
from machine import need
from made import PID
from perf_data import as_if_killed, features_of
from perf_tool import perf_record
from support import (FIXTURES, compile_program, dump, fold, parse_folded, perflens, perflens_json,
                     run, succeeds)

SECRET = b"the-secret-on-the-stack"
COMMANDS = [["fold"], ["fold", "--no-inline"], ["report", "--children"],
            ["report", "--sort", "srcline"], ["script"], ["script", "-F", "+srcline"],
            ["export", "--format", "jsonl"], ["export", "--format", "firefox"]]


def answer(*arguments):
    result = perflens(*arguments, text=False)
    is_packed = result.stdout.startswith(b"\x1f\x8b")
    return gzip.decompress(result.stdout) if is_packed else result.stdout, result.stderr


def embed(recording, *options, name="embedded.data"):
    output = recording.with_name(name)
    perflens("rewrite", "--embed-symbols", "-o", output, *options, recording)
    return output


@pytest.fixture
def nowhere(tmp_path):
    """The options of a machine that has no binaries."""
    (tmp_path / "nowhere").mkdir()
    return ["--symfs", tmp_path / "nowhere", "--buildid-dir", tmp_path / "nowhere", "--kallsyms",
            os.devnull]


@pytest.fixture(scope="module")
def carrier(needs_perf, tmp_path_factory, request):
    if platform.machine() != "x86_64":
        pytest.skip("the program generates x86-64 code")
    folder = tmp_path_factory.mktemp("carrier")
    program = compile_program(FIXTURES / "embedded/carrier.c", folder / "carrier", "-O2", "-g",
                              "-fcf-protection=none")
    plain = perf_record(folder / "perf.data", "-e", "cpu-clock", "-F", "2000", "--call-graph",
                        "dwarf,16384", "--no-buildid-cache", program, input=SECRET.decode())
    pid = dump("--type", "sample", plain)[0]["pid"]
    request.addfinalizer(Path(f"/tmp/perf-{pid}.map").unlink)
    return SimpleNamespace(program=program, plain=plain, embedded=embed(plain))


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_the_answer_is_the_same_without_binaries(carrier, nowhere, command):
    assert answer(*command, *nowhere, carrier.embedded) == answer(*command, carrier.plain)


def test_every_shape_of_stack_is_there(carrier, nowhere):
    stacks = [";".join(stack) for stack in fold(*nowhere, carrier.embedded)]
    for part in ["main;burner;inlined", "main;" + "recurse;" * 151 + "burner", "main;faulting;",
                 "[truncated];beyond_the_copy", "main;run_generated;generated"]:
        assert any(part in stack for stack in stacks), part


def test_no_stack_memory_and_no_registers_are_left(carrier):
    assert SECRET in carrier.plain.read_bytes()
    assert SECRET not in carrier.embedded.read_bytes()
    for sample in dump("--type", "sample", carrier.embedded):
        assert not {"regs_user", "regs_intr", "stack_user"} & sample.keys()


@pytest.mark.parametrize("options", [["-z"], ["--time", "20%-80%"], ["--embed-symbols"],
                                     ["--embed-symbols", "--compat", "-z", "--time", "0%-30%"]],
                         ids=" ".join)
def test_rewriting_keeps_the_names(carrier, nowhere, tmp_path, options):
    output = tmp_path / "again.data"
    perflens("rewrite", "-o", output, *nowhere, *options, carrier.embedded)
    span = options[-2:] if "--time" in options else []
    assert answer("fold", *nowhere, output) == answer("fold", *span, carrier.plain)


@pytest.mark.parametrize("option", ["--pipe", "--compat"])
def test_without_the_section_the_stacks_still_end_rightly(carrier, tmp_path, option):
    output = tmp_path / "bare.data"
    result = perflens("rewrite", option, "-o", output, carrier.embedded)
    assert "dropped the embedded symbols: perf" in result.stderr
    assert b"PFLNAMES" not in output.read_bytes()
    assert fold(output) == fold(carrier.plain)
    with open(output) as stream:
        run("perf", "inject", "-i", "-" if option == "--pipe" else output, "-o",
            tmp_path / "injected.data", stdin=stream)


def test_a_killed_recording_keeps_its_cuts(carrier, tmp_path):
    (tmp_path / "killed.data").write_bytes(as_if_killed(carrier.embedded))
    result = perflens("fold", tmp_path / "killed.data", status=3)
    assert "[truncated];beyond_the_copy" in result.stdout
    assert "beyond the stack copy" in result.stderr


@pytest.mark.parametrize("output", [["--pipe", "-o", "out.data"], ["-o", "-"]])
def test_a_pipe_cannot_have_them(tmp_path, output):
    result = perflens("rewrite", "--embed-symbols", *output, "in.data", status=2, cwd=tmp_path)
    assert "needs a file" in result.stderr


def test_perf_shows_the_user_frames(carrier):
    text = run("perf", "script", "-F", "ip,sym", "-i", carrier.embedded).stdout
    assert text.count("\n\n") == sum(fold(carrier.embedded).values())
    assert {"run_generated", "handler", "faulting", "_start", "f04"} <= set(text.split())


def test_hotspot_shows_the_user_frames(carrier):
    parser = next(Path("/usr/lib").glob("*/libexec/hotspot-perfparser"), None)
    if not parser:
        pytest.skip("hotspot is not installed")
    count = sum(fold(carrier.embedded).values())
    assert f"samples: {count}\n" in run(parser, "--print-stats", "--input", carrier.embedded).stdout
    stream = run(parser, "--input", carrier.embedded, text=False).stdout
    assert b"beyond_the_copy" in stream and b"handler" in stream and b"faulting" in stream


def test_samply_shows_the_user_frames(carrier, tmp_path):
    need("samply")
    run("samply", "import", "-s", "-o", tmp_path / "profile.json", carrier.embedded)
    threads = json.loads((tmp_path / "profile.json").read_text())["threads"]
    count = sum(fold(carrier.embedded).values())
    assert sum(thread["samples"]["length"] for thread in threads) == count
    assert max(thread["stackTable"]["length"] for thread in threads) > 151


def test_embedded_names_come_before_local_ones(carrier, tmp_path):
    renamed = tmp_path / carrier.program.relative_to("/")
    renamed.parent.mkdir(parents=True)
    run("objcopy", "--redefine-sym", "burner=renamed", carrier.program, renamed)
    report = ["report", "--symfs", tmp_path, "--buildid-dir", tmp_path]
    assert "renamed" in perflens(*report, carrier.plain).stdout
    assert "renamed" not in perflens(*report, carrier.embedded).stdout


def test_what_was_missing_is_said_and_sought_again(carrier, nowhere, tmp_path):
    output = tmp_path / "blind.data"
    result = perflens("rewrite", "--embed-symbols", *nowhere, "-o", output, carrier.plain)
    assert "some names are not embedded" in result.stderr and "keep the input" in result.stderr
    assert "burner" not in perflens("fold", *nowhere, output).stdout
    leaves = {stack[-1] for stack in fold(output)}
    assert {"inlined", "generated"} <= leaves
    assert {stack[-1] for stack in fold(*nowhere, embed(output))} == leaves


def test_a_place_that_the_section_lacks_is_sought(carrier, nowhere, tmp_path):
    part = embed(carrier.plain, "--time", "0%-1%", name="part.data")
    data, few = carrier.embedded.read_bytes(), features_of(part)[200]
    whole = features_of(carrier.embedded)[200]
    (tmp_path / "few.data").write_bytes(data.replace(whole, few.ljust(len(whole), b"\0")))
    assert fold(*nowhere, tmp_path / "few.data") != fold(carrier.plain)
    assert fold(tmp_path / "few.data") == fold(carrier.plain)


def test_a_live_container_is_named_after_it_has_gone(carrier, nowhere, tmp_path):
    """Its program and its perf map are in a /tmp of its own, and it has another pid there."""
    container = ["unshare", "--mount", "--pid", "--fork", "sh", "-c"]
    if not succeeds(*container, "mount -t tmpfs none /tmp"):
        pytest.skip("namespaces cannot be made")
    with open(carrier.program) as program:
        perflens("record", "-o", tmp_path / "live.data", "--", *container,
                 "mount -t tmpfs none /tmp && cat >/tmp/app && chmod +x /tmp/app && exec /tmp/app",
                 stdin=program)
    stacks = {stack[-3:] for stack in fold(*nowhere, tmp_path / "live.data")}
    assert {("main", "run_generated", "generated"), ("handler", "burner", "inlined")} <= stacks


def test_jit_names_keep_their_times(tmp_path, nowhere):
    (tmp_path / f"jit-{PID}.dump").write_bytes(jitdump(
        load(1100, CODE, b"old", 1), load(1150, CODE + 128, b"idle", 9),
        load(1200, CODE, b"new", 2), move(1300, CODE, CODE + 64, 2)))
    recording = write_recording(
        tmp_path, made.mmap(PID, 0x1000, f"/jit-{PID}.dump".encode(), time=6000),
        *(made.sample(PID, time, CODE + at, period=period) for time, at, period in [
            (6050, 0, 1), (6150, 0, 10), (6250, 0, 100), (6350, 64, 1000), (6450, 0, 10000)]))
    embedded = embed(recording, "--symfs", tmp_path)
    for path in [embedded, embed(embedded, *nowhere, name="again.data")]:
        assert answer("fold", *nowhere, path) == answer("fold", "--symfs", tmp_path, recording)
        assert perflens("fold", path).stdout == "vm;[anon] 10001\nvm;new 1100\nvm;old 10\n"
        assert perflens_json("info", path)["embedded_symbols"]["jit_functions"] == 4


def test_a_child_keeps_its_parents_code(tmp_path, nowhere):
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text(MAP)
    recording = write_recording(tmp_path, made.fork(PID + 1, PID, 1),
                                made.sample(PID + 1, 3, CODE + 64, CODE + 17))
    assert fold(*nowhere, embed(recording, "--symfs", tmp_path)) == {("vm", "new:er", "[anon]"): 1}


def test_a_refused_jit_log_keeps_its_reason(tmp_path, nowhere):
    recording = write_recording(tmp_path, made.mmap(PID, 0x1000, b"/gone/jit-1.dump"),
                                made.sample(PID, 1, CODE))
    assert answer("fold", *nowhere, embed(recording)) == answer("fold", recording)


def test_kernel_names_and_those_that_a_tracepoint_prints(needs_perf, tracefs, tmp_path, nowhere):
    run(*tracefs, *"perf record --no-bpf-event -o perf.data -g -e kmem:kmalloc".split(),
        "true", cwd=tmp_path)
    text, _ = expected = answer("script", tmp_path / "perf.data")
    assert re.search(rb"call_site=[a-z_]+\+0x", text)
    assert answer("script", *nowhere, embed(tmp_path / "perf.data")) == expected


@pytest.mark.parametrize("name", ["dwarf", "fp"])
def test_aarch64(corpus, tmp_path, nowhere, name):
    names = ["--symfs", corpus / "aarch64/root"]
    recording = Path(shutil.copy(corpus / f"aarch64/{name}.data", tmp_path))
    expected = answer("fold", *names, recording)
    assert any("leaf_a" in stack for stack in parse_folded(expected[0].decode()))
    assert answer("fold", *nowhere, embed(recording, *names)) == expected
