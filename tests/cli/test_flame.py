"""The flame command and its picture. test_page.py drives its page."""

import re
from xml.etree import ElementTree

import pytest

from named import HOSTILE_NAMES, write_folded, write_named
from support import perflens

SVG = "{http://www.w3.org/2000/svg}"


def boxes(*arguments, **options):
    """The rectangle and the label of each box, by its tooltip."""
    text = perflens(*arguments, "--format", "svg", "-o", "-", **options).stdout
    assert not re.search("[\0-\t\v-\x1f]|<script|<img", text)
    return {group.findtext(f"{SVG}title"):
            {**group.find(f"{SVG}rect").attrib, "label": group.findtext(f"{SVG}text")}
            for group in ElementTree.fromstring(text).iter(f"{SVG}g")}


def test_boxes_are_as_wide_as_their_weight_and_rest_on_their_caller():
    drawn = boxes("flame", "-", input="main;b 25\nmain;a 50\nmain 25\n")
    main, a, b = (drawn[f"{name} ({count}.00%, {count}, {count} samples)"]
                  for name, count in [("main", 100), ("a", 50), ("b", 25)])
    assert [float(box["width"]) + 1 for box in (main, a, b)] == [1168, 584, 292]
    assert float(a["x"]) == float(main["x"]) == float(b["x"]) - 584
    assert int(a["y"]) == int(b["y"]) < int(main["y"])


@pytest.mark.parametrize("name, label", [
    ("ns::f<std::pair<int, std::vector<long> > >::g(int, char const*, double, float)",
     "ns::f<…>::g(…)"),
    ("max<int>", "max<int>"),
    ("operator<< <std::char_traits<char>, std::allocator<char> >", "operator<< <…>"),
    ("(anonymous namespace, at length)::operator<", "(anonymous namespace, at length)::operator<"),
    ("<alloc::vec::Vec<T> as core::ops::Drop>::drop",
     "<alloc::vec::Vec<T> as core::ops::Drop>::drop"),
    ("f<a, never closed, and long enough", "f<a, never closed, and long enough"),
])
def test_long_lists_in_names_are_abbreviated(name, label):
    [_, (tooltip, box)] = boxes("flame", "-", input=f"{name} 1\n").items()
    assert box["label"] == label and tooltip.startswith(f"{name} (")


def test_hostile_names_stay_text_in_the_picture(tmp_path):
    recording = write_named(tmp_path, [(b"<b>\x1b", 1, 1, HOSTILE_NAMES)])
    labels = [box["label"] for box in boxes("flame", "--title", "<script>", *recording).values()]
    assert labels == ["all", "<b>?", "</script><img src=x>", "<!--<script>",
                      '<&">]]>', "?[31mred?", "broken\ufffd\ufffd", "??"]


def test_a_comparison_is_red_blue_and_grey(tmp_path):
    before = write_folded(tmp_path / "before", {"up": 1000, "down": 3000, "same": 1000, "gone": 9})
    after = write_folded(tmp_path / "after", {"up": 3000, "down": 1000, "same": 1020})
    colours = {box["label"]: bytes.fromhex(box["fill"][1:])
               for box in boxes("diff", before, after).values()}
    redness = {label: red - blue for label, (red, _, blue) in colours.items()}
    assert redness["up"] > 80 and redness["down"] < -80
    assert colours["same"] == colours["all"] and "gone" not in colours


def test_the_name_of_the_output_chooses_the_format(tmp_path):
    stacks = write_folded(tmp_path / "stacks", {"a": 1})
    assert "wrote flame.html" in perflens("flame", stacks, cwd=tmp_path).stderr
    assert (tmp_path / "flame.html").read_text().startswith("<!DOCTYPE html>")
    perflens("flame", stacks, "-o", tmp_path / "picture.SVG")
    assert (tmp_path / "picture.SVG").read_text().startswith("<svg")
    assert ".svg" in perflens("flame", stacks, "-o", tmp_path / "x.png", status=2).stderr
    perflens("flame", tmp_path / "absent", "-o", tmp_path / "x.html", status=1)
    assert not list(tmp_path.glob("x.*"))


def test_a_recording_without_samples_gives_an_empty_picture(tmp_path):
    assert boxes("flame", *write_named(tmp_path, [])) == {}
