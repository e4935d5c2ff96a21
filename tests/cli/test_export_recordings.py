"""export and merging, on fresh recordings of perf's, and beside other tools."""

import json
import re
from collections import Counter

import pytest

from exports import Firefox, Pprof, all_weights, entries, export, row_weights, rows
from machine import need
from perf_tool import perf_record
from support import FIXTURES, compile_program, fold, perflens_json, run
from symbolizing import build_id

SOURCE = FIXTURES / "export/nested.c"
CLOCK = "cpu-clock/period=200000/u"
NESTING = ("inner", "middle", "outer", "main")


def record(folder, loops, *events):
    program = compile_program(SOURCE, folder / "nested", f"-DLOOPS={loops}", "-g", "-Wl,--build-id")
    return perf_record(folder / "perf.data", "-g", "--buildid-mmap", "-k", "CLOCK_MONOTONIC",
                       "-e", ",".join(events), program)


@pytest.fixture(scope="module")
def recorded(needs_perf, tmp_path_factory):
    return record(tmp_path_factory.mktemp("first"), 10**7, CLOCK, "page-faults/period=3/u")


@pytest.fixture(scope="module")
def rebuilt(needs_perf, tmp_path_factory):
    """Of another build, and as if from another host."""
    path = record(tmp_path_factory.mktemp("second"), 2 * 10**7, CLOCK)
    host = perflens_json("info", path)["features"]["hostname"].encode()
    field = host.ljust(64, b"\0")
    path.write_bytes(path.read_bytes().replace(field, b"elsewhere".ljust(64, b"\0")))
    return path


def reported(*paths, key="period"):
    return {event["name"]: event[key] for event in perflens_json("report", *paths)["events"]
            if event["samples"]}


def by_event(weights):
    totals = Counter()
    for (event, *_), weight in weights.items():
        totals[event] += weight
    return totals


def program_id(recording):
    return build_id(recording.parent / "nested")


def test_totals_are_those_of_report(recorded):
    weights = all_weights(recorded)
    assert by_event(weights) == reported(recorded) and len(reported(recorded)) == 2
    assert by_event(Pprof(recorded).weights(column=0)) == reported(recorded, key="samples")
    assert weights.most_common(1)[0][0][1:5] == NESTING
    assert all_weights(recorded, "--no-inline").most_common(1)[0][0][1:3] == NESTING[2:]

    symbols = Counter(row["symbol"] for row in rows(recorded, "-e", "cpu-clock"))
    table = perflens_json("report", "-e", "cpu-clock", "--sort", "symbol", recorded)["events"][0]
    assert symbols == {row["symbol"]: row["samples"] for row in table["rows"]}


def test_inlines_and_lines(recorded):
    pprof = Pprof(recorded)
    location = next(location for location in pprof.locations.values()
                    if pprof.names(location)[0] == "inner")
    assert pprof.names(location) == list(NESTING[:3])
    assert [line.line for line in location.line] in ([11, 17, 23], [12, 17, 23])
    assert pprof.text[pprof.functions[location.line[0].function_id].filename] == str(SOURCE)
    main = pprof.message.mapping[0]
    assert main.id == location.mapping_id and main.has_inline_frames
    assert pprof.text[main.build_id] == program_id(recorded)

    firefox = Firefox(recorded)
    stacks = (list(firefox.frames(stack)) for stack in range(len(firefox.tables["stackTable"])))
    frames = next(frames for frames in stacks if firefox.name(frames[0]) == "inner")[:4]
    assert [(frame["inlineDepth"], frame["line"]) for frame in frames[1:]] == [
        (1, 17), (0, 23), (0, 34)]
    symbol = firefox.tables["nativeSymbols"][frames[0]["nativeSymbol"]]
    assert firefox.text[symbol["name"]] == "outer"
    assert firefox.libs[symbol["libIndex"]]["codeId"] == program_id(recorded)

    row = next(row for row in rows(recorded) if row["frames"][0] == "inner")
    assert (row["symbol"], row["file"]) == ("outer", str(SOURCE)) and row["line"] in (11, 12)


def test_recordings_merge_by_name_and_keep_builds_apart(recorded, rebuilt):
    both = ["-e", "cpu-clock", recorded, rebuilt, recorded]
    parts = [Counter(fold("-e", "cpu-clock", path)) for path in both[2:]]
    assert fold(*both) == sum(parts, Counter())

    [outer] = [row for row in perflens_json("report", *both)["events"][0]["rows"]
               if row["symbol"] == "outer"]
    assert outer["samples"] == sum(count for part in parts for stack, count in part.items()
                                   if "outer" in stack[-3:])
    hosts = {row["host"]: row["samples"]
             for row in perflens_json("report", "--sort", "host", *both)["events"][0]["rows"]}
    assert hosts["elsewhere"] == parts[1].total() and len(hosts) == 2
    assert Counter(row["host"] for row in rows(*both)) == hosts

    pprof = Pprof(*both)
    assert pprof.weights() == row_weights(*both)
    assert {pprof.labels(sample)["host"] for sample in pprof.message.sample} == hosts.keys()
    assert sorted(pprof.text[mapping.build_id] for mapping in pprof.mappings.values()
                  if pprof.text[mapping.filename].endswith("/nested")) == sorted(
        [program_id(recorded), program_id(rebuilt)])
    assert [pprof.text[function.name] for function in pprof.functions.values()].count("outer") == 1


def test_go_tool_pprof(recorded, tmp_path):
    need("go")
    export("pprof", recorded, "-o", tmp_path / "profile.pb.gz")
    tops = {event: run("go", "tool", "pprof", "-top", "-unit=ns" if event == CLOCK else "-flat",
                       f"-sample_index={event}", tmp_path / "profile.pb.gz").stdout
            for event in reported(recorded)}
    assert {event: int(re.search(r"of (\d+)(ns)? total", top)[1])
            for event, top in tops.items()} == reported(recorded)
    assert "inner (inline)" in tops[CLOCK]


def test_duckdb(recorded, rebuilt, tmp_path):
    need("duckdb")
    export("jsonl", recorded, rebuilt, "-o", tmp_path / "rows.jsonl.gz")
    result = run("duckdb", "-json", "-c", "SELECT event, sum(weight)::BIGINT AS period "
                 "FROM 'rows.jsonl.gz' GROUP BY event", cwd=tmp_path)
    assert {row["event"]: row["period"]
            for row in json.loads(result.stdout)} == reported(recorded, rebuilt)


def test_beside_samply(rebuilt, tmp_path):
    need("samply")
    run("samply", "import", "-s", "-o", tmp_path / "samply.json", rebuilt)
    theirs, ours = json.loads((tmp_path / "samply.json").read_text()), Firefox(rebuilt)
    [their_thread] = [thread for thread in theirs["threads"] if thread["samples"]["length"]]
    [our_thread] = ours.threads
    assert our_thread["name"] == their_thread["name"]
    times = their_thread["samples"]["time"]
    assert [float(sample["timeDeltas"]) for sample in entries(our_thread["samples"])[1:]] == (
        pytest.approx([after - before for before, after in zip(times, times[1:])], abs=1e-6))
    [their_lib], [our_lib] = ([lib for lib in libs if lib["name"] == "nested"]
                              for libs in [theirs["libs"], ours.libs])
    assert our_lib == {**their_lib, "arch": our_lib["arch"]}
