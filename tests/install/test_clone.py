"""Builds from a git URL, outside the checkout. They see what is committed."""

import pytest

from support import ROOT, run
from using import LANGUAGES, build_with_cmake, build_with_pkg_config, check_command

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")


def commit():
    return run("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()


def test_fetch_content_without_the_optional_libraries(tmp_path):
    command = build_with_cmake(tmp_path, f"""
        include(FetchContent)
        FetchContent_Declare(perflens GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {commit()})
        FetchContent_MakeAvailable(perflens)
    """, "perflens::$<IF:$<LINK_LANGUAGE:C>,static,perflens>", "-DPERFLENS_LIBPFM=OFF")
    assert "built without" in run(command, "list", "vendor", status=1).stderr


def test_a_clone_installs(tmp_path):
    clone, prefix = tmp_path / "a clone", tmp_path / "prefix"
    run("git", "clone", ROOT.as_uri(), clone)
    run("git", "-C", clone, "checkout", commit())
    run("make", "-C", clone, "all", "install", f"PREFIX={prefix}", timeout=900)
    clone.rename(tmp_path / "gone")
    check_command(prefix / "bin/perflens", tmp_path)
    for language in LANGUAGES:
        build_with_pkg_config(prefix, language, tmp_path)
