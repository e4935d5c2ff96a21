"""These tests use perflens as it is installed: `make test-install` runs them.

PERFLENS_BUILD names a finished build whose prefix is /usr.
"""

import sys
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).resolve().parents[2] / name) for name in ["tests/cli", "scripts"]]

from support import BUILD, run  # noqa: E402


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "-B", folder, cwd=BUILD)
    [package] = folder.glob("*.deb")
    return package


@pytest.fixture(scope="session")
def prefix(package):
    """The package's /usr, unpacked outside the checkout."""
    run("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"
