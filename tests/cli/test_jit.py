"""Names for generated code, from perf maps and jitdumps."""

import collections
import os
import random
import re
import struct
from pathlib import Path

import pytest

import made
from jit_logs import CODE, MAP, jitdump, load, move, write_recording
from machine import need
from made import PID
from perf_tool import perf_record
from support import fold, perflens, perflens_json, run


def leaves(*arguments):
    return {stack[-1]: count for stack, count in fold(*arguments).items()}


@pytest.mark.parametrize("text", [MAP, MAP.replace("\n", "\r\n"), MAP.replace("\n", "\r"),
                                  MAP.rstrip(), "\ufeff" + MAP,
                                  "\n" + MAP.replace("\n", "\n\nno entry\n")],
                         ids=["plain", "crlf", "cr", "no-final-newline", "bom", "noise"])
def test_the_later_entry_of_a_perf_map_wins(symfs, text):
    (symfs / f"tmp/perf-{PID}.map").write_bytes(text.encode())
    recording = write_recording(symfs,
                                *(made.sample(PID, 5, CODE + at) for at in (0, 15, 16, 32, 48)))
    assert leaves("--symfs", symfs, recording) == {
        "first one": 2,
        "new:er": 1,
        "old": 1,
        "[anon]": 1
    }


def test_a_child_has_its_parents_code_and_its_own(symfs):
    (symfs / f"tmp/perf-{PID}.map").write_text(MAP)
    (symfs / f"tmp/perf-{PID + 1}.map").write_text(f"{CODE + 16:x} 10 own\n")
    recording = write_recording(symfs, made.fork(PID + 1, PID, 1),
                                made.sample(PID, 2, CODE + 64, CODE + 17),
                                made.sample(PID + 1, 3, CODE + 64, CODE + 17),
                                made.sample(PID + 1, 4, CODE))
    assert fold("--symfs", symfs, recording) == {
        ("vm", "new:er", "[anon]"): 1, ("vm", "own", "[anon]"): 1, ("vm", "first one"): 1}


@pytest.mark.parametrize("order", "<>")
def test_each_name_of_a_jitdump_has_its_own_time(symfs, order):
    dump = jitdump(load(1100, CODE, b"old", 1, size=5000), load(1200, CODE, b"new", 2),
                   move(1300, CODE, CODE + 64, 2), load(1400, CODE, b"cut", 3), order=order)
    (symfs / f"jit-{PID}.dump").write_bytes(dump[:-30])
    (symfs / f"tmp/perf-{PID}.map").write_text(MAP)
    # The recording's clock is 5000 ahead of the dump's.
    recording = write_recording(
        symfs, made.mmap(PID, 0x1000, f"/jit-{PID}.dump".encode(), time=6000),
        *(made.sample(PID, time, CODE + at, period=period) for time, at, period in [
            (6050, 0, 1), (6150, 0, 10), (6250, 0, 100), (6350, 64, 1000), (6450, 0, 10000)]))
    assert perflens("fold", "--symfs", symfs,
                    recording).stdout == "vm;[anon] 10001\nvm;new 1100\nvm;old 10\n"


def lines(address, *entries, shift=0):
    body = struct.pack("<QQ", address, len(entries)) + b"".join(
        struct.pack("<QII", address + shift + offset, line, 0) + file + b"\0"
        for offset, line, file in entries)
    return struct.pack("<IIQ", 2, 16 + len(body), 0) + body


def source_lines(*arguments):
    rows = perflens_json("report", "--sort", "srcline", *arguments)["events"][0]["rows"]
    return {row["srcline"]: row["period"] for row in rows}


@pytest.mark.parametrize("padding, shift", [(0, 0), (0xdeadbeef, 64)], ids=["plain", "v8"])
def test_the_lines_of_a_jitdump_move_with_their_code(symfs, padding, shift):
    def records(*records):
        return jitdump(*records)[40:]
    (symfs / f"jit-{PID}.dump").write_bytes(
        jitdump(padding=padding) +
        lines(CODE, (2, 10, b"a.js"), (4, 11, b"\xff"), (8, 5, b"b.js"), shift=shift) +
        records(load(1000, CODE, b"good", 1), move(1100, CODE, CODE + 64, 1)) +
        lines(CODE, (4, 1, b"c.js"), (0, 2, b"c.js"), shift=shift) +
        records(load(1200, CODE, b"disorderly", 2)))
    recording = write_recording(
        symfs, made.mmap(PID, 0x1000, f"/jit-{PID}.dump".encode(), time=1000),
        *(made.sample(PID, time, CODE + at, period=period) for time, at, period in [
            (1050, 1, 1), (1051, 3, 2), (1052, 4, 4), (1150, 64 + 15, 8), (1250, 5, 16)]))
    embedded, again = symfs / "embedded.data", symfs / "again.data"
    perflens("rewrite", "--embed-symbols", "--symfs", symfs, "-o", embedded, recording)
    perflens("rewrite", "--embed-symbols", "-o", again, embedded)
    for arguments in [("--symfs", symfs, recording), (embedded,), (again,)]:
        found = source_lines(*arguments)
        assert {line: period for line, period in found.items() if ".js" in line} == {
            "a.js:10": 2, "a.js:11": 4, "b.js:5": 8}


