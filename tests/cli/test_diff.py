"""What changed between two profiles, and when that fails a build."""

import collections
import random
import re
from statistics import NormalDist

import pytest

import made
import perf_data
from embedded import VERSION_1
from named import HOSTILE_NAMES, write_folded, write_named
from perf_tool import perf_record
from support import compile_program, perflens, perflens_json

BASE = {"main;parse": 4000, "main;solve": 5000, "main;print": 1000}
PROGRAM = """
#define WORK(name, count) __attribute__((noinline)) void name(void) \\
    { for (volatile long i = 0; i < count * 10000000L; i++); }
WORK(steady, 4) WORK(changing, AMOUNT)
int main(void) { steady(); changing(); }
"""


@pytest.fixture
def pair(tmp_path):
    return lambda before, after: [write_folded(tmp_path / "before", before),
                                  write_folded(tmp_path / "after", after)]


def rows(*arguments, **options):
    return {row["symbol"]: row for row in perflens_json("diff", *arguments, **options)["rows"]}


def test_shares_weights_and_noise(pair):
    paths = pair({**BASE, "main;gone": 2}, {**BASE, "main;parse": 14002})
    result = perflens_json("diff", *paths)
    assert result["noise_limit"] == pytest.approx(NormalDist().inv_cdf(1 - 0.01 / 4 / 2))
    assert result["total"]["period_change"] == 10000
    parse, *others = result["rows"]
    assert (parse["symbol"], parse["period_change"]) == ("parse", 10002)
    assert parse["before"] == {"samples": 4000, "period": 4000,
                               "share": pytest.approx(4000 / 10002)}
    assert parse["share_change"] == pytest.approx(14002 / 20002 - 4000 / 10002)
    assert {row["symbol"]: (row["share_is_noise"], row["period_is_noise"]) for row in others} == {
        "solve": (False, True), "print": (False, True), "gone": (True, True)}
    table = perflens("diff", *paths, "--percent-limit", "1").stdout
    assert re.search(r"49.99% +25.00% +-24.99% +5000 +5000 +\+0 ~ +\[unknown\] +solve\n", table)
    assert "gone" not in table


def test_children_count_recursion_once(pair):
    changes = rows("--children", *pair({"a;b;a;c": 10}, {"a;b;a;c": 10, "a": 5}))
    assert {name: row["after"]["samples"] for name, row in changes.items()} == {
        "a": 15, "b": 10, "c": 10}


@pytest.mark.parametrize("after, failing", [
    (BASE, []),
    ({**BASE, "main;parse": 5000}, ["both", "weight", "share"]),
    ({**BASE, "main;new": 1000}, ["both", "weight", "share"]),
    ({**BASE, "main;print": 1400}, []),
    ({**BASE, "main;solve": 1000}, ["share"]),
    ({stack: 2 * count for stack, count in BASE.items()}, ["weight"]),
    ({"main;parse": 800, "main;solve": 500, "main;print": 100}, ["share"]),
], ids=["same", "slower", "new", "below-limit", "faster", "all-slower", "shorter"])
def test_the_gate(pair, after, failing):
    for by in ["both", "weight", "share"]:
        result = perflens("diff", *pair(BASE, after), "--fail-above", "5", "--by", by,
                          status=4 * (by in failing))
        assert ("regression:" in result.stderr) == (by in failing) and result.stdout


def test_a_regression_keeps_its_output_and_its_row(pair, tmp_path):
    arguments = [*pair(BASE, {**BASE, "main;print": 2000}), "--fail-above", "5%"]
    perflens("diff", *arguments, "-o", tmp_path / "diff.html", status=4)
    assert (tmp_path / "diff.html").exists()
    [row] = rows(*arguments, "--percent-limit", "99", status=4).values()
    assert row["symbol"] == "print" and row["regression"]


def test_noise_does_not_trip_the_gate(pair):
    """Draws from one distribution, with a long tail and with very different sizes."""
    generator = random.Random(1)
    names, weights = [f"f{i}" for i in range(300)], [1 / (i + 1) ** 1.5 for i in range(300)]
    for sizes in [(30, 30), (1000, 1000), (50, 20000), (20000, 50)] * 8:
        draws = [collections.Counter(generator.choices(names, weights, k=size)) for size in sizes]
        perflens("diff", *pair(*draws), "--fail-above", "0", "--by", "share")


def test_a_few_long_samples_are_noise(tmp_path):
    short = [(b"app", 1 + i, 1000, [name]) for i in range(2000) for name in (b"wait", b"run")]
    *options, before = write_named(tmp_path, short, name="before.data")
    *_, after = write_named(tmp_path, [*short, (b"app", 9999, 10**7, [b"wait"])], name="after.data")
    wait = rows(*options, before, after, "--fail-above", "0")["wait"]
    assert wait["period_change"] == 10**7 and wait["period_is_noise"]


def test_periods_in_folded_text_are_not_taken_for_samples(pair):
    paths = pair({"a": 25 * 10**7, "b": 26 * 10**7}, {"a": 31 * 10**7, "b": 20 * 10**7})
    assert rows(*paths, "--fail-above", "1")["a"]["before"]["samples"] == 25


