"""The flame graph: the time to write its page, its size, and how quickly a browser shows it."""

import json
import os
import random
import re
import statistics
import string
import tempfile
from collections.abc import Iterator
from pathlib import Path

from exporting import OWN_FOLD
from jobs import PERFLENS, Job
from shell import Command, Failure, Shell, require

LARGEST_PAGE_MB = 5
LONGEST_OPENING_MS = 2000
LONGEST_ZOOM_MS = 100

# Runs after the page's own script. Reading a pixel waits until the canvas has been drawn.
STOPWATCH = """<script type="module">
const canvas = document.getElementById("graph-canvas");
const drawn = () => (canvas.getContext("2d").getImageData(0, 0, 1, 1), performance.now());
const opening = drawn(), zooms = [];
for (const view of ["flame", "bottom-up"]) {
    document.querySelector(`[value=${view}]`).click();
    for (const row of [1, 2, 2, 3]) {
        const {left, top} = canvas.getBoundingClientRect(), start = drawn(), before = location.hash;
        const point = {clientX: left + 1, clientY: top + 21 * row + 9};
        canvas.dispatchEvent(new MouseEvent("click", point));
        if (location.hash !== before)
            zooms.push(drawn() - start);
    }
}
document.documentElement.textContent = JSON.stringify({opening, zooms});
</script>"""


def unpack(text: str) -> Iterator[int]:
    alphabet = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
    for word in re.findall("[g-z0-9+/]*[A-Za-f]", text):
        yield sum(alphabet.index(digit) % 32 << 5 * i for i, digit in enumerate(word))


def page_period(shell: Shell, command: Command) -> int:
    """Adds up the rows, whose layout src/export/page/profile.js describes."""
    numbers = unpack(re.findall('"rows":"([^"]*)"', shell.output(command))[-1])
    total = usual = 0
    for _ in range(next(numbers)):
        _event, _thread, _stack, amount = (next(numbers) for _ in range(4))
        samples, is_unusual = divmod(amount, 2)
        period = next(numbers) if is_unusual else samples * usual
        if period < 2**32 - 1 and period % samples == 0:
            usual = period // samples
        total += period
    return total


FLAME = Job("flame", [PERFLENS, "flame", "-o", "-"], OWN_FOLD, page_period)


def write_many_stacks(path: Path, count: int) -> Path:
    """`count` distinct stacks of ten samples each. A stack adds a few frames to part of another."""
    generator = random.Random(1)
    stacks: list[tuple[str, ...]] = [("main",)]
    lines: set[str] = set()
    while len(lines) < count:
        base = generator.choice(stacks)[:generator.randrange(5, 60)]
        stack = (*base, *(f"module_{n % 97}::function_{n}"
                          for n in generator.choices(range(20000), k=generator.randrange(1, 9))))
        stacks.append(stack)
        lines.add(";".join(stack) + " 10\n")
    path.write_text("".join(sorted(lines)))
    return path


def browser_times(shell: Shell, page: Path) -> tuple[float, float]:
    """The milliseconds until the first graph is drawn, and those of the slowest zoom."""
    with tempfile.TemporaryDirectory() as settings:
        text = shell.output([
            require("chromium"), "--headless", "--disable-gpu", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync",
            *(["--no-sandbox"] if os.geteuid() == 0 else []), "--window-size=1400,900",
            f"--user-data-dir={settings}", "--dump-dom", page.as_uri()])
    found = re.search(r'\{"opening":[^<]*"zooms":\[[0-9][^<]*', text)
    if not found:
        raise Failure("the page did not open, or did not zoom")
    times = json.loads(found[0])
    return times["opening"], max(times["zooms"])


def measure_page(shell: Shell, profile: Path, runs: int) -> tuple[float, float, float]:
    """The page's megabytes, and the medians of browser_times()."""
    text = shell.output(FLAME.command(profile))
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        page.write_text(text + STOPWATCH, encoding="utf-8")
        openings, zooms = zip(*(browser_times(shell, page) for _ in range(runs)))
    return len(text.encode()) / 1e6, statistics.median(openings), statistics.median(zooms)
