#!/usr/bin/env python3
"""Checks with abidiff that the public headers still suit programs built with the baseline's.

The ABI is read from a small library that is made from the headers alone. So it has every type, even
an enum that no function takes, and no change behind the headers can touch it. The growth that
docs/compatibility.md allows is taken out before the comparison.
"""

import argparse
import lzma
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

ROOT = Path(__file__).resolve().parents[1]
BASELINE = ROOT / "tests/install/baseline.abi.xz"

# Programs get these only by pointer, and one at a time.
LENT_STRUCTS = re.compile(
    r"pfl_(profile_(recording|event|frame|stack|thread|row|sample|trace)|function|change|container"
    r"|embedded_symbols|event_spec|event_summary|record_count|field|mapping|thread|monitor_event"
    r"|monitor_totals|selected|stack|tracepoint)")
GROWING_CONSTANTS = re.compile(
    r"PFL_(SORT_KEY_COUNT|STACK_END_COUNT|NAMING_COUNT|ATTR_SIZE_KNOWN)")


def declared_functions(include: Path) -> list[str]:
    """The functions that the headers declare and the library must export."""
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "declarations")
        subprocess.run(["gcc", "-fsyntax-only", "-aux-info", listing, "-xc",
                        include / "perflens/perflens.h"], check=True)
        return sorted(re.findall(r"\*/ extern [^(]*\b(pfl_\w+) \(", listing.read_text()))


def describe(include: Path, folder: Path) -> str:
    """The headers' ABI in abidw's XML, as a variable for each function and each type."""
    headers = "".join(path.read_text() for path in sorted(include.glob("perflens/*.h")))
    types = re.findall(r"^(struct|enum) (pfl_\w+) \{", headers, re.MULTILINE)
    (folder / "abi.c").write_text("\n".join([
        "#include <perflens/perflens.h>",
        *(f"__typeof__({name}) *function_{name};" for name in declared_functions(include)),
        *(f"{kind} {name} *{kind}_{name};" for kind, name in types)]))
    subprocess.run(["gcc", "-g", "-shared", "-nostdlib", "-I", include, "abi.c", "-o", "abi.so"],
                   cwd=folder, check=True)
    return subprocess.check_output(
        ["abidw", "--no-architecture", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs",
         "abi.so"], cwd=folder, text=True)


def members(struct: Element) -> dict[str, Element]:
    return {variable.attrib["name"]: member
            for member in struct.findall("data-member") for variable in member}


def offset(member: Element) -> int:
    return int(member.attrib["layout-offset-in-bits"])


def take_out_growth(old: Element, new: Element) -> None:
    """Removes the members that `new` has gained in the room that `old` left, or past its end."""
    old_members, new_members = members(old), members(new)
    if "room_to_grow" in old_members:
        start = offset(old_members["room_to_grow"])
        old.remove(old_members.pop("room_to_grow"))
    elif ("size" in old_members and offset(old_members["size"]) == 0
          or LENT_STRUCTS.fullmatch(old.attrib["name"])):
        start = int(old.attrib["size-in-bits"])
        new.set("size-in-bits", str(min(start, int(new.attrib["size-in-bits"]))))
    else:
        return
    for name, member in new_members.items():
        if name not in old_members and offset(member) >= start:
            new.remove(member)


def structs(abi: Element) -> dict[str, Element]:
    return {struct.attrib["name"]: struct
            for struct in abi.iterfind(".//class-decl[data-member]")
            if struct.attrib["name"].startswith("pfl_")}


def compare(old: Element, new: Element, folder: Path) -> int:
    old_structs, new_structs = structs(old), structs(new)
    for name in old_structs.keys() & new_structs.keys():
        take_out_growth(old_structs[name], new_structs[name])
    for abi, path in [(old, folder / "old.abi"), (new, folder / "new.abi")]:
        # FILE is passed only by pointer, and its insides differ from one glibc to the next.
        for stream in abi.iterfind(".//class-decl[@name='_IO_FILE']"):
            stream[:] = []
        for enumerator in abi.iter("enumerator"):
            if GROWING_CONSTANTS.fullmatch(enumerator.attrib["name"]):
                enumerator.set("value", "0")
        # abidiff knows its format by these very quotes.
        path.write_text(ElementTree.tostring(abi, encoding="unicode").replace('"', "'"))
    return subprocess.call(["abidiff", "--no-added-syms", "old.abi", "new.abi"], cwd=folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--include", type=Path, default=ROOT / "include")
    parser.add_argument("--baseline", type=Path, default=BASELINE)
    parser.add_argument("--accept", action="store_true", help="make these headers the baseline")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        current = describe(arguments.include.resolve(), Path(name))
        if arguments.accept:
            arguments.baseline.write_bytes(lzma.compress(current.encode()))
        elif compare(ElementTree.fromstring(lzma.decompress(arguments.baseline.read_bytes())),
                     ElementTree.fromstring(current), Path(name)):
            print("This breaks existing programs: see docs/compatibility.md.", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
