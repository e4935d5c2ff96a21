"""Running `perflens record`, and reading the result."""

import re
from collections import Counter

from support import PERFLENS, perflens_json, run


def record(path, *arguments, prefix=(), program=PERFLENS, **options):
    return run(*prefix, program, "record", "-o", path, *arguments, **options)


def samples(path, **options):
    return {event["name"]: event["samples"]
            for event in perflens_json("info", path, **options)["events"]}


def weight_under(stacks, *calls):
    """Of the stacks in which these functions call one another."""
    return sum(weight for stack, weight in stacks.items()
               if f";{';'.join(calls)};" in f";{';'.join(stack)};")


def our_functions(path):
    """The samples of each function that has a name. perf misnames some PLT stubs."""
    [event] = perflens_json("report", "--sort", "sym", path)["events"]
    return {row["symbol"]: row["samples"] for row in event["rows"]
            if not re.match(r"0x|\[|.*@plt", row["symbol"])}


def perf_functions(path):
    report = run("perf", "report", "--stdio", "--no-children", "-g", "none", "--sort", "sym",
                 "--fields", "sample,sym", "-i", path).stdout
    functions = Counter()
    for count, name in re.findall(r"^ *(\d+) +\[.\] (?!0x|0{8}|\S*@plt)(\S+)", report, re.M):
        functions[name.split("@")[0]] += int(count)
    return functions
