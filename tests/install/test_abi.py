"""The ABI check passes today's headers and each allowed growth, and fails each kind of break."""

import pytest

from support import ROOT, run

CHECK = ROOT / "scripts/abi.py"

HEADER = """
#include <stddef.h>
enum pfl_flag { PFL_FLAG = 8 };
enum pfl_sort_key { PFL_SORT_HOST, PFL_SORT_KEY_COUNT };
struct pfl_options { size_t size; char first; char last; };
struct pfl_record { int pid, tid; union { long id; }; long room_to_grow[4]; };
struct pfl_container { int owner; };
struct pfl_ids { size_t count; };
int pfl_version(void);
int pfl_next(struct pfl_options *options, struct pfl_record *record, long timeout);
"""

GROWTH = [
    ("char last;", "char last; long added;"),
    ("int owner;", "int owner, added;"),
    ("long room_to_grow[4];", "long added, room_to_grow[3];"),
    ("long id;", "long id; int other;"),
    ("PFL_SORT_HOST,", "PFL_SORT_HOST, PFL_SORT_ADDED,"),
    ("int pfl_version(void);", "int pfl_version(void), pfl_added(struct pfl_ids ids);"),
]

# With a word that the report must have.
BREAKS = {
    "a function goes": ("int pfl_version(void);", "", "pfl_version"),
    "a parameter comes": ("pfl_version(void)", "pfl_version(int)", "pfl_version"),
    "a parameter narrows": ("long timeout", "int timeout", "pfl_next"),
    "two fields swap": ("pid, tid", "tid, pid", "tid"),
    "a struct outgrows its room": ("long room_to_grow", "long added, room_to_grow", "pfl_record"),
    "a struct without room grows": ("size_t count;", "size_t count, added;", "added"),
    "an option comes in the middle": ("char first;", "char first, added;", "added"),
    "an option comes in the padding": ("char last;", "char last, added;", "added"),
    "a flag that no function names changes": ("= 8", "= 16", "PFL_FLAG"),
}


def check(changes, folder, status):
    header = folder / "perflens/perflens.h"
    header.parent.mkdir()
    header.write_text(HEADER)
    command = [CHECK, "--include", folder, "--baseline", folder / "baseline"]
    run(*command, "--accept")
    for old, new in changes:
        assert old in header.read_text()
        header.write_text(header.read_text().replace(old, new))
    return run(*command, status=status).stdout


def test_the_headers_suit_the_baseline():
    result = run(CHECK, status=None)
    assert result.returncode == 0, result.stdout + result.stderr


def test_growth_passes(tmp_path):
    check(GROWTH, tmp_path, status=0)


@pytest.mark.parametrize("kind", BREAKS)
def test_a_break_fails(kind, tmp_path):
    *change, word = BREAKS[kind]
    assert word in check([change], tmp_path, status=1)


def test_growth_hides_no_break(tmp_path):
    *swap, word = BREAKS["two fields swap"]
    assert word in check([*GROWTH, swap], tmp_path, status=1)
