"""Folded stacks from other tools, in place of a recording."""

import gzip
import itertools
import os
import socket
import threading

import pytest

from named import write_folded, write_named
from support import fold, parse_folded, perflens, perflens_json

TEXT = "main;parse;read token 30\nmain;parse 10\nmain;<lambda> (a.py:3) 55\nidle 5\n"
STACKS = parse_folded(TEXT)


def folded(content, *arguments, **options):
    return perflens("fold", "-", *arguments, input=content, **options)


@pytest.mark.parametrize("text", [
    TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), TEXT.rstrip(),
    "\ufeff" + TEXT, "\n" + TEXT.replace("\n", "\n \n"), "# a comment\n" + TEXT,
    TEXT.replace(" 30", "\t 30.0 "), TEXT.replace(" 10", "; 10"),
    TEXT.replace(" 55", " 50") + "main;<lambda> (a.py:3) 5\nnever 0",
], ids=["plain", "crlf", "cr", "no-final-newline", "bom", "blank-lines", "comment", "spaces",
        "final-semicolon", "repeats"])
def test_spellings_give_the_same_stacks(tmp_path, text):
    (tmp_path / "stacks").write_bytes(text.encode())
    assert fold(tmp_path / "stacks") == parse_folded(folded(text).stdout) == STACKS


def test_report_counts_self_and_total():
    [event] = perflens_json("report", "--children", "-", input=TEXT)["events"]
    rows = {row["symbol"]: (row["samples"], row["children_samples"]) for row in event["rows"]}
    assert event["samples"] == 100 and rows["parse"] == (10, 40) and rows["main"] == (0, 95)
    [event] = perflens_json("report", "-", input=TEXT)["events"]
    assert [row["samples"] for row in event["rows"]] == [55, 30, 10, 5]


def test_clones_are_their_function_but_a_rust_name_keeps_its_dots():
    names = ["_Z17handle_connectionv", "_Z17handle_connectionv.cold",
             "_ZN4a..b1f17h0123456789abcdefE"]
    assert fold("-", input="".join(f"{name} 1\n" for name in names)) == {
        ("handle_connection",): 2, ("a::b::f",): 1}


def test_suffixes_tell_the_kind_of_code():
    [event] = perflens_json("report", "-", input="a;b_[k] 3\na;c_[j] 2\na;d_[i] 1\n")["events"]
    assert [(row["dso"], row["symbol"]) for row in event["rows"]] == [
        ("[kernel.kallsyms]", "b"), ("[jit]", "c"), ("[unknown]", "d")]


@pytest.mark.parametrize("order", [1, -1])
def test_fractions_become_millionths_in_every_file(tmp_path, order):
    paths = [write_folded(tmp_path / "whole", {"a": 2}),
             write_folded(tmp_path / "parts", {"a": 0.25, "b": "0.00000001", "c": "0.9999999"})]
    result = perflens("fold", *paths[::order])
    assert parse_folded(result.stdout) == {("a",): 2250000, ("b",): 1, ("c",): 1000000}
    assert "millionths" in result.stderr


def test_huge_counts_stay_exact_and_are_no_samples():
    result = folded(f"a {2**64 - 2}\nb 1\n")
    assert result.stdout == f"a {2**64 - 2}\nb 1\n" and "taken as weights" in result.stderr
    assert fold("-", input="a 25000000\nb 750000\n") == {("a",): 100, ("b",): 3}


@pytest.mark.parametrize("content, cause", [
    (b"a;b 1\n\na;c\n", 'line 3 of the folded stacks ends in "a;c"'),
    (b"a;b -4\n", "line 1"), (b"a;b 1,5\n", '"a;b 1,5"'), (b"a;b 1\na;b 1e3\n", "line 2"),
    (b"a %d\n" % 2**64, "64 bits"), (b"a %d\nb %d\n" % (2**63, 2**63), "at line 2"),
    (b"a %d.5\n" % 2**60, "64 bits"), (b"a;b 1\n" * 20000 + b"\0 1\n", "line 20001"),
    (gzip.compress(TEXT.encode()), "gzip"),
    (b"dd 12 [000] 9.262072: raw_syscalls:sys_exit: NR 0 = 1\n", "perf script"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_is_refused_with_its_cause(content, cause):
    result = folded(content, status=1, text=False)
    assert cause in result.stderr.decode() and not result.stdout


def test_filters_are_refused_and_not_ignored():
    assert "to filter by" in folded(TEXT, "--pid", "1", status=2).stderr


def test_a_stack_may_be_very_deep():
    text = ";".join(f"f{i % 7}" for i in range(100000)) + " 1\n"
    assert folded(text).stdout == text
    assert perflens("flame", "--format", "svg", "-o", "-", "-", input=text).stdout


def test_looking_at_a_pipe_or_socket_consumes_nothing(tmp_path):
    *options, recording = write_named(tmp_path, [(b"app", 1, 1, [b"main"])])
    os.mkfifo(tmp_path / "fifo")
    for content, stacks in [(TEXT.encode(), STACKS),
                            (recording.read_bytes(), {("app", "main"): 1})]:
        threading.Thread(target=(tmp_path / "fifo").write_bytes, args=[content]).start()
        assert fold(*options, tmp_path / "fifo") == stacks
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(content)
            ours.shutdown(socket.SHUT_WR)
            assert fold(*options, "-", stdin=theirs) == stacks


@pytest.mark.parametrize("order", itertools.permutations(range(4)))
def test_variants_of_a_constructor_are_one_row_beside_an_overload(tmp_path, order):
    names = [b"_ZN1AC1Ei", b"_ZN1AC2Ei", b"_ZN1AC3Ei", b"_ZN1AC1El"]
    recording = write_named(tmp_path, [(b"app", 1 + time, 1, [names[which]])
                                       for time, which in enumerate(order)])
    assert fold(*recording) == {("app", "A::A(int)"): 3, ("app", "A::A(long)"): 1}
