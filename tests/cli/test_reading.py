"""info, dump, report and fold on made recordings: history, filters, damage and bad input."""

import gzip
import json
import lzma
import os
import unicodedata

import pytest

from made import (DIRECTORY, EXEC_OR_SYNTHESIZED, KERNEL_TEXT, OTHER_KERNEL, comm, exit_of, fork,
                  kernel, lost, mmap, recording, sample)
from support import dump, fold, perflens, perflens_json

COMMANDS = ["info", "dump", "report", "fold"]
SECOND = 10**9
TASKS = [comm(5, b"five"), mmap(5, 0x1000, b"/absent/a"), mmap(5, 0x2000, b"/absent/b"),
         comm(6, b"six"), mmap(6, 0x1000, b"/absent/c")]
SAMPLES = [sample(5, SECOND, 0x1010, 0x2010, 0x2020, period=10),
           sample(6, 2 * SECOND, 0x1010, period=20, cpu=1),
           sample(5, 3 * SECOND, 0x2010, period=70, cpu=1)]


@pytest.fixture
def simple(write):
    return write(recording(*TASKS, *SAMPLES, lost(7, 4 * SECOND)))


def rows(*arguments):
    return perflens_json("report", *arguments)["events"][0]["rows"]


def test_a_reused_pid_is_another_process(write):
    path = write(recording(
        *TASKS, sample(5, 50, 0x1010), sample(5, 51, 0x2010), sample(5, 10, 0x2010),
        exit_of(5, 20), fork(5, 6, 30), sample(5, 35, 0x1010),
        comm(5, b"new", 40, EXEC_OR_SYNTHESIZED), mmap(5, 0x1000, b"/absent/d", 41)))
    assert fold(path) == {("five", "[b]"): 1, ("six", "[c]"): 1, ("new", "[d]"): 1,
                          ("new", "[unknown]"): 1}


@pytest.mark.parametrize("misc", [0, EXEC_OR_SYNTHESIZED])
def test_synthesized_records_keep_their_order(write, misc):
    path = write(recording(*TASKS, fork(7, 5, 0, misc), comm(7, b"seven"),
                           mmap(7, 0x1000, b"/absent/d"),
                           sample(7, 1, 0x1010), sample(5, 2, 0x1010)))
    assert fold(path) == {("seven", "[d]"): 1, ("five", "[a]"): 1}


def test_a_mapping_cuts_into_another(write):
    path = write(recording(*TASKS, sample(5, 1, 0x1900), mmap(5, 0x1800, b"/absent/d", 2),
                           sample(5, 3, 0x1900), sample(5, 4, 0x2900)))
    assert {row["symbol"] for row in rows(path)} == {"[a]+0x900", "[d]+0x100", "[b]+0x900"}


@pytest.mark.parametrize("ending, is_hidden", [
    ("\n", False), ("\r\n\r\n", False), (" \t\n", False), ("\n", True)])
def test_kallsyms(write, ending, is_hidden):
    path = write(recording(kernel(), *TASKS, sample(5, 1, KERNEL_TEXT + 0x110)))
    lines = [f"{0 if is_hidden else KERNEL_TEXT + 0x100 * index:016x} T {name}"
             for index, name in enumerate(["_text", "schedule", "_etext"])]
    result = perflens("report", "--kallsyms", write(ending.join(lines).encode(), "kallsyms"), path)
    assert (f"{KERNEL_TEXT + 0x110:#x}" if is_hidden else "schedule") in result.stdout
    assert ("perflens: [kernel.kallsyms]: " in result.stderr) == is_hidden


def test_a_function_without_lines_is_one_source_line(write):
    path = write(recording(kernel(), *(sample(5, 1, KERNEL_TEXT + at) for at in (0x110, 0x120))))
    names = write(b"%x T _text\n%x T schedule\n%x T _etext\n" % (
        KERNEL_TEXT, KERNEL_TEXT + 0x100, KERNEL_TEXT + 0x200), "kallsyms")
    [row] = rows("--sort", "srcline", "--kallsyms", names, path)
    assert (row["srcline"], row["samples"]) == ("schedule:?", 2)


def test_this_kernel_lends_no_names_to_another(write):
    path = write(recording(kernel(), sample(5, 1, KERNEL_TEXT + 0x110), feature=OTHER_KERNEL))
    assert rows(path)[0]["symbol"] == hex(KERNEL_TEXT + 0x110)
    assert "is not of the recorded kernel" in perflens("report", path).stderr


def test_report_by_keys_and_children(simple):
    for key, expected in [("comm", ["five", "six"]), ("pid", [5, 6]), ("tid", [5, 6])]:
        assert [(row[key], row["period"]) for row in rows("--sort", key, simple)] == list(
            zip(expected, [80, 20]))
    assert {row["cpu"]: row["samples"] for row in rows("--sort", "cpu", simple)} == {0: 1, 1: 2}
    # b is twice in one stack, and counts once.
    assert {row["dso"]: (row["period"], row["children_period"])
            for row in rows("--children", "--sort", "dso", simple)} == {
        "a": (10, 10), "b": (70, 80), "c": (20, 20)}


