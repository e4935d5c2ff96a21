"""The manual's links lead somewhere, and the API that it names exists."""

import re

import pytest

from support import ROOT

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))

each_page = pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def links(page):
    """Each file in the project that it links to, with the anchor."""
    return [((page.parent / name).resolve() if name else page, anchor)
            for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page))]


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


@each_page
def test_links(page):
    assert [(path, anchor) for path, anchor in links(page)
            if not path.exists() or anchor and anchor not in anchors(path)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {path for path, _ in links(README)} == set()


@each_page
def test_names_of_the_api(page):
    def names(text):
        return set(re.findall(r"\bpfl_\w+", text, re.I))
    headers = "".join(path.read_text() for path in ROOT.glob("include/perflens/*.h"))
    assert names(page.read_text()) - names(headers) == set()
