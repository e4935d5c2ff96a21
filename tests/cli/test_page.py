"""The flame graph's page, as a reader uses it."""

import random
import re

import pytest

import made
import perf_data
from browser import Keys, Page, start_browser
from named import HOSTILE_NAMES, write_folded, write_named
from perf_tool import perf_record
from support import compile_program, perflens, perflens_json

LONG_NAME = b"solve<std::map<std::string, std::vector<double> > >"
MS = 10**6
# A sample each millisecond. The first 600 parse, and of the last 400 the worker has half.
SAMPLES = [
    (comm, (1 + time) * MS, MS, stack)
    for start, end, comm, stack in [
        (0, 400, b"app", [b"main", b"parse", b"token"]),
        (400, 600, b"app", [b"main", b"parse", b"list", b"parse"]),
        (600, 800, b"app", [b"main", LONG_NAME]),
        (800, 1000, b"worker", [b"work", b"token"])]
    for time in range(start, end)]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = start_browser(tmp_path_factory.mktemp("web"))
    yield browser
    browser.quit()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a command's page. No test may leave a console message or a network request."""
    page = Page(browser)

    def run_and_open(*arguments, **options):
        perflens(*arguments, "-o", tmp_path / "page.html", **options)
        return page.open(tmp_path / "page.html")
    yield run_and_open
    assert page.complaints() == []


@pytest.fixture
def page(show, tmp_path):
    return show("flame", *write_named(tmp_path, SAMPLES, made.lost(7, 1001 * MS)))


def crumbs(page):
    return page.texts("#crumbs button")


def figures(page):
    return page.texts("#tooltip .figures span")


def test_heading_and_tooltip(page):
    assert page.text("h1") == "app"
    assert page.text("#summary") == "cpu-clock · 1.00 s · 1,000 samples over 999 ms"
    assert page.texts("#quality .warning")[0] == "7 records lost"
    assert "0.0% unnamed" in page.text("#quality")
    page.at_box(0.1, 3).perform()
    assert page.text("#tooltip h2") == "parse" and "jit" in page.text("#tooltip .origin")
    assert figures(page)[:6] == ["Total", "60.00%", "600 ms", "600 samples", "Self", "0.00%"]


def test_a_long_trunk_is_scrolled_past_and_a_match_comes_into_sight(show, tmp_path):
    trunk, deep = ";".join(["start"] * 50), ";".join(["level"] * 60)
    (tmp_path / "stacks").write_text(f"{trunk};left;{deep};needle;{deep} 5\n{trunk};right 4\n")
    page = show("flame", tmp_path / "stacks")

    def names_in_sight():
        names = set()
        for row in (0, 4, 8):
            page.at_box(0.1, row).perform()
            names.update(page.texts("#tooltip h2"))
        return names
    assert names_in_sight() == {"start", "left", "level"}
    page.press("/", "needle")
    assert "needle" in names_in_sight()


def test_zoom_crumbs_and_the_back_button(page):
    page.at_box(0.1, 3).click().perform()
    assert crumbs(page) == ["all", "app", "main", "parse"]
    assert page.text("#zoomed") == "60.00% · 600 ms"
    page.at_box(0.9, 1).click().perform()
    assert crumbs(page)[-1] == "list"
    page.browser.refresh()
    assert crumbs(page)[-1] == "list"
    page.browser.back()
    assert crumbs(page)[-1] == "parse"
    page.find("#crumbs button").click()
    assert crumbs(page) == ["all"]


def test_search_counts_each_sample_once(page):
    page.press("/", "PARSE")
    assert page.text("#matched") == "60.00% in 1 function"
    page.press(Keys.ESCAPE, "/", "^(parse|token)$")
    assert page.text("#matched") == "80.00% in 2 functions"
    page.press("(")
    assert page.text("#matched") == "No match"


def test_a_span_and_a_process_narrow_everything(page):
    page.press("3")
    page.drag_timeline(0.5, 0.9)
    assert "400 samples" in page.text("#summary")
    assert {row[4]: row[1] for row in page.rows() if row[1] != "0"} == {
        "parse": "100 ms", "solve<…>": "200 ms", "token": "100 ms"}
    page.find("#process option:last-child").click()
    assert [row[4] for row in page.rows()] == ["token", "work"]
    page.find("#span").click()
    assert "200 samples" in page.text("#summary")


def test_bottom_up(page):
    page.press("2")
    page.at_box(0.5, 2).perform()
    assert page.text("#tooltip h2") == "work"
    assert figures(page)[:2] == ["This path", "20.00%"]


def test_table_callers_callees_and_whole_names(page):
    page.press("3")
    assert page.rows()[0][:5] == ["60.00%", "600 ms", "60.00%", "600 ms", "token"]
    assert page.texts(".callers .entry") == ["parse40.00%", "work20.00%"]
    page.find(".callers .entry").click()
    assert page.texts(".callers .entry") == ["main60.00%"]
    assert page.texts(".callees .entry") == ["token40.00%"]
    page.find("th.function button").click()
    assert [row[4] for row in page.rows()][:4] == ["list", "main", "parse", "solve<…>"]
    page.press(Keys.DOWN)
    assert page.text(".whole-name") == LONG_NAME.decode()


