"""script on made recordings, whose text is known to the byte."""

import struct

import pytest

import made
import perf_data
from made import PID
from perf_data import Event, Made
from support import perflens

CODE = 0x400000


@pytest.fixture
def plain(path):
    path.write_bytes(made.recording(
        made.comm(7, b"prog"), made.mmap(7, CODE, b"/none/prog", offset=0x2000),
        made.sample(7, 1_500_000_999, CODE + 0x10, CODE + 0x20, 5, period=42, cpu=3)))
    return path


def script(*arguments, **options):
    return perflens("script", *arguments, **options).stdout


START = "prog     7 [003]     1.500000:         42 cpu-clock: \n"
FRAMES = ["\t            2010 [unknown] (/none/prog)\n",
          "\t            2020 [unknown] (/none/prog)\n",
          "\t               5 [unknown] ([unknown])\n"]


@pytest.mark.parametrize("flags, expected", [
    ("", START + "".join(FRAMES) + "\n"),
    ("--max-stack 1", START + FRAMES[0] + "\n"),
    ("--max-stack 0", START + "\n"),
    ("-G", "            " + START[:-1] + "           400010 [unknown] (/none/prog)\n"),
    ("-F time --ns", "    1.500000999: \n"),
    ("-F pid,tid,period", "    7/7             42 \n"),
    ("-F comm,pid -F +cpu,-pid", "            prog [003] \n"),
    ("-F event -F sw:cpu", "[003] \n"),
    ("-F event -F hw:cpu", "cpu-clock: \n"),
    ("-F sw:", ""),
    ("-F -sym,-dso --max-stack 1", START + "\t            2010\n\n"),
    ("-G -F ip,srcline", "           400010\n  prog[2010]\n"),
    ("--pid 8", ""),
])
def test_layout(plain, flags, expected):
    assert script(plain, *flags.split()) == expected


@pytest.mark.parametrize("flags, cause", [
    ("-F insn", 'no field "insn"'), ("-F +flags", 'no field "flags"'),
    ("-F comm,+pid", "or none has"), ("-F synth:ip", "no type of event"),
    ("-F sw:trace", "only tracepoints"), ("--fields=", "is empty"),
    ("-F +addr", "do not have the field addr; record with -d"),
    ("-F ip,symoff", "needs the field sym"), ("-F comm,srcline", "needs the field ip"),
    ("--max-stack -1", "number of frames"), ("--itrace=i", "unrecognized"),
    ("-s x.py", "invalid option"), ("--show-round-events", "unrecognized"),
])
def test_what_is_lacking_is_refused(plain, flags, cause):
    result = perflens("script", plain, *flags.split(), status=2)
    assert cause in result.stderr and result.stdout == ""


def test_other_records_come_in_their_places(path):
    def switch(kind, misc, body, time):
        return made.with_trailer(kind, misc, body, 8, time)
    path.write_bytes(made.recording(
        made.kernel(), made.sample(8, 4000, CODE), made.lost(12, 6000), made.exit_of(8, 7000),
        made.comm(7, b"sh", 1000, made.EXEC_OR_SYNTHESIZED), made.fork(8, 7, 2000),
        made.mmap(8, CODE, b"/x", 3000), switch(14, 3 << 13, b"", 5000),
        switch(15, 0, struct.pack("<II", 1, 2), 5500)))
    lines = {
        "mmap": [":-1 PERF_RECORD_MMAP -1/-1: [0xffffffff81000000(0x1000) @ 0xffffffff81000000]:"
                 " x [kernel.kallsyms]_text",
                 "sh PERF_RECORD_MMAP 8/8: [0x400000(0x1000) @ 0]: x /x", "sh "],
        "task": ["sh PERF_RECORD_COMM exec: sh:7/7", "sh PERF_RECORD_FORK(8:8):(7:7)", "sh ",
                 "sh PERF_RECORD_EXIT(8:8):(1:1)"],
        "switch": ["sh ", "sh PERF_RECORD_SWITCH OUT preempt",
                   "sh PERF_RECORD_SWITCH_CPU_WIDE IN           prev pid/tid:     1/2    "],
        "lost": ["sh ", "swapper PERF_RECORD_LOST lost 12"],
    }
    for kind, expected in lines.items():
        text = script(path, "-F", "comm", f"--show-{kind}-events")
        assert [line.lstrip() for line in text.splitlines()] == expected
    assert "COMM" not in script(path, "--show-task-events", "--pid", "8")