def test_an_address_has_the_latest_code_however_codes_overlap(symfs):
    chance = random.Random(1)
    owners, loads, samples, expected = {}, [], [], collections.Counter()
    for time in range(1000, 3000, 10):
        start, size = CODE + chance.randrange(200), chance.randrange(1, 40)
        loads.append(load(time, start, b"f%d" % time, time, size))
        owners.update(dict.fromkeys(range(start, start + size), f"f{time}"))
        for address in chance.choices(range(CODE, CODE + 240, 4), k=20):
            samples.append(made.sample(PID, time + 5, address))
            expected[owners.get(address)] += 1
    (symfs / f"jit-{PID}.dump").write_bytes(jitdump(*loads))
    recording = write_recording(
        symfs, made.mmap(PID, 0x1000, f"/jit-{PID}.dump".encode(), time=1000), *samples)
    found = leaves("--symfs", symfs, recording)
    del expected[None]
    assert {name: count for name, count in found.items() if name[0] == "f"} == expected


def test_a_missing_jitdump_is_said(symfs):
    recording = write_recording(symfs, made.mmap(PID, 0x1000, b"/gone/jit-1.dump"),
                                made.sample(PID, 1, CODE))
    assert "/gone/jit-1.dump: No such file" in perflens("fold", recording).stderr


@pytest.fixture
def own_map():
    """The map of this process, in the place that the format fixes."""
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    yield path
    path.unlink(missing_ok=True)


def test_another_users_map_is_not_trusted(tmp_path, own_map):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    own_map.write_text(MAP)
    recording = write_recording(tmp_path, made.sample(os.getpid(), 1, CODE), pid=os.getpid())
    assert leaves(recording) == {"first one": 1}
    os.chown(own_map, 12345, 12345)
    assert leaves(recording) == {"[JIT]": 1}
    assert "belongs to user 12345" in perflens("fold", recording).stderr
    os.chown(recording, 12345, 12345)
    assert leaves(recording) == {"first one": 1}


def test_a_later_processs_map_is_not_used(tmp_path, own_map):
    own_map.write_text(MAP)
    if run("stat", "--format=%W", own_map).stdout.strip() in ("0", "-"):
        pytest.skip("/tmp keeps no times of birth")
    recording = write_recording(tmp_path, made.sample(os.getpid(), 1, CODE), pid=os.getpid())
    os.utime(recording, (10**9, 10**9))
    assert leaves(recording) == {"[JIT]": 1}


def test_a_fifo_for_a_map_does_not_block(tmp_path, own_map):
    os.mkfifo(own_map)
    recording = write_recording(tmp_path, made.sample(os.getpid(), 1, CODE), pid=os.getpid())
    assert "not a regular file" in perflens("fold", recording, timeout=10).stderr


NODE_PROGRAM = """
function burnInner(n) { let x = 0; for (let i = 0; i < n; i++) x = (x + i * i) % 977; return x; }
function burnOuter() { let x = 0; for (let i = 0; i < 4000; i++) x += burnInner(1e4); return x; }
console.log(process.pid); burnOuter();
"""

JAVA_PROGRAM = """
public class Burn {
    static int x;
    static void burnInner(int n) { for (int i = 0; i < n; i++) x = (x + i * i) % 977; }
    public static void main(String[] arguments) {
        System.out.println(ProcessHandle.current().pid());
        for (int i = 0; i < 6000; i++) burnInner(10000);
    }
}
"""


def record_runtime(folder, options, *command):
    """The samples by the frames that have "burn" in their names."""
    need(command[0])
    with open(folder / "pid", "w") as pid:
        recording = perf_record(folder / "perf.data", "-e", "cpu-clock:u", "-F", "1000", *options,
                                *command, cwd=folder, stdout=pid)
    try:
        stacks = fold("--no-inline", recording)
    finally:
        Path(f"/tmp/perf-{int((folder / 'pid').read_text())}.map").unlink(missing_ok=True)
    counts = collections.Counter()
    for stack, count in stacks.items():
        counts[tuple(re.findall(r"burnInner|burnOuter|Burn\.main|JavaMain",
                                ";".join(stack)))] += count
    return counts


@pytest.mark.parametrize("flag, options", [
    ("--perf-basic-prof", ["-g"]), ("--perf-basic-prof", ["--call-graph", "dwarf"]),
    ("--perf-prof", ["-g", "-k", "mono"]), ("--perf-prof", ["-g"])])
def test_node(needs_perf, tmp_path, flag, options):
    counts = record_runtime(tmp_path, options, "node", flag, "--no-turbo-inlining", "-e",
                            NODE_PROGRAM)
    assert counts["burnOuter", "burnInner"] > 20
    if flag == "--perf-prof":
        found = source_lines(tmp_path / "perf.data")
        assert max(found, key=found.get) == "[eval]:2"


def test_java(needs_perf, tmp_path):
    need("javac")
    (tmp_path / "Burn.java").write_text(JAVA_PROGRAM)
    run("javac", "-J-XX:-UsePerfData", "Burn.java", cwd=tmp_path)
    counts = record_runtime(
        tmp_path, ["--call-graph", "dwarf"], "java", "-XX:+PreserveFramePointer", "-XX:-Inline",
        "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-UsePerfData", "Burn")
    assert sum(count for names, count in counts.items()
               if names[:1] == ("JavaMain",) and names[-1] == "burnInner") > 20
