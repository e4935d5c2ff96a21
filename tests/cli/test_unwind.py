"""Stacks from stack copies, on fresh recordings and on those of the corpus."""

import collections
import os
import platform
import re
import shutil
import struct

import pytest

import made
from machine import need
from perf_data import PIPE_HEADER, as_if_killed
from perf_tool import perf_record
from support import (BUILD, FIXTURES, PHASES, fold, parse_folded, perflens, ready, run, started,
                     succeeds)

SOURCES = FIXTURES / "unwind"
FLAGS = ["-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE"]
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]


@pytest.fixture
def record(needs_perf, tmp_path):
    if platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("this architecture is not unwound")

    def build_and_record(shape, *flags, no_tables_flags=(), record_flags=()):
        run("cc", *FLAGS, "-shared", "-fPIC", SOURCES / "library.c", "-o", tmp_path / "libempty.so")
        run("cc", *FLAGS, *NO_TABLES, *no_tables_flags, "-c", SOURCES / "no_tables.c",
            "-o", tmp_path / "no_tables.o")
        library = [SOURCES / "library.c"] if "-static" in flags else [
            f"-L{tmp_path}", "-lempty", f"-Wl,-rpath,{tmp_path}"]
        run("cc", *FLAGS, *flags, SOURCES / "shapes.c", tmp_path / "no_tables.o", *library,
            "-o", tmp_path / "shapes")
        return perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", "-F", "4000",
                           "--call-graph", "dwarf", *record_flags, tmp_path / "shapes", shape)
    return build_and_record


def stacks_ending_in(recording, leaf, *options):
    stacks = {stack for stack in fold("--no-inline", *options, recording) if stack[-1] == leaf}
    assert stacks, f"no sample is in {leaf}"
    return stacks


def assert_whole(stacks, *from_main):
    for stack in stacks:
        assert stack[1] == "_start"
        assert stack[stack.index("main") + 1:] == from_main


