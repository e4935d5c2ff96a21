"""What each side runs for a job, and how their results are compared."""

import json
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import peers
from shell import BUILD, Command, Failure, Shell

PERFLENS = BUILD / "perflens"
READ_RECORDS = BUILD / "bench/read_records"

# For each event that has samples: their number and the sum of their periods.
Totals = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class Peer:
    name: str
    program: Callable[[], peers.Program]
    arguments: str  # The recording follows them.
    result: Callable[[Shell, "Peer", Path], object]

    def command(self, recording: Path) -> Command:
        return [self.program().path, *self.arguments.split(), recording]


@dataclass(frozen=True)
class Job:
    name: str
    arguments: Command  # The recording follows them.
    peer: Peer | None = None
    result: Callable[[Shell, Command], object] = Shell.output

    def command(self, recording: Path) -> Command:
        return [*self.arguments, recording]

    def check_agreement(self, shell: Shell, peer: Peer, recording: Path) -> None:
        ours = self.result(shell, self.command(recording))
        theirs = peer.result(shell, peer, recording)
        if ours != theirs:
            raise Failure(f"the results differ\n  perflens: {ours}\n  {peer.name}: {theirs}")


def info_totals(shell: Shell, command: Command) -> Totals:
    events = json.loads(shell.output([*command, "--json"]))["events"]
    return {event["name"]: (event["samples"], event["period"])
            for event in events if event["samples"]}


def report_totals(shell: Shell, command: Command) -> Totals:
    events = json.loads(shell.output([*command, "--json"]))["events"]
    return {event["name"]: (sum(row["samples"] for row in event["rows"]),
                            sum(row["period"] for row in event["rows"]))
            for event in events if event["rows"]}


def folded_samples(shell: Shell, command: Command) -> int:
    return sum(int(line.rpartition(" ")[2]) for line in shell.output(command).splitlines())


def peer_output(shell: Shell, peer: Peer, recording: Path) -> str:
    return shell.output(peer.command(recording))


def perf_totals(shell: Shell, perf: Peer, recording: Path) -> Totals:
    # From the rows, because perf rounds the number of samples in its headings.
    report = shell.output([perf.program().path, "report", "--stdio", "--no-children", "-g", "none",
                           "--sort", "comm", "--fields", "sample,period,comm", "-i", recording])
    totals = {}
    for table in report.split(" of event '")[1:]:
        rows = re.findall(r"^ *(\d+) +(\d+) ", table, re.MULTILINE)
        if rows:
            totals[table.partition("'")[0]] = (sum(int(samples) for samples, _ in rows),
                                               sum(int(period) for _, period in rows))
    return totals


def lines_with(text: str) -> Callable[[Shell, Command], int]:
    return lambda shell, command: sum(text in line for line in shell.output(command).splitlines())


def dumped_samples(shell: Shell, perf: Peer, recording: Path) -> int:
    return lines_with("PERF_RECORD_SAMPLE(")(shell, perf.command(recording))


def samply_samples(shell: Shell, samply: Peer, recording: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.json")
        shell.run([samply.program().path, "import", "-s", "-o", profile, recording])
        threads = json.loads(profile.read_bytes())["threads"]
    return sum(sum(thread["samples"]["weight"]) for thread in threads)


def hotspot_samples(shell: Shell, hotspot: Peer, recording: Path) -> int:
    # Its result is a private binary stream, so only the count of samples is compared.
    statistics = shell.output([hotspot.program().path, "--print-stats", "--input", recording])
    return sum(map(int, re.findall(r"^samples: (\d+)", statistics, re.MULTILINE)))


LINUX_PERF_DATA = Peer("linux-perf-data", peers.linux_perf_data, "", peer_output)
PERF_STATS = Peer("perf report --stats", peers.perf, "report --stats -i", perf_totals)
PERF_REPORT = Peer("perf report", peers.perf,
                   "report --stdio --no-children -g none --no-inline -i", perf_totals)
PERF_DUMP = Peer("perf report -D", peers.perf, "report -D -i", dumped_samples)
SAMPLY = Peer("samply import", peers.samply, "import -s -o /dev/null", samply_samples)
HOTSPOT = Peer("hotspot-perfparser", peers.hotspot_perfparser, "--output /dev/null --input",
               hotspot_samples)

READ_FLOOR = Job("floor, read", [READ_RECORDS, "--read-floor"])
MAP_FLOOR = Job("floor, mapped", [READ_RECORDS, "--map-floor"])
LIBRARY = Job("library", [READ_RECORDS], LINUX_PERF_DATA)
INFO = Job("info", [PERFLENS, "info"], PERF_STATS, info_totals)
DUMP = Job("dump", [PERFLENS, "dump"], PERF_DUMP, lines_with("SAMPLE"))
DUMP_JSON = Job("dump --json", [PERFLENS, "dump", "--json"], PERF_DUMP, lines_with('"SAMPLE"'))
REPORT = Job("report", [PERFLENS, "report"], PERF_REPORT, report_totals)
FOLD = Job("fold", [PERFLENS, "fold", "--weight", "samples"], HOTSPOT, folded_samples)
FOLD_NO_INLINE = Job("fold --no-inline", [PERFLENS, "fold", "--weight", "samples", "--no-inline"],
                     SAMPLY, folded_samples)
