"""The ABI check passes today's headers and each allowed growth, and fails each kind of break."""

import shutil

import pytest

from support import ROOT, run

CHECK = ROOT / "scripts/abi.py"

GROWTH = [
    ("file.h", "    void *context;\n};", "    void *context;\n    int added;\n};"),
    ("file.h", "pipe or memory */\n};", "pipe or memory */\n    uint64_t added;\n};"),
    ("file.h", "PFL_END_API", "struct pfl_added { int a; }; int pfl_added(void); PFL_END_API"),
    ("base.h", "uint64_t room_to_grow[4];", "uint64_t added, room_to_grow[3];"),
    ("sample.h", "uint64_t room_to_grow[8];", "struct pfl_bytes added; uint64_t room_to_grow[6];"),
    ("record.h", "uint64_t hw_id;", "uint64_t hw_id; struct pfl_bytes added;"),
    ("profile.h", "    PFL_SORT_KEY_COUNT,", "    PFL_SORT_ADDED,\n    PFL_SORT_KEY_COUNT,"),
]

# With a word that the report must have.
BREAKS = {
    "a function goes": ("base.h", "const char *pfl_version(void);", "", "pfl_version"),
    "a parameter comes": ("base.h", "pfl_version(void)", "pfl_version(int)", "pfl_version"),
    "a parameter narrows": ("file.h", "reader, uint64_t id)", "reader, uint32_t id)", "with_id"),
    "two fields swap": ("sample.h", "uint32_t pid, tid;", "uint32_t tid, pid;", "tid"),
    "a struct outgrows its room":
        ("base.h", "uint64_t room_to_grow[4];", "uint64_t added, room_to_grow[4];", "pfl_error"),
    "a struct without room grows": ("target.h", "size_t count;", "size_t count, added;", "added"),
    "an option comes in the middle":
        ("file.h", "    bool allow_mapping;", "    bool added, allow_mapping;", "added"),
    "an option comes in the padding":
        ("export.h", "    bool colour;", "    bool colour, added;", "added"),
    "a flag that no function names changes":
        ("profile.h", "PFL_WITH_CPUS = 1 << 3", "PFL_WITH_CPUS = 1 << 9", "PFL_WITH_CPUS"),
}


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    """Of today's headers, which may have grown since the one that is kept."""
    path = tmp_path_factory.mktemp("abi") / "baseline.abi.xz"
    run(CHECK, "--accept", "--baseline", path)
    return path


def check(changes, baseline, folder, status):
    shutil.copytree(ROOT / "include/perflens", folder / "perflens")
    for name, old, new in changes:
        header = folder / "perflens" / name
        assert old in header.read_text()
        header.write_text(header.read_text().replace(old, new))
    return run(CHECK, "--include", folder, "--baseline", baseline, status=status).stdout


def test_the_headers_suit_the_baseline():
    result = run(CHECK, status=None)
    assert result.returncode == 0, result.stdout + result.stderr


def test_growth_passes(baseline, tmp_path):
    check(GROWTH, baseline, tmp_path, status=0)


@pytest.mark.parametrize("kind", BREAKS)
def test_a_break_fails(kind, baseline, tmp_path):
    *change, word = BREAKS[kind]
    assert word in check([change], baseline, tmp_path, status=1)


def test_growth_hides_no_break(baseline, tmp_path):
    *swap, word = BREAKS["two fields swap"]
    assert word in check([*GROWTH, swap], baseline, tmp_path, status=1)
