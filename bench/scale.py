"""How time and memory grow with a recording: each shape at its usual size, and at ten times that.

Usage: python3 bench/scale.py [SHAPE...], after `make`. The inputs are made up, in a temporary
folder; the largest has 4.5 GiB, most of it holes.
"""

import os
import struct
import sys
import tempfile
from array import array
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from shell import BUILD, Failure, PrivateShell, require

PERFLENS = Path(os.environ.get("PERFLENS_BUILD", BUILD)) / "perflens"
MMAP, COMM, EXIT, FORK, SAMPLE, ROUND = 1, 3, 4, 7, 9, 68
USER, USER_CONTEXT = 2, 2**64 - 512
FLAGS = 0x40020  # sample_id_all and exclude_kernel.
FIELDS = 0x10527  # IDENTIFIER, IP, TID, TIME, CALLCHAIN, PERIOD and RAW.
CODE, FUNCTIONS, BATCH, JIT_SAMPLES = 0x10000000, 1000, 10_000, 1_000_000


class Recording:
    def __init__(self, file: BinaryIO, events: int = 1) -> None:
        self.file = file
        self.time = 1
        file.write(bytes(104) + array("Q", range(1, events + 1)).tobytes())
        for index in range(events):
            file.write(struct.pack("<IIQQQQQ16xQQ", 1, 64, 0, 1, FIELDS, 0, FLAGS,
                                   104 + 8 * index, 8))
        self.attrs = 104 + 8 * events, 80 * events
        self.sideband(COMM, 1, struct.pack("<II8s", 1, 1, b"main"))
        self.mmap(1, CODE, 16 * FUNCTIONS, "//anon")

    def finish(self) -> None:
        start = sum(self.attrs)
        size = self.file.tell() - start
        self.file.truncate()
        self.file.seek(0)
        self.file.write(struct.pack("<8s6Q", b"PERFILE2", 104, 80, *self.attrs, start, size))

    def end_round(self) -> None:
        self.file.write(struct.pack("<IHH", ROUND, 0, 8))

    def tick(self) -> int:
        self.time += 1
        if self.time % 1000 == 0:
            self.end_round()
        return self.time

    def sideband(self, kind: int, pid: int, body: bytes) -> None:
        body += bytes(-len(body) % 8) + struct.pack("<IIQQ", pid, pid, self.tick(), 1)
        self.file.write(struct.pack("<IHH", kind, USER, 8 + len(body)) + body)

    def mmap(self, pid: int, start: int, size: int, path: str) -> None:
        self.sideband(MMAP, pid,
                      struct.pack("<IIQQQ", pid, pid, start, size, 0) + path.encode() + b"\0")

    def task(self, kind: int, pid: int) -> None:
        self.sideband(kind, pid, struct.pack("<IIIIQ", pid, 1, pid, 1, self.time))

    def sample_bytes(self, chain: list[int], pid: int = 1, event: int = 0, raw: int = 4) -> bytes:
        """Without the raw data."""
        return struct.pack(f"<IHHQQIIQQQQ{len(chain)}QI", SAMPLE, USER, 68 + 8 * len(chain) + raw,
                           event + 1, chain[0], pid, pid, self.tick(), 1, 1 + len(chain),
                           USER_CONTEXT, *chain, raw)

    def sample(self, chain: list[int], pid: int = 1, event: int = 0) -> None:
        self.file.write(self.sample_bytes(chain, pid, event) + bytes(4))


def write_map(folder: Path, pid: int, count: int) -> None:
    (folder / f"tmp/perf-{pid}.map").write_text(
        "".join(f"{CODE + 16 * index:x} 10 function_{index}\n" for index in range(count)))


