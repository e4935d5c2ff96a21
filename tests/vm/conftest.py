"""These tests change kernel settings and watch the whole machine: `make test-vm` runs them."""

import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))


@pytest.fixture(autouse=True, scope="session")
def only_in_the_guest():
    if not os.environ.get("PERFLENS_GUEST"):
        pytest.skip("this is not the guest of `make test-vm`")
