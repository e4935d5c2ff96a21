"""Running `perflens trace`."""

import json

from support import PERFLENS, run

GETPPID = "syscalls:sys_enter_getppid"
SEEKS = ["-e", "syscalls:sys_enter_lseek"]


def trace(*arguments, prefix=(), program=PERFLENS, **options):
    """The records."""
    output = run(*prefix, program, "trace", "--json", *arguments, **options).stdout
    return [json.loads(line) for line in output.splitlines()]


def values(records, field):
    return [record["fields"][field] for record in records if record["type"] == "SAMPLE"]
