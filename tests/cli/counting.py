"""Running `perflens stat`."""

import json

from support import PERFLENS, run


def counts_of(output):
    """The count of each event in the last line of JSON, or its status if it has none."""
    events = json.loads(output.splitlines()[-1])["events"]
    return {event["name"]: event.get("count", event["status"]) for event in events}


def stat(*arguments, prefix=(), program=PERFLENS, **options):
    return run(*prefix, program, "stat", "--json", *arguments, **options)


def counts(*arguments, **options):
    return counts_of(stat(*arguments, **options).stdout)