def test_children_without_periods_are_ranked_by_samples(write):
    path = write(recording(*(sample(5, 1, leaf, 0x9001, period=0) for leaf in [0x1000, 0x2000])))
    [row] = rows("--children", "--percent-limit", "60", path)
    assert (row["symbol"], row["children_share"]) == ("0x9000", 1)


def test_info_cuts_times_as_script_does(write):
    path = write(recording(sample(5, SECOND + 999, 0x1000), sample(5, 2**63 + 1, 0x1000)))
    assert "from 1.000000 to 9223372036.854775\n" in perflens("info", path).stdout


def test_losses_are_shown(simple):
    assert perflens_json("info", simple)["lost"] == 7
    assert dump("--type", "lost", simple)[0]["lost"] == 7
    assert "3 samples; 7 records lost; 5 frames unnamed" in perflens("fold", simple).stderr


@pytest.mark.parametrize("words, periods", [
    ("--pid 5", [10, 70]), ("--tid 6", [20]), ("--comm six,other", [20]), ("--cpu 1", [20, 70]),
    ("--time 1.5,2", [20]), ("--pid 5 --cpu 1", [70]), ("--event cpu-clock --pid 9", []),
])
def test_filters_are_shared(simple, words, periods):
    options = [*words.split(), simple]
    assert [record["period"] for record in dump("--type", "SAMPLE", *options)] == periods
    assert sum(fold("--weight", "period", *options).values()) == sum(periods)
    for command in ["info", "report"]:
        assert perflens_json(command, *options)["events"][0]["period"] == sum(periods)


@pytest.mark.parametrize("name", [b"\x1b]0;title\x07", b"a\nb 1\rc", b'"\\', b"\xff\xc3", b"a;b",
                                  "\x9b\u2028".encode(), b"%s%n", b" ", b""])
def test_names_stay_text(write, name):
    path = write(recording(comm(5, name), mmap(5, 0x1000, b"/absent/x" + name),
                           sample(5, 1, 0x1010)))
    for command in COMMANDS:
        result = perflens(command, path, text=False)
        text = (result.stdout + result.stderr).decode()
        assert not [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Zl")]
    assert perflens("dump", path).stdout.count("\n") == 3
    assert [(len(stack), count) for stack, count in fold(path).items()] == [(2, 1)]
    assert dump(path)[0]["comm"] == name.decode(errors="replace")
    assert rows(path)[0]["dso"] == "x" + name.decode(errors="replace")


@pytest.mark.parametrize("content, guess", [
    (b"", "empty"),
    (gzip.compress(recording(), mtime=0), "gzip"),
    (lzma.compress(recording()), "xz"),
    (b"\x7fELF\2\1\1" + bytes(99), "ELF"),
    (b"tree   102     9.262072:    1001001 cpu-clock: \n\t668636 f (a)\n", "perf script"),
    (b"# Samples: 4K of event 'cycles'\n", "perf report"),
    (bytes(200), "PERFILE2"),
    (recording()[:50], "cut short"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_files_are_told_what_they_are(write, content, guess):
    for result in [perflens("report", write(content), status=1, text=False),
                   perflens("dump", "-", input=content, status=1, text=False)]:
        assert guess in result.stderr.decode() and not result.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_statuses_and_output_files(command, simple, write, tmp_path):
    content, output = simple.read_bytes(), tmp_path / "output"
    expected = perflens(command, cwd=tmp_path).stdout
    assert not perflens(command, "-i", simple, "-o", output).stdout
    assert "No such file" in perflens(command, tmp_path / "absent", "-o", output, status=1).stderr
    assert "cpu-clock" in perflens(command, "-e", "cycles", simple, "-o", output, status=2).stderr
    perflens(command, "--pid", "x", simple, "-o", output, status=2)
    perflens(command, "--no-such-option", status=2)
    perflens(command, simple, "-o", simple, status=2)
    perflens(command, simple, "-o", "/dev/full", status=1)
    assert output.read_text() == expected and simple.read_bytes() == content
    assert sorted(os.listdir(tmp_path)) == ["output", "perf.data"]

    result = perflens(command, write(content[:-3], "cut"), status=3)
    assert result.stdout and "cut short" in result.stderr


def test_a_directory_is_merged_and_its_gaps_are_named(write, tmp_path):
    head = write(recording(*TASKS, feature=DIRECTORY), "data")
    write(SAMPLES[1], "data.0")
    write(b"", "data.1")
    write(SAMPLES[0] + SAMPLES[2], "data.2")
    for path in [tmp_path, head]:
        assert [record["period"] for record in dump("--type", "SAMPLE", path)] == [10, 20, 70]
    alone = perflens("info", "--json", "-", input=head.read_bytes(), text=False, status=3)
    assert "give the directory" in json.loads(alone.stdout)["damage"][0]

    (tmp_path / "data.1").unlink()
    write(SAMPLES[0] + SAMPLES[2][:-1], "data.2")
    result = perflens("fold", tmp_path, status=3)
    assert "data.1 is missing" in result.stderr and "data.2: " in result.stderr
    assert "2 samples" in result.stderr

    for name in ["data.1", "data"]:
        (tmp_path / name).unlink(missing_ok=True)
        os.mkfifo(tmp_path / name)
        assert name in perflens("info", tmp_path, status=1, timeout=10).stderr