def test_keys(page):
    page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    assert crumbs(page) == ["all", "app", "main", "solve<…>"]
    page.press(Keys.BACKSPACE, "d")
    assert crumbs(page)[-1] == page.text("#details h2") == "main"
    page.find("#timeline-canvas").send_keys(Keys.RIGHT)
    assert "100 samples" in page.text("#summary")
    light = page.find("body").value_of_css_property("background-color")
    page.press(Keys.ESCAPE, Keys.ESCAPE, "t", "?")
    assert crumbs(page) == ["all"] and "1,000 samples" in page.text("#summary")
    assert page.find("body").value_of_css_property("background-color") != light
    assert page.find("#help").is_displayed()


def test_a_foreign_address_does_no_harm(page, tmp_path):
    page.open(tmp_path / "page.html", "#zoom=99.x&func=1e9&span=7-2&process=77&view=no&by=1")
    assert crumbs(page) == ["all"] and "1,000 samples" in page.text("#summary")


def test_hostile_names_stay_text(show, tmp_path):
    recording = write_named(tmp_path, [(b"<!--<script>", 1, 1, HOSTILE_NAMES)])
    page = show("flame", *recording, "--title", "</title></script>")
    page.press("3")
    assert page.text("h1") == "</title></script>" and not page.texts("img")
    assert {row[4] for row in page.rows()} == {
        "</script><img src=x>", "<!--<script>", '<&">]]>', "?[31mred?",
        "broken\ufffd\ufffd", "\uffff?"}


def test_kinds_of_code_are_told_apart(show):
    page = show("flame", "-", input="[truncated];a;b_[i];c_[j];d_[k];[unknown] 1\n")
    assert page.texts("#legend > span") == ["User", "Kernel", "JIT", "Unnamed", "Truncated",
                                            "Inlined (paler, in italics)"]
    assert "100.0% truncated" in page.text("#quality") and not page.find("#timeline").is_displayed()
    colours = page.browser.execute_script("""
        const context = document.querySelector("#graph-canvas").getContext("2d");
        const column = new Uint32Array(context.getImageData(600, 0, 1, 150).data.buffer);
        return [1, 2, 3, 4, 5, 6].map(row => column[21 * row + 9])""")
    assert len(set(colours)) == 6


def test_events_with_uneven_periods_and_none(show, tmp_path):
    recording = perf_data.Made(perf_data.Event(1, 2), perf_data.Event(2, 3))
    generator = random.Random(1)
    periods = [generator.choice([1, 1, 1, 7, 900]) for _ in range(3000)]
    for time, period in enumerate(periods):
        recording.sample(1000 + time, ip=0x1000 + time % 5, period=period)
    recording.sample(3999, id=2, period=0)
    page = show("flame", recording.save(tmp_path / "perf.data"))
    assert f"page-faults · {sum(periods):,} events · 3,000 samples" in page.text("#summary")
    page.drag_timeline(0.5, 0.999)
    assert f"{sum(periods[1500:]):,} events · 1,500 samples" in page.text("#summary")
    page.find("#event option:last-child").click()
    assert "context-switches · 1 sample" in page.text("#summary")


def test_no_samples(show, tmp_path):
    page = show("flame", *write_named(tmp_path, []))
    page.press(Keys.DOWN, Keys.ENTER, "2", "3", Keys.DOWN, "/", "x")
    assert page.find("#empty").is_displayed()


@pytest.mark.parametrize("by, key", [("share", "share_is_noise"), ("weight", "period_is_noise")])
def test_a_comparison_marks_the_noise_that_the_command_does(show, tmp_path, by, key):
    paths = [write_folded(tmp_path / "before", {f"main;f{i}": 300 for i in range(60)}),
             write_folded(tmp_path / "after", {f"main;f{i}": 150 + 6 * i for i in range(60)})]
    marks = {row["symbol"]: row[key] for row in perflens_json("diff", *paths)["rows"]}
    page = show("diff", *paths, "--by", by)
    page.at_box(0.01, 2).perform()
    assert page.text("#tooltip h2") == "f59" and figures(page)[5:8] == ["+204", "300 →", "504"]
    page.press("3")
    assert {row[6]: row[0].startswith("~") for row in page.rows() if row[6] != "main"} == marks
    assert len(set(marks.values())) == 2


def test_a_recording_matches_its_folded_stacks_below_each_thread(show, tmp_path):
    *options, recording = write_named(tmp_path, SAMPLES)
    perflens("fold", "--weight", "samples", *options, recording, "-o", tmp_path / "baseline")
    page = show("diff", *options, tmp_path / "baseline", recording)
    page.at_box(0.01, 2).perform()
    assert page.text("#tooltip h2") == "main" and figures(page)[5:8] == ["~ +0", "800 →", "800"]


def test_a_real_program_has_lines_and_inlined_frames(needs_perf, show, tmp_path):
    (tmp_path / "spin.c").write_text("static inline void spin(void)\n"
                                     "{ for (volatile int i = 0; i < 50000000; i++); }\n"
                                     "int main(void) { spin(); }\n")
    program = compile_program(tmp_path / "spin.c", tmp_path / "spin", "-O2", "-g")
    page = show("flame", perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", program))
    page.at_box(0.1, 3).perform()
    assert page.text("#tooltip h2") == "spin"
    assert re.fullmatch(r"spin · inlined,.*/spin\.c:2", ",".join(page.texts("#tooltip .origin")))