def test_functions_match_whatever_a_rebuild_does_to_their_names(pair):
    before = ["_Z1fi", "g.constprop.0", "g.cold", "_ZN1a1h17h0123456789abcdefE", "k(int) const",
              "A::operator()", "go.part.x"]
    after = ["_Z1fl", "g.isra.1", "g", "_ZN1a1h17hfedcba9876543210E", "_Z1kd", "_ZN1AclEv",
             "go.part.x"]
    changes = rows(*pair(dict.fromkeys(before, 1), dict.fromkeys(after, 1)))
    assert {name: row["period_change"] for name, row in changes.items()} == dict.fromkeys(
        ["f", "g", "a::h", "k", "A::operator()", "go.part.x"], 0)


@pytest.mark.parametrize("weight", ["samples", "period"])
def test_a_recording_equals_its_folded_stacks(tmp_path, weight):
    *options, recording = write_named(
        tmp_path, [(b"app", 1 + i, 250000, [b"main", b"f%d" % (i % 3)]) for i in range(100)])
    perflens("fold", "--weight", weight, *options, recording, "-o", tmp_path / "baseline")
    changes = rows(*options, tmp_path / "baseline", recording)
    assert {name: row["period_change"] for name, row in changes.items()} == {
        "f0": 0, "f1": 0, "f2": 0}


def assert_equals_its_baseline(folder, *arguments, fold=()):
    baseline = folder / "baseline"
    perflens("fold", "--weight", "samples", *fold, *arguments, "-o", baseline)
    *options, recording = arguments
    for sides in [baseline, recording], [recording, baseline]:
        for more in [], ["--children"]:
            changes = rows(*options, *more, *sides)
            assert {row["period_change"] for row in changes.values()} == {0}
    return changes


def test_a_baseline_matches_with_inlined_calls_and_without(tmp_path):
    assert {"carrier", "inlined"} < assert_equals_its_baseline(tmp_path, VERSION_1).keys()
    assert "inlined" not in assert_equals_its_baseline(tmp_path, VERSION_1, fold=["--no-inline"])


def test_a_baseline_matches_though_fold_respells_names(tmp_path):
    names = [b"Ljava/lang/String;::trim", *HOSTILE_NAMES]
    assert_equals_its_baseline(tmp_path, *write_named(
        tmp_path, [(b"a;b", 1, 9, [b"main", name]) for name in names],
        made.mmap(5, 0x1000, b"/absent/libfoo.so"), made.sample(5, 2, 0x1010),
        made.sample(5, 3, 0x9010)))


def test_a_thread_is_no_new_caller_beside_stacks_without_threads(tmp_path):
    *options, recording = write_named(tmp_path, [(b"app", 1, 9, [b"main", b"f"])])
    baseline = write_folded(tmp_path / "baseline", {"main;f": 1})
    assert rows(*options, "--children", baseline, recording).keys() == {"main", "f"}


def test_a_piped_recording_is_told_of_like_a_file(tmp_path):
    event = perf_data.Event(1, sample_type=perf_data.USUAL | perf_data.CALLCHAIN)
    recording = perf_data.Made(event)
    recording.sample(1, rest=recording.numbers(perf_data.CONTEXT_USER, 0x1010, 0x2010))
    path = recording.save(tmp_path / "perf.data")
    with path.open() as file:
        piped = perflens("diff", path, "-", stdin=file)
    named = perflens("diff", path, path)
    assert (piped.stdout, piped.stderr) == (named.stdout, named.stderr)


def test_hostile_names_stay_text(tmp_path):
    *options, path = write_named(tmp_path, [(b"app", 1, 1, [name]) for name in HOSTILE_NAMES])
    table = perflens("diff", *options, path, path).stdout
    assert "?[31mred?" in table and "broken\ufffd\ufffd" in table and "\x1b" not in table
    assert set(rows(*options, path, path)) == {name.decode(errors="replace")
                                               for name in HOSTILE_NAMES}


def test_what_cannot_be_compared_fails(tmp_path):
    paths = []
    for name, config, count in [("clock", 0, 1), ("faults", 2, 1), ("empty", 0, 0)]:
        recording = perf_data.Made(perf_data.Event(1, config))
        for time in range(count):
            recording.sample(1 + time)
        paths.append(recording.save(tmp_path / name))
    assert "cannot be compared" in perflens("diff", paths[0], paths[1], status=1).stderr
    assert "after has no samples" in perflens("diff", paths[0], paths[2], status=1).stderr
    assert "two profiles" in perflens("diff", paths[0], status=2).stderr
    assert "only one profile" in perflens("diff", "-", "-", status=2).stderr
    perflens("diff", paths[0], paths[0], "--json", "-o", tmp_path / "x.svg", status=2)


def test_two_builds_under_two_names(needs_perf, tmp_path):
    (tmp_path / "program.c").write_text(PROGRAM)
    before, after = (
        perf_record(tmp_path / f"{name}.data", "-e", "cpu-clock:u", "-F", "5000",
                    compile_program(tmp_path / "program.c", tmp_path / name, f"-DAMOUNT={amount}"))
        for name, amount in [("old", 1), ("new", 12)])
    changing = rows(before, after, "--fail-above", "20", status=4)["changing"]
    assert changing["regression"] and changing["dso"] == "new" and changing["before"]["samples"]
    perflens("diff", after, after, "--fail-above", "0")
