"""Reads each export back into the same form: a Counter of weights by event and stack."""

import functools
import gzip
import importlib.util
import json
import tempfile
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from support import perflens, run

PROFILE_PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")


def export(format, *arguments, **options):
    return perflens("export", "--format", format, *arguments, text=False, **options).stdout


@functools.cache
def pprof_schema():
    if not PROFILE_PROTO.exists():
        pytest.skip("golang-github-google-pprof-dev, which has profile.proto, is not installed")
    with tempfile.TemporaryDirectory() as folder:
        run("protoc", f"--python_out={folder}", f"-I{PROFILE_PROTO.parent}", PROFILE_PROTO)
        spec = importlib.util.spec_from_file_location("profile_pb2", f"{folder}/profile_pb2.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module.Profile


class Pprof:
    def __init__(self, *arguments, **options):
        self.message = pprof_schema().FromString(
            gzip.decompress(export("pprof", *arguments, **options)))
        self.text = list(self.message.string_table)
        assert self.text[0] == ""
        self.mappings, self.locations, self.functions = (
            self.by_id(getattr(self.message, name)) for name in ["mapping", "location", "function"])
        self.types = [(self.text[type.type], self.text[type.unit])
                      for type in self.message.sample_type]

    @staticmethod
    def by_id(messages):
        result = {message.id: message for message in messages}
        assert len(result) == len(messages) and 0 not in result
        return result

    def names(self, location):
        """The innermost first. An address without a name is labelled as report does it."""
        mapping = self.mappings[location.mapping_id] if location.mapping_id else None
        assert not mapping or mapping.memory_start <= location.address < mapping.memory_limit
        if location.line:
            return [self.text[self.functions[line.function_id].name] for line in location.line]
        if not mapping or location.address >> 63:
            return [hex(location.address)]
        offset = location.address - mapping.memory_start + mapping.file_offset
        return [f"[{Path(self.text[mapping.filename]).name}]+{offset:#x}"]

    def labels(self, sample):
        return {self.text[label.key]: self.text[label.str] or label.num for label in sample.label}

    def weights(self, column=1):
        result = Counter()
        for sample in self.message.sample:
            stack = [name for id in sample.location_id for name in self.names(self.locations[id])]
            values = sample.value[column::2]
            for (event, _), value in zip(self.types[1::2], values, strict=True):
                result[event, *stack] += value
        return +result


def entries(table):
    """A table of columns, as a list of rows."""
    columns = {name: column for name, column in table.items() if isinstance(column, list)}
    assert {len(column) for column in columns.values()} == {table["length"]}
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


class Firefox:
    def __init__(self, *arguments, **options):
        profile = json.loads(export("firefox", *arguments, **options), parse_float=Decimal)
        self.meta, self.libs, self.threads = profile["meta"], profile["libs"], profile["threads"]
        self.text = profile["shared"].pop("stringArray")
        self.tables = {name: entries(table) for name, table in profile["shared"].items()}
        assert len({thread["tid"] for thread in self.threads}) == len(self.threads)
        mains = [thread["pid"] for thread in self.threads if thread["isMainThread"]]
        assert len(mains) == len(set(mains))

    def frames(self, stack):
        while stack is not None:
            entry = self.tables["stackTable"][stack]
            assert entry["prefix"] is None or entry["prefix"] < stack
            yield self.tables["frameTable"][entry["frame"]]
            stack = entry["prefix"]

    def name(self, frame):
        return self.text[self.tables["funcTable"][frame["func"]]["name"]]

    def weights(self, only_event):
        result = Counter()
        for thread in self.threads:
            event = thread["name"].partition(" (")[2][:-1] or only_event
            scale = 10**6 if thread["samples"]["weightType"] == "tracing-ms" else 1
            for sample in entries(thread["samples"]):
                stack = map(self.name, self.frames(sample["stack"]))
                result[event, *stack] += int(sample["weight"] * scale)
        return result


def rows(*arguments, **options):
    lines = export("jsonl", *arguments, **options).decode().split("\n")
    assert lines.pop() == ""
    return [json.loads(line) for line in lines]


def row_weights(*arguments, **options):
    result = Counter()
    for row in rows(*arguments, **options):
        result[row["event"], *row["frames"]] += row["weight"]
    return result


def all_weights(*arguments, event="cpu-clock", **options):
    """Checks that the three formats agree. `event` is the name to use if there is only one."""
    weights = row_weights(*arguments, **options)
    assert Pprof(*arguments, **options).weights() == weights
    assert Firefox(*arguments, **options).weights(event) == weights
    return weights
