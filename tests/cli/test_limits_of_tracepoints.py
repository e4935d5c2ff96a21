"""Formats, print formats and filters, at their limits in docs/limits.md and just beyond."""

import os

import pytest

from perf_data import RAW, USUAL, Event, Made, tracepoint_format
from support import PERFLENS, dump, perflens, run
from tracing import trace, values

KIB = 1 << 10
BY_FIELD = "f0=7\n"


def traced(path, print_format, fields=1):
    """One sample, all of whose fields are 7."""
    recording = Made(Event(1, config=9, type=2, sample_type=USUAL | RAW))
    recording.describe_tracepoint(tracepoint_format(
        [(f"int f{index}", 0, 4, 1) for index in range(fields)], print_format))
    recording.sample(1, rest=recording.pack("Ii", 4, 7))
    return recording.save(path)


def printed(path, text, *arguments):
    print_format = ", ".join([f'"{text}"', *arguments])
    return perflens("script", "-F", "trace", traced(path, print_format)).stdout


def test_fields(path):
    assert len(dump(traced(path, '""', fields=1024))[0]["fields"]) == 1024
    result = perflens("dump", "--json", traced(path, '""', fields=1025), status=3)
    assert "too many fields" in result.stderr and '"SAMPLE"' in result.stdout


def test_size_of_a_print_format(path):
    text = "x" * (256 * KIB - len('""'))
    assert printed(path, text) == text + "\n"
    assert printed(path, text + "x") == BY_FIELD


@pytest.mark.parametrize("ending", ["", "."])
def test_conversions(path, ending):
    assert printed(path, "%d" * 512 + ending, *["REC->f0"] * 512) == "7" * 512 + ending + "\n"
    assert printed(path, "%d" * 513 + ending, *["REC->f0"] * 513) == BY_FIELD


def test_depth_of_an_argument(path):
    def nested(depth):
        return "(" * (depth - 1) + "REC->f0" + ")" * (depth - 1)
    assert printed(path, "%d", nested(64)) == "7\n"
    assert printed(path, "%d", nested(65)) == "?(f0=7)\n"


def test_text_of_a_sample(path):
    whole = "7".rjust(60000) * 5
    assert printed(path, "%60000d" * 5, *["REC->f0"] * 5) == whole[:256 * KIB - 1] + "\n"


@pytest.mark.parametrize("expression, limit, cause", [
    (lambda depth: "(" * depth + "pid > 0" + ")" * depth, 100, "nest too deeply"),
    (lambda size: f'filename != "{"x" * size}"', 255, "more than 255 bytes"),
], ids=["parentheses", "string"])
def test_filter(tracefs, expression, limit, cause):
    """The blanks make it too long for the kernel, which has limits of its own."""
    within, beyond = (["-e", "sched:sched_process_exec", "--filter",
                       expression(size) + " " * os.sysconf("SC_PAGE_SIZE")]
                      for size in (limit, limit + 1))
    assert values(trace(*within, "/bin/true", prefix=tracefs), "filename") == ["/bin/true"]
    assert cause in run(*tracefs, PERFLENS, "trace", *beyond, "true", status=2).stderr
