"""Recording with perf."""

from machine import may_count
from support import run


def perf_record_command():
    return ["perf", "record", "--no-bpf-event",
            *([] if may_count(kernel=True) else ["--user-callchains"])]


def perf_record(output, *arguments, **options):
    run(*perf_record_command(), "-o", output, *arguments, **options)
    return output
