"""The stored form of self-contained recordings."""

import pytest

from embedded import STRINGS, TABLES, VERSION_1, body, number, recording, section
from perf_data import CALLCHAIN, CONTEXT_USER, SAMPLE_ID_ALL, USUAL, Event, Made, features_of
from support import fold, perflens, perflens_json

EXCLUDE_CALLCHAIN_USER = 22
NAMED = {("app", "ns::f", "tiny"): 1, ("app", "tiny"): 1, ("app", "old"): 1, ("app", "new"): 1}
UNNAMED = {("app", "[app]"): 2, ("app", "[anon]"): 2}


def test_the_stored_file_of_version_1_reads_as_it_always_did():
    start = ("carrier", "_start", "__libc_start_main_impl", "__libc_start_call_main", "main")
    assert fold(VERSION_1) == {
        (*start, "burner", "inlined"): 1,
        (*start, *["recurse"] * 151, "burner", "inlined"): 1,
        (*start, "faulting", "__restore_rt", "handler", "burner", "inlined"): 2,
        (*start, "run_generated", "generated"): 13,
        ("carrier", "[truncated]", "beyond_the_copy", "burner", "inlined"): 2,
    }
    assert "0 frames unnamed; 2 stacks truncated (10.5% beyond the stack copy" in perflens(
        "fold", VERSION_1).stderr
    assert " 4  /opt/carrier.c:19\n" in perflens("report", "--sort", "srcline", VERSION_1).stdout
    assert perflens_json("info", VERSION_1)["embedded_symbols"] == {
        "version": 1, "binaries": 1, "places": 16, "jit_functions": 1}
    assert "embedded, version 1" in perflens("info", VERSION_1).stdout


@pytest.mark.parametrize("order", "<>")
def test_a_section_has_no_byte_order(tmp_path, order):
    path = recording(tmp_path, section(body()), order)
    assert fold(path) == NAMED
    text = perflens("script", "-F", "ip,sym,symoff,srcline", path).stdout
    assert "ns::f+0x8\n  app.c:3\n" in text and "tiny@V1+0x0" in text
    assert "app.c:99" in text and "app.c:98" not in text
    perflens("rewrite", "-o", tmp_path / "native.data", path)
    assert fold(tmp_path / "native.data") == NAMED


def test_new_columns_and_tables_are_skipped(tmp_path):
    grown = {name: [row + [2**40, 5] for row in rows] for name, rows in TABLES.items()}
    assert fold(recording(tmp_path, section(body(**grown, more=[[1]])) + bytes(9))) == NAMED


def test_a_later_version_is_said_and_carried(tmp_path):
    path = recording(tmp_path, b"PFLNAMES\2\xff\xff")
    assert fold(path) == UNNAMED
    for command in ["fold", "script", "info"]:
        assert "of version 2, and this perflens reads up to" in perflens(command, path).stderr
    perflens("rewrite", "-o", tmp_path / "copy.data", path)
    assert features_of(tmp_path / "copy.data")[200] == b"PFLNAMES\2\xff\xff"


def test_someone_elses_feature_200_is_not_ours(tmp_path):
    path = recording(tmp_path, b"ANOTHERS" + section(body())[8:])
    assert fold(path) == UNNAMED
    assert "embedded" not in perflens("fold", path).stderr
    assert "embedded_symbols" not in perflens_json("info", path)
    assert "replaced the header feature 200" in perflens(
        "rewrite", "--embed-symbols", "-o", tmp_path / "ours.data", path).stderr


def with_cell(name, row, column, value):
    rows = [list(cells) for cells in TABLES[name]]
    rows[row][column] = value
    return section(body(**{name: rows})), name


@pytest.mark.parametrize("feature, blamed", [
    with_cell("modules", 0, 8, 6), with_cell("modules", 0, 9, 9), with_cell("modules", 0, 11, 3),
    with_cell("places", 1, 0, 0x10), with_cell("places", 0, 1, 9), with_cell("places", 0, 4, 3),
    with_cell("frames", 1, 3, 2), with_cell("frames", 1, 0, 0), with_cell("frames", 0, 2, 2**32),
    with_cell("jits", 0, 5, 3), with_cell("codes", 0, 2, 0), with_cell("codes", 0, 3, 9),
    with_cell("codes", 1, 4, 3), with_cell("codes", 1, 5, 2), with_cell("lines", 0, 0, 2**32),
    with_cell("lines", 0, 1, 2**32), with_cell("lines", 0, 2, 9),
    with_cell("codes", 0, 5, 2),
    (section(body(frames=[[3, 0, 0, caller] for caller in range(8193)])), "frames"),
    (section(body(places=[[1, 2]])), "places"),
    (section(body(STRINGS + ["old"])), "strings"),
    (section(number(2**30)), "strings"),
    (section(body())[:-1], "body"),
    (b"PFLNAMES\0", "version"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damage_costs_only_the_names(tmp_path, feature, blamed):
    result = perflens("fold", "--weight", "samples", recording(tmp_path, feature), status=3)
    assert result.stdout == "app;[anon] 2\napp;[app] 2\n"
    assert "embedded symbols" in result.stderr and f'"{blamed}"' in result.stderr


def test_rewriting_drops_a_damaged_section(tmp_path):
    output = tmp_path / "mended.data"
    result = perflens("rewrite", "-o", output, recording(tmp_path, section(body())[:-1]), status=3)
    assert "dropped the embedded symbols: they are damaged" in result.stderr
    assert fold(output) == UNNAMED


def chain_recording(folder, chain, *flags):
    made = Made(Event(1, sample_type=USUAL | CALLCHAIN, flags=(SAMPLE_ID_ALL, *flags)))
    made.comm(0, 1, "app")
    made.mmap(0, 1, 0x1000, "/gone/app")
    made.sample(1, rest=made.numbers(CONTEXT_USER, *chain))
    return made.save(folder / "perf.data")


@pytest.mark.parametrize("sentinel, cause", [
    (0xf01, "too deep"), (0xf02, "not unwound"), (0xf03, "deferred"), (0xf04, "stack copy"),
    (0xf05, "unwind data"), (0xf06, "try --symfs"), (0xf07, "branch"), (0xf08, "could not read"),
    (0xfff, "unwind data")])
def test_each_sentinel_is_its_cause(tmp_path, sentinel, cause):
    result = perflens("fold", chain_recording(tmp_path, [0x1010, sentinel], EXCLUDE_CALLCHAIN_USER))
    assert result.stdout == "app;[truncated];[app] 1\n"
    assert cause in result.stderr.partition("1 stack truncated")[2]


@pytest.mark.parametrize("ending, flags", [([0xf04], []), ([0xf04, 0xf00], [22]), ([2], [22])])
def test_a_small_address_is_no_sentinel(tmp_path, ending, flags):
    assert fold(chain_recording(tmp_path, [0x1010, *ending], *flags)) == {
        ("app", "[unknown]", "[app]"): 1}


@pytest.mark.parametrize("flags, outermost", [([], "[truncated]"), ([22], "[app]")])
def test_only_the_kernel_stops_at_127_frames(tmp_path, flags, outermost):
    [stack] = fold(chain_recording(tmp_path, [0x1010] * 127, *flags))
    assert stack[1] == outermost