def test_names_stay_text_on_one_line(path):
    path.write_bytes(made.recording(
        made.comm(7, b"a\nb\x1b[2J\xff"), made.mmap(7, CODE, b"/x\n\t1 fake (y)\xc2\x9b"),
        made.sample(7, 1, CODE), feature=(3, struct.pack("<I8s", 8, b"h\r\nost"))))
    text = script(path, "--header", "--show-task-events", "--show-mmap-events", "-F", "comm,ip,dso")
    assert "# hostname : h??ost\n" in text
    assert text.partition("#\n")[2] == (
        "a?b?[2J\ufffd PERF_RECORD_COMM: a?b?[2J\ufffd:7/7\n"
        "a?b?[2J\ufffd PERF_RECORD_MMAP 7/7: [0x400000(0x1000) @ 0]: x /x??1 fake (y)?\n"
        "a?b?[2J\ufffd \n\t               0 (/x??1 fake (y)?)\n\n")


def test_generated_code_is_called_by_its_perf_map(path, tmp_path):
    path.write_bytes(made.recording(
        made.mmap(PID, CODE, b"//anon"), made.mmap(PID, 2 * CODE, b"/gone (deleted)"),
        made.sample(PID, 1, CODE + 4, CODE + 0x100, 2 * CODE + 1)))
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text(f"{CODE:x} 10 JS:*f a.js:1\n")
    assert script(path, "--symfs", tmp_path, "-F", "ip,sym,symoff,dso") == (
        f"\n\t          400004 JS:*f a.js:1+0x4 (/tmp/perf-{PID}.map)\n"
        f"\t          400100 [unknown] (/tmp/perf-{PID}.map)\n"
        "\t               1 [unknown] (/gone (deleted))\n\n")


@pytest.mark.parametrize("order", "<>")
def test_branches_and_several_events(path, order):
    recording = Made(Event(1, type=0, sample_type=perf_data.USUAL | perf_data.BRANCHES),
                     Event(2, config=2), order=order)
    # Predicted, 9 cycles, a call. A big-endian compiler fills bit fields from the top.
    flags = 2 | 9 << 4 | 4 << 20 if order == "<" else 1 << 62 | 9 << 44 | 4 << 40
    recording.mmap(1, 1, 0x1000, "/p")
    recording.sample(2, rest=recording.pack("4Q", 1, 0x1004, 0x9000, flags))
    recording.sample(3, id=2)
    recording.save(path)
    assert script(path, "-F", "event,brstack") == (
        "     cycles:  0x1004/0x9000/P/-/-/9/CALL \npage-faults: \n")
    assert script(path, "-F", "dso,brstack").startswith(" 0x1004(/p)/0x9000([unknown])/P/")


def test_deferred_stack_is_joined(path):
    recording = Made(Event(1, sample_type=perf_data.USUAL | perf_data.CALLCHAIN))
    chain = recording.numbers(perf_data.CONTEXT_KERNEL, made.KERNEL_TEXT,
                              perf_data.CONTEXT_DEFERRED, 77)
    recording.sample(1, ip=made.KERNEL_TEXT, rest=chain, misc=1)
    recording.sideband(perf_data.SWITCH, b"", 2)
    recording.sideband(perf_data.DEFERRED, recording.pack("Q", 77) + recording.numbers(0x10), 3)
    assert script(recording.save(path), "-F", "ip", "--show-switch-events") == (
        "PERF_RECORD_SWITCH IN         \n\n\tffffffff81000000\n\t              10\n\n")


def test_more_distinct_frames_than_are_kept(path):
    pages, depth = 66, 4095
    path.write_bytes(made.recording(
        *[made.mmap(7, CODE + (page << 12), b"/p", offset=page << 12) for page in range(pages)],
        *[made.sample(7, 1 + i, *range(CODE + (i % pages << 12), CODE + (i % pages << 12) + depth))
          for i in range(pages + 1)]))
    assert script(path, "-F", "ip").split() == [
        f"{(i % pages << 12) + j:x}" for i in range(pages + 1) for j in range(depth)]


def test_warnings_are_those_of_fold(plain):
    warnings = perflens("script", plain).stderr
    assert "prog: " in warnings and "3 frames unnamed" in warnings
    assert warnings == perflens("fold", plain).stderr


def test_damaged_recording_gives_what_is_whole(path):
    path.write_bytes(made.recording(made.sample(7, 1, CODE), made.sample(8, 2, CODE))[:-8])
    result = perflens("script", "-F", "tid", path, status=3)
    assert result.stdout == "    7 \n" and "1 sample;" in result.stderr


def test_failure_to_write(plain):
    with open("/dev/full", "w") as full:
        assert "No space left" in perflens("script", plain, stdout=full, status=1).stderr
