"""`flame -- COMMAND`: recording and drawing in one step."""

from machine import may_count
from support import perflens


def test_it_leaves_only_the_page(nap, tmp_path):
    result = perflens("flame", "-F", "2000", "--", nap, cwd=tmp_path)
    assert "wrote flame.html" in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["flame.html", "sleeper"]
    assert "compute" in (tmp_path / "flame.html").read_text()


def test_a_view_of_waits_records_them(nap, tmp_path):
    perflens("flame", "--view", "off-cpu", "-o", tmp_path / "waits.svg", "--", nap)
    picture = (tmp_path / "waits.svg").read_text()
    assert ("nanosleep" if may_count(kernel=True) else "[no stack]") in picture


def test_the_commands_status_is_passed_on(needs_events, tmp_path):
    perflens("flame", "--", "sh", "-c", "exit 7", cwd=tmp_path, status=7)
    assert (tmp_path / "flame.html").exists()


def test_the_command_is_not_run_if_the_page_cannot_be_written(tmp_path):
    perflens("flame", "-o", tmp_path / "no/such.html", "--", "touch", tmp_path / "ran", status=1)
    assert not (tmp_path / "ran").exists()
