"""The frames at addresses of a binary: the library's, and llvm-symbolizer's."""

import json
import os
import random
import re
from collections import namedtuple

from support import BUILD, run

SYMBOLIZE = BUILD / "tests/fixtures/binary/symbolize"

Frame = namedtuple("Frame", "name file line")
Section = namedtuple("Section", "address offset size")


def sections(binary):
    rows = re.findall(r"\] (\.\S+) +\S+ +([0-9a-f]+) ([0-9a-f]+) ([0-9a-f]+) ",
                      run("readelf", "-SW", binary).stdout)
    return {name: Section(*(int(number, 16) for number in numbers)) for name, *numbers in rows}


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def code_places(binary, most=4000):
    """Pairs of an address in .text and its file offset."""
    text = sections(binary)[".text"]
    steps = random.Random(1).sample(range(text.size), min(most, text.size))
    return [(text.address + step, text.offset + step) for step in steps]


def our_frames(binary, places, *flags, prefix=(), **options):
    """A list of frames for each place, and the warnings."""
    result = run(*prefix, SYMBOLIZE, *flags, binary, errors="replace",
                 input="".join(f"{offset}\n" for _, offset in places), **options)
    chains = [[]]
    for row in result.stdout.split("\n")[:-1]:
        if row:
            name, file, line = row.split("\t")
            chains[-1].append(Frame(name, file and os.path.normpath(file), int(line)))
        else:
            chains.append([])
    return chains[:-1], result.stderr


def llvm_frames(binary, places):
    output = run("llvm-symbolizer", "--no-demangle", "--output-style=JSON", f"--obj={binary}",
                 input="".join(f"{address:#x}\n" for address, _ in places)).stdout
    return [[Frame(frame["FunctionName"], frame["FileName"] and os.path.normpath(frame["FileName"]),
                   frame["Line"]) for frame in json.loads(row)["Symbol"]]
            for row in output.splitlines()]


def agree(ours, theirs):
    """llvm-symbolizer does not qualify names, and chooses among aliases in another way."""
    if len(theirs) == 1 and not theirs[0].line:
        return len(ours) <= 1 and not any(frame.line for frame in ours)
    return (len(ours) == len(theirs)
            and all(a[1:] == b[1:] or a.line == b.line == 0 for a, b in zip(ours, theirs))
            and all(a.name == b.name or a.name.endswith("::" + b.name)
                    for a, b in zip(ours[:-1], theirs)))