def stack(number: int) -> list[int]:
    """Eight frames, of which six spell the number."""
    digits = [100 * place + number // 10**place % 10 for place in range(6)]
    return [CODE + 16 * function + 8 for function in [*digits, 998, 999]]


def samples(file: BinaryIO, count: int, has_rounds: bool = True) -> Recording:
    """Four CPUs take turns."""
    made = Recording(file)
    pieces = []
    for number in range(BATCH):
        made.time = 1
        pieces.append(made.sample_bytes(stack(number % 1000)) + bytes(4))
    words, step = array("Q", b"".join(pieces)), len(pieces[0]) // 8
    for first in range(10, count + 10, BATCH):
        words[4::step] = array("Q", [time for cpu in range(4)
                                     for time in range(first + cpu, first + BATCH, 4)])
        file.write(words.tobytes())
        if has_rounds:
            made.end_round()
    return made


def no_rounds(file: BinaryIO, count: int) -> Recording:
    return samples(file, count, has_rounds=False)


def events(file: BinaryIO, count: int) -> Recording:
    made = Recording(file, count)
    for number in range(10 * count):
        made.sample(stack(number // count), event=number % count)
    return made


def threads(file: BinaryIO, count: int) -> Recording:
    """Each is a process, which maps a file of its own."""
    made = Recording(file)
    for pid in range(2, count + 2):
        made.task(FORK, pid)
        made.mmap(pid, 0x1000, 0x1000, "/program")
        made.sample(stack(pid % 100), pid)
        made.task(EXIT, pid)
    return made


def mappings(file: BinaryIO, count: int) -> Recording:
    """Each of its own file, and sampled; and then children, which replace them all."""
    made = Recording(file)
    for number in range(count):
        made.mmap(1, 2 * CODE + (number << 12), 1 << 12, f"/lib{number}.so")
        made.sample([2 * CODE + (number << 12), *stack(0)])
    for pid in range(2, count // 100):
        made.task(FORK, pid)
        made.mmap(pid, 2 * CODE, count << 12, "/program")
    return made


def stacks(file: BinaryIO, count: int) -> Recording:
    made = Recording(file)
    for number in range(count):
        made.sample(stack(number))
    return made


def mebibytes(file: BinaryIO, count: int) -> Recording:
    made, raw = Recording(file), (32 << 10) + 4
    for number in range(32 * count):
        file.write(made.sample_bytes(stack(number % 1000), raw=raw))
        file.seek(raw, os.SEEK_CUR)
    return made


def generated_stack(number: int, count: int) -> list[int]:
    """Eight frames among `count` functions. There are five such stacks for each function."""
    chosen = number * 7919 % (5 * count)
    return [CODE + 16 * ((chosen + chosen // count * place + 101 * place) % count) + 8
            for place in range(8)]


def jit_functions(file: BinaryIO, count: int) -> Recording:
    """A million samples, named from a perf map."""
    made = Recording(file)
    write_map(Path(file.name).parent, 2, count)
    made.mmap(2, CODE, 16 * count, "//anon")
    for number in range(JIT_SAMPLES):
        made.sample(generated_stack(number, count), pid=2)
    return made


def jit_replaced(file: BinaryIO, count: int) -> Recording:
    """The same from a jitdump, in which each function is compiled again at every tenth of the
    samples, and takes the place of another."""
    made = Recording(file)
    made.mmap(2, CODE, 16 * count, "//anon")
    made.mmap(2, 0x1000, 0x1000, "/tmp/jit-2.dump")
    with open(Path(file.name).parent / "tmp/jit-2.dump", "wb") as dump:
        dump.write(struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 2, made.time, 0))
        loaded = 0
        for number in range(JIT_SAMPLES):
            while loaded < count + 10 * count * number // JIT_SAMPLES:
                start = CODE + 16 * (loaded * 7919 % count)
                tail = b"function_%d\0" % ((loaded + loaded // count) % count) + bytes(16)
                dump.write(struct.pack("<IIQII4Q", 0, 56 + len(tail), made.time, 2, 2, start, start,
                                       16, loaded) + tail)
                loaded += 1
            made.sample(generated_stack(number, count), pid=2)
    return made


SHAPES: dict[str, tuple[Callable[[BinaryIO, int], Recording], int]] = {
    "samples": (samples, 1_000_000),
    "no_rounds": (no_rounds, 1_000_000),
    "events": (events, 3_000),
    "threads": (threads, 20_000),
    "mappings": (mappings, 20_000),
    "stacks": (stacks, 100_000),
    "mebibytes": (mebibytes, 460),
    "jit_functions": (jit_functions, 20_000),
    "jit_replaced": (jit_replaced, 20_000),
}
COMMANDS = ["info", "report", "report --children", "fold", "fold --event cpu-clock", "script",
            "flame -o out.html", "flame -o out.svg", "export --format pprof -o out",
            "export --format firefox -o out", "export --format jsonl -o /dev/null",
            "rewrite -o /dev/null --pipe"]


def measure(folder: Path, command: str) -> str:
    """CPU time, since it depends less on what else the machine does."""
    words = command.split()
    names = [] if words[0] in ("info", "rewrite") else ["--symfs", "."]
    try:
        PrivateShell(folder).run([require("time"), "--format=%U %S %M", "--output=usage", PERFLENS,
                                  *words, *names, "perf.data"], cwd=folder)
    except Failure as failure:
        if "limit of" not in str(failure):
            raise
        return "over a limit"
    user, system, kib = map(float, (folder / "usage").read_text().split())
    return f"{user + system:.2f} s, {kib / 1024:.0f} MiB"


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    print_row(["Shape", *COMMANDS])
    print_row(["---"] * (1 + len(COMMANDS)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tmp").mkdir()
        write_map(folder, 1, FUNCTIONS)
        for shape in sys.argv[1:] or SHAPES:
            make, usual = SHAPES[shape]
            for count in usual, 10 * usual:
                with open(folder / "perf.data", "wb") as file:
                    make(file, count).finish()
                print_row([f"{count:,} {shape}", *(measure(folder, line) for line in COMMANDS)])


if __name__ == "__main__":
    main()