@pytest.mark.parametrize("pie", ["-pie", "-no-pie"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_every_linker_gives_the_whole_stack(record, linker, pie):
    need(f"ld.{linker}")
    recording = record("plain", f"-fuse-ld={linker}", pie)
    assert_whole(stacks_ending_in(recording, "burner"), "outer", "middle", "burner")


@pytest.mark.parametrize("flags", [["-static"], ["-g", *NO_TABLES], ["-g", "-gz", *NO_TABLES]],
                         ids=["no-eh_frame_hdr", "debug_frame", "compressed-debug_frame"])
def test_other_places_for_unwind_rules(record, flags):
    assert_whole(stacks_ending_in(record("plain", *flags), "burner"), "outer", "middle", "burner")


def test_frame_described_by_expressions(record):
    assert_whole(stacks_ending_in(record("realigned"), "burner"), "realigned", "burner")


def test_signal_at_the_first_instruction_of_a_function(record):
    for stack in stacks_ending_in(record("signal", record_flags=["--call-graph=dwarf,32768"]),
                                  "burner"):
        assert_whole([stack], "faulting", stack[-3], "handler", "burner")


def test_signal_from_a_null_call_does_not_pass_for_a_whole_stack(record):
    for stack in stacks_ending_in(record("null", record_flags=["--call-graph=dwarf,32768"]),
                                  "burner"):
        assert stack[1:3] + stack[4:] == ("[truncated]", "[unknown]", "handler", "burner")


def test_garbage_for_a_return_address_is_no_frame(record):
    assert stacks_ending_in(record("smashed"), "burner") == {
        ("shapes", "[truncated]", "smashed", "burner")}


GO_PROGRAM = """package main
import ("runtime"; "time")
func main() {
    for start := time.Now(); time.Since(start) < 100 * time.Millisecond; runtime.GC() {
        for i := 0; i < 10000; i++ { time.Now() }
    }
}
"""


def test_go_stacks_are_cut_where_the_runtime_changes_stacks(needs_perf, tmp_path):
    if not shutil.which("go") or platform.machine() != "x86_64":
        pytest.skip("this needs go on x86-64")
    (tmp_path / "clock.go").write_text(GO_PROGRAM)
    run("go", "build", "clock.go", cwd=tmp_path)
    stacks = fold("--no-inline", perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u",
                                             "--call-graph", "dwarf", tmp_path / "clock"))
    changed = [(stack, frame) for stack in stacks for frame in stack
               if re.fullmatch(r"(time\.now|runtime\.(systemstack|mcall))(\.abi0)?", frame)]
    assert changed
    assert all(stack[1:3] == ("[truncated]", frame) for stack, frame in changed)


def test_callers_of_the_vdso(record):
    recording = record("vdso")
    if "[vdso]" not in run("perf", "script", "-G", "-F", "ip,dso", "-i", recording).stdout:
        pytest.skip("this machine's clock is not read in the vdso")
    stacks = [stack for stack in fold("--no-inline", recording)
              if stack[-1] == "[vdso]" or stack[-1].startswith(("__vdso_", "__kernel_"))]
    assert stacks and all(stack[1] == "_start" and "read_clock" in stack for stack in stacks)


@pytest.mark.parametrize("flags", [[], ["-fcf-protection", "-Wl,-z,ibtplt"], ["-fuse-ld=lld"],
                                   ["-fuse-ld=mold"]], ids=["bfd", "ibtplt", "lld", "mold"])
def test_callers_of_a_plt_stub(record, flags):
    if not succeeds("cc", *flags, "-shared", SOURCES / "library.c", "-o", os.devnull):
        pytest.skip(f"cc cannot link with {flags}")
    stacks = {stack for stack in fold("--no-inline", record("plt", *flags)) if "empty" in stack[-1]}
    assert stacks
    for stack in stacks:
        assert stack[-1] in ("empty_in_library@plt", "empty_in_library", "[libempty.so]")
        assert_whole([stack], "call_library", stack[-1])


def test_recursion_deeper_than_the_copy_is_marked_and_counted(record):
    result = perflens("fold", "--weight", "samples", "--no-inline", record("deep"))
    stacks = parse_folded(result.stdout)
    burning = [stack for stack in stacks if stack[-1] == "burner"]
    assert burning
    for stack in burning:
        assert stack[1] == "[truncated]" and set(stack[2:-1]) == {"recurse"} and len(stack) > 20
    cut = sum(count for stack, count in stacks.items() if stack[1] == "[truncated]")
    assert re.search(rf"; {cut} stacks truncated \([\d.]+% beyond the stack copy", result.stderr)


def test_a_larger_copy_is_not_advised_where_the_kernel_could_not_read(record):
    if os.sysconf("SC_PAGE_SIZE") != 4096:
        pytest.skip("the hole is made for pages of 4 KiB")
    recording = record("hole", record_flags=["--call-graph=dwarf,32768"])
    assert stacks_ending_in(recording, "burner") == {
        ("shapes", "[truncated]", "with_hole", "burner")}
    closing_line = perflens("fold", recording).stderr
    assert "could not read the stack" in closing_line and "65528" not in closing_line


def test_frame_pointer_bridges_code_without_tables(record):
    recording = record("no-tables", no_tables_flags=["-fno-omit-frame-pointer"])
    assert_whole(stacks_ending_in(recording, "burner"), "without_tables", "burner")


def test_callers_frame_pointer_is_not_mistaken_for_ones_own(record):
    """Following it would give a stack that looks whole and lacks main."""
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 code leaves the frame pointer alone")
    recording = record("no-tables", "-fno-omit-frame-pointer")
    assert stacks_ending_in(recording, "burner") == {
        ("shapes", "[truncated]", "without_tables", "burner")}
    assert "without unwind data" in perflens("fold", recording).stderr


def test_missing_binary_cuts_the_stack(record, tmp_path):
    recording = record("plain", record_flags=["--no-buildid-cache"])
    (tmp_path / "shapes").unlink()
    result = perflens("fold", "--buildid-dir", tmp_path, recording)
    stacks = parse_folded(result.stdout)
    assert max(stacks, key=stacks.get) == ("shapes", "[truncated]", "[shapes]")
    assert "in missing binaries: try --symfs" in result.stderr


def test_killed_recording_does_not_say_its_architecture(record):
    recording = record("plain")
    whole = stacks_ending_in(recording, "burner")
    recording.write_bytes(as_if_killed(recording))
    assert {stack
            for stack in fold("--no-inline", recording, status=3) if stack[-1] == "burner"} == whole


def test_stacks_agree_with_perf(record):
    recording = record("plain")
    text = run("perf", "script", "--no-inline", "-F", "ip,sym", "-i", recording).stdout
    stacks = [[line.split()[1] for line in sample.strip().split("\n")]
              for sample in text.strip().split("\n\n")]
    theirs = collections.Counter(len(stack) for stack in stacks if stack[0] == "burner")
    ours = {len(stack) - 1: count for stack, count in fold("--no-inline", recording).items()
            if stack[-1] == "burner"}
    assert ours == theirs


@pytest.mark.parametrize("name", ["dwarf", "dwarf-hdr", "fp"])
def test_aarch64_recordings_reach_main(corpus, name):
    for leaf in ["leaf_a", "leaf_b"]:
        stacks = stacks_ending_in(corpus / f"aarch64/{name}.data", leaf, "--symfs",
                                  corpus / "aarch64/root")
        assert_whole(stacks, "outer", "middle", leaf)


@pytest.mark.parametrize("name, own_shapes", [
    ("dwarf", [("interrupted", "[vdso]", "handler", "burner"),
               ("call_library", "empty_in_library@plt")]),
    # The kernel's walk of frame records cannot see a frameless function under a signal.
    ("fp", [("[vdso]", "handler", "burner")])])
def test_aarch64_shapes_with_signed_return_addresses(name, own_shapes):
    """The recordings come from aarch64/remake."""
    folder = FIXTURES / "aarch64"
    stacks = {stack[1:] for stack in fold("--symfs", folder / "root", folder / f"{name}.data")
              if stack[-1] in ("burner", "frameless") or "empty" in stack[-1]}
    assert stacks == {("_start", "run", *calls) for calls in [
        ("burner",), ("frameless",), ("bridge", "without_tables", "burner"),
        ("call_library", "empty_in_library"), *own_shapes]}


@pytest.mark.parametrize("depth, outermost", [(3, "[a]"), (32, "[truncated]")])
def test_branch_records_give_the_callers(tmp_path, depth, outermost):
    """The chain has a false caller, as frame pointers give in code that has none."""
    call_stack, ip_tid_chain_branches = 1 << 11, 0x823
    attr = struct.pack("<IIQQQQQ24xQ", 0, 80, 0, 1, ip_tid_chain_branches, 0, 0, call_stack)
    calls = [0x2000] * (depth - 1) + [0x1000]
    data = b"".join(
        made.record(1, made.USER, struct.pack("<IIQQQ", 7, 7, start, 0x1000, 0) + name + b"\0")
        for start, name in [(0x1000, b"/a"), (0x2000, b"/b"), (0x3000, b"/c")])
    data += made.record(
        9, made.USER,
        struct.pack("<QIIQqQQQ", 0x3000, 7, 7, 3, -512, 0x3000, 9, depth) +
        b"".join(struct.pack("<QQQ", call, 0x3000, 0) for call in calls))
    path = tmp_path / "perf.data"
    path.write_bytes(PIPE_HEADER + made.record(64, 0, attr) + data)
    [stack] = fold(path)
    assert stack[1] == outermost
    assert stack[-depth - 1:] == ("[a]", *["[b]"] * (depth - 1), "[c]")


def test_live_samples_of_a_running_process_give_their_frames(needs_events):
    with ready(PHASES, 60000, 0) as subject, \
            started(BUILD / "examples/live_stacks", subject.pid) as example:
        example.stdout.readline()
        subject.kill()
        stacks = {tuple(line.strip().split(";")) for line in example.stdout}
        assert example.wait() == 0
    assert {stack[:3] + stack[-1:] for stack in stacks if stack[0] == "spin"} == {
        ("spin", "compute", "main", "_start")}


def test_a_bpf_program_is_named_while_it_is_loaded(tmp_path):
    program = made.KERNEL_TEXT + 0x100000

    def ksymbol(name, time, is_gone=False):
        body = struct.pack("<QIHH", program, 64, 1, is_gone) + name + b"\0"
        return made.with_trailer(17, 0, body, 1, time)
    path = tmp_path / "perf.data"
    path.write_bytes(made.recording(
        made.kernel(), ksymbol(b"bpf_prog_old", 1), made.sample(1, 2, program + 63),
        ksymbol(b"bpf_prog_old", 3, is_gone=True), made.sample(1, 4, program),
        ksymbol(b"bpf_prog_new", 5), made.sample(1, 6, program), feature=made.OTHER_KERNEL))
    assert {stack[-1] for stack in fold(path)} == {
        "bpf_prog_old", "[kernel.kallsyms]", "bpf_prog_new"}
