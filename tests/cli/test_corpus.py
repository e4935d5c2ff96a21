"""Recordings of other machines and other versions of perf, against their known answers."""

import gzip
import json
import re
from collections import Counter

import pytest

from support import CORPUS, CORPUS_FIGURES, dump, fold, perflens, perflens_json

PERF_OWN_TYPES = re.compile(
    r"HEADER_|FINISHED_|ID_INDEX|AUXTRACE|THREAD_MAP|CPU_MAP|STAT|EVENT_UPDATE|TIME_CONV|BPF_META")


def with_companion(suffix):
    return [name for name in CORPUS_FIGURES if (CORPUS / (name + suffix)).exists()]


def kernel_types(counts):
    return {name: count for name, count in counts.items() if not PERF_OWN_TYPES.match(name)}


def sums(samples):
    totals = {key: sum(sample.get(key, 0) for sample in samples) for key in ["time", "period"]}
    totals["ip"] = sum(int(sample.get("ip", "0"), 16) for sample in samples)
    totals["tid"] = sum(sample.get("tid", 0) % 2**32 for sample in samples)
    totals["callchain_entries"] = sum(len(sample.get("callchain", [])) for sample in samples)
    totals["branch_entries"] = sum(len(sample.get("branches", [])) for sample in samples)
    return {key: total % 2**64 for key, total in totals.items()}


@pytest.mark.parametrize("name", CORPUS_FIGURES)
def test_figures(corpus, name):
    expected = CORPUS_FIGURES[name]
    records = dump(corpus / name, status=expected["status"])
    assert kernel_types(Counter(record["type"] for record in records)) == expected["records"]
    assert sums([record for record in records if record["type"] == "SAMPLE"]) == expected["sums"]

    # `info` reads in file order, and here through a pipe.
    piped = perflens("info", "--json", "-", input=(corpus / name).read_bytes(), text=False,
                     status=expected["status"])
    info = json.loads(piped.stdout)
    assert info["records"] == Counter(record["type"] for record in records)
    assert info["complete"] == (expected["status"] == 0)

    report = perflens_json("report", "--children", corpus / name, status=expected["status"])
    assert ([(event["samples"], event["period"]) for event in report["events"]] ==
            [(event["samples"], event["period"]) for event in info["events"]])


@pytest.mark.parametrize("name", with_companion(".script.txt"))
def test_samples_are_those_of_perf_script(corpus, name):
    text = (corpus / (name + ".script.txt")).read_text()
    heads = re.findall(r"^ *\S+ +(\d+) +(?:\[\d+\] +)?(\d+)\.(\d{9}): +(\d*) *(\S+): ", text, re.M)
    assert heads
    samples = dump("--type", "SAMPLE", corpus / name)
    moments = [(int(tid), int(seconds + nanoseconds)) for tid, seconds, nanoseconds, *_ in heads]
    assert [(sample["tid"], sample["time"]) for sample in samples] == list(dict.fromkeys(moments))

    for event in perflens_json("info", corpus / name)["events"]:
        periods = [int(period or 1) for *_, period, called in heads if called == event["name"]]
        assert (event["samples"], event["period"]) == (len(periods), sum(periods))


@pytest.mark.parametrize("name", with_companion(".header.txt"))
def test_features_are_those_of_perf_report(corpus, name):
    text = (corpus / (name + ".header.txt")).read_text()
    header = {key: value.strip() for key, value in re.findall(r"^# (.+?) : (.*)", text, re.M)}
    info = perflens_json("info", corpus / name)
    features = info["features"]
    assert info["byte_order"] == "big"
    assert features["hostname"] == header["hostname"]
    assert features["kernel_release"] == header["os release"]
    assert features["perf_version"] == header["perf version"]
    assert features["arch"] == header["arch"]
    assert features["cpu_counts"]["online"] == int(header["nrcpus online"])
    assert f"{features['memory_kb']} kB" == header["total memory"]
    assert " ".join(features["command_line"]) == header["cmdline"]
    assert [event["name"] for event in info["events"]] == re.findall(r"name = ([^,]+),", text)


@pytest.mark.parametrize("name", ["aarch64/fp.data", "aarch64/dwarf-hdr.data"])
def test_leaves_are_named_as_on_the_recording_machine(corpus, name):
    text = (corpus / (name + ".script.txt")).read_text()
    expected = Counter(re.findall(r": \s+[0-9a-f]+ (leaf_[ab])\b", text))
    leaves = Counter()
    for stack, count in fold("--symfs", (corpus / name).parent / "root", corpus / name).items():
        leaves[stack[-1]] += count
    assert expected and {leaf: leaves[leaf] for leaf in expected} == expected


@pytest.mark.parametrize("name", ["callchain.data", "pipe.data", "zstd.data"])
def test_kernel_stacks_are_those_of_the_recording_machine(corpus, name, tmp_path):
    kallsyms = tmp_path / "kallsyms"
    kallsyms.write_bytes(gzip.decompress((corpus / "s390x/kallsyms.gz").read_bytes()))
    samples = (corpus / f"s390x/{name}.script.txt").read_text().split("\n\n")
    chains = [re.findall(r" (\S+)\+0x\S+ \(\[kernel", sample) for sample in samples]
    expected = Counter(("tree", *reversed(chain)) for chain in chains if chain)
    stacks = fold("--kallsyms", kallsyms, corpus / "s390x" / name)
    assert expected and {stack: stacks.get(stack) for stack in expected} == expected


def test_counts_are_those_of_perf_stat_report(corpus):
    text = (corpus / "s390x/stat.data.stat-report.txt").read_text()
    for event in perflens_json("info", corpus / "s390x/stat.data")["events"]:
        count = f"{event['count'] / 1e6:.2f} msec" if event["unit"] == "ns" else event["count"]
        assert re.search(f" {count} +{event['name']} ", text)
