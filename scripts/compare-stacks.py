#!/usr/bin/env python3
"""Compares the stacks of perflens and perf, address by address, and counts the disagreements.

Usage: scripts/compare-stacks.py PERFLENS RECORDING...
"""

import collections
import itertools
import os
import subprocess
import sys
from collections.abc import Iterator

OPTIONS = ["--no-inline", "--ns", "--max-stack", "9999", "-F", "tid,time,ip,dso"]
# Where perf gives up, it may add a frame at -1.
PERFS_END = "ffffffffffffffff"

Stack = list[tuple[str, str]]


def stacks(program: str, recording: str) -> Iterator[tuple[str, Stack]]:
    """Each sample's thread and time, and its addresses with their files, innermost first."""
    text = subprocess.run([program, "script", *OPTIONS, "-i", recording], check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    for sample in text.strip("\n").split("\n\n"):
        heading, *lines = sample.split("\n")
        frames = [line.strip().partition(" ") for line in lines]
        yield heading.strip(), [(address, os.path.basename(file.strip(" ()")))
                                for address, _, file in frames if address != PERFS_END]


def verdict(ours: Stack, theirs: Stack) -> str:
    shared = len(list(itertools.takewhile(lambda pair: pair[0][0] == pair[1][0],
                                          zip(ours, theirs))))
    if shared == len(ours) == len(theirs):
        return "equal"
    kind = ("perf stops" if shared == len(theirs) else
            "perflens stops" if shared == len(ours) else "they part")
    return f"{kind} after {ours[shared - 1][1] if shared else 'no frame'}"


def compare(perflens: str, recording: str) -> None:
    theirs = dict(stacks("perf", recording))
    samples = collections.defaultdict(list)
    for heading, ours in stacks(perflens, recording):
        samples[verdict(ours, theirs[heading])].append(heading)
    print(f"{recording}: {sum(map(len, samples.values()))} samples; perf has {len(theirs)}")
    for kind, headings in sorted(samples.items(), key=lambda item: -len(item[1])):
        print(f"{len(headings):8} {kind}, as at {headings[len(headings) // 2]}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for path in sys.argv[2:]:
        compare(sys.argv[1], path)
