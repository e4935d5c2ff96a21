"""Each real recording of the corpus, rewritten in each form."""

import re
import struct

import pytest

from perf_data import AUXTRACE, features_of, kernel_records, records_of
from support import CORPUS_FIGURES, dump, perflens, perflens_json, run

REMADE = {"aux_index", "compression", "event_descriptions", "sample_times"}

each_file = pytest.mark.parametrize("name", CORPUS_FIGURES)


def figures(info):
    events = [{**event, "attr": {**event["attr"], "size": 0, "tail": 0}}
              for event in info["events"]]
    records = {type: count for type, count in info["records"].items()
               if not type.startswith("HEADER_")}
    return events, records, info["lost"]


def fields(path):
    return [{key: value for key, value in record.items() if key not in ("file_offset", "raw")}
            for record in dump("--order", "file", path) if not record["type"].startswith("HEADER_")]


@each_file
def test_every_form_holds_the_same(corpus, tmp_path, name):
    source, plain, status = corpus / name, tmp_path / "plain", CORPUS_FIGURES[name]["status"]
    perflens("rewrite", "-o", plain, source, status=status)
    before, after = perflens_json("info", source, status=status), perflens_json("info", plain)
    assert figures(after) == figures(before)
    for feature in before["features"].keys() - REMADE:
        assert after["features"][feature] == before["features"][feature]

    if before["byte_order"] == "big":
        assert fields(plain) == fields(source)
    elif "compression" not in before["features"] and status == 0:
        assert kernel_records(plain) == kernel_records(source)

    places = [(at, 48) for at, type, _ in records_of(plain) if type == AUXTRACE]
    assert list(struct.iter_unpack("<QQ", features_of(plain).get(18, b"")[8:])) == places

    for form in ["-z"], ["--pipe"], ["--pipe", "-z"]:
        perflens("rewrite", "-o", tmp_path / "form", *form, plain)
        perflens("rewrite", "-o", tmp_path / "back", tmp_path / "form")
        back = perflens_json("info", tmp_path / "back")
        assert figures(back) == figures(before)
        assert kernel_records(tmp_path / "back") == kernel_records(plain)
        assert (features_of(tmp_path / "back").get(1, b"").rstrip(b"\0")
                == features_of(plain).get(1, b"").rstrip(b"\0"))  # A pipe pads tracing data.
        for feature in after["features"].keys() - REMADE - {"tracing_data"}:
            assert back["features"][feature] == after["features"][feature]


@each_file
def test_filtered_file_folds_as_the_filter_does(corpus, tmp_path, name):
    source, status = corpus / name, CORPUS_FIGURES[name]["status"]
    info = perflens_json("info", source, status=status)
    events = [event["name"] for event in info["events"] if event["samples"]]
    if not events or "first_time" not in info:
        pytest.skip("it has no timed samples")
    middle = (info["first_time"] + info["last_time"]) // 2
    for span in ",{}.{:09}", "{}.{:09},":
        wanted = ["--event", events[-1], "--time", span.format(*divmod(middle, 10**9))]
        perflens("rewrite", "-o", tmp_path / "out", *wanted, source, status=status)
        assert (perflens("fold", tmp_path / "out").stdout
                == perflens("fold", *wanted, source, status=status).stdout)


@each_file
def test_perf_reads_the_compatible_forms(corpus, needs_perf, tmp_path, name):
    source, status = corpus / name, CORPUS_FIGURES[name]["status"]
    expected = CORPUS_FIGURES[name]["records"].get("SAMPLE", 0)
    for form in [], ["-z"]:
        perflens("rewrite", "--compat", "-o", tmp_path / "out", *form, source, status=status)
        report = run("perf", "report", "--stats", "-i", tmp_path / "out").stdout
        count = re.search(r"\bSAMPLE events: +(\d+)", report.split("stats:")[1])
        assert (int(count[1]) if count else 0) == expected

    # `perf report --stats` reads no pipe that is compressed or has tracing data, not even perf's.
    if 0 < expected < 5000:
        piped = perflens("rewrite", "--compat", "-z", "-o", "-", source, status=status, text=False)
        lines = run("perf", "script", "-D", "--itrace=e", "-G", "-F", "tid", "-i", "-",
                    input=piped.stdout, text=False).stdout
        assert lines.count(b": PERF_RECORD_SAMPLE(") == expected
