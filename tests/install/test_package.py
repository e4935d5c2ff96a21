"""The Debian package, unpacked: its command, libraries, headers and manual."""

import os
import re

import pytest

from abi import declared_functions
from machine import need_events
from support import ROOT, run
from using import (LANGUAGES, SAMPLES, SAVED, build_with_cmake, build_with_pkg_config,
                   check_command, copy_programs, pkg_config)


def library(prefix, name):
    [path] = prefix.glob(f"lib/**/{name}")
    return path


def dynamic_entries(path, kind):
    return re.findall(rf"\({kind}\).*\[(.*)\]", run("readelf", "--dynamic", path).stdout)


def symbols(path, *options):
    lines = run("nm", "--defined-only", "--extern-only", *options, path).stdout
    return re.findall(r"^\w+ [^A] (\w+)", lines, re.M)


def test_the_command_works(prefix, tmp_path):
    check_command(prefix / "bin/perflens", tmp_path)


def test_the_command_works_without_the_optional_libraries(prefix, tmp_path, monkeypatch):
    for name in ["libpfm.so.4", "libdebuginfod.so.1"]:
        (tmp_path / name).touch()  # is found first, and cannot be loaded
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("DEBUGINFOD_URLS", tmp_path.as_uri())
    check_command(prefix / "bin/perflens", tmp_path)
    assert "[numbers]" in run(prefix / "bin/perflens", "fold", SAVED).stdout
    assert "libpfm4" in run(prefix / "bin/perflens", "list", "vendor", status=1).stderr


def test_it_depends_on_the_packages_of_the_libraries_that_it_loads(package, prefix):
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    needed = {name for path in [prefix / "bin/perflens", library(prefix, "libperflens.so")]
              for name in dynamic_entries(path, "NEEDED")}
    architecture = run("cc", "-print-multiarch").stdout.strip()
    owners = run("dpkg-query", "--search", *(f"*/{architecture}/{name}" for name in needed)).stdout
    assert ({entry.split()[0] for entry in depends.split(",")}
            == {line.split(":")[0] for line in owners.splitlines()})


def test_it_has_its_licence_and_no_debug_information(prefix):
    assert (prefix / "share/doc/perflens/copyright").read_text() == (ROOT / "LICENSE").read_text()
    for path in [prefix / "bin/perflens", library(prefix, "libperflens.so"),
                 library(prefix, "libperflens.a")]:
        assert ".debug_info" not in run("readelf", "--sections", path).stdout


def test_the_shared_library_exports_what_the_headers_declare(prefix):
    shared = library(prefix, "libperflens.so")
    assert dynamic_entries(shared, "SONAME") == ["libperflens.so.0"]
    assert sorted(symbols(shared, "--dynamic")) == declared_functions(prefix / "include")


def test_the_static_library_keeps_to_its_prefix(prefix):
    assert {name[:4] for name in symbols(library(prefix, "libperflens.a"))} == {"pfl_"}


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c11"], ["c++", "-xc++", "-std=c++11"]],
                         ids=LANGUAGES)
def test_each_header_stands_alone(compiler, prefix):
    run(*compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only",
        *prefix.glob("include/perflens/*.h"))


def test_programs_build_with_pkg_config(prefix, tmp_path):
    build_with_pkg_config(prefix, "c", tmp_path)
    build_with_pkg_config(prefix, "cpp", tmp_path)
    assert "libperflens.so.0" in dynamic_entries(tmp_path / "totals", "NEEDED")


def test_the_counting_example_runs(prefix, tmp_path):
    need_events()
    for compiler in LANGUAGES.values():
        run(*compiler, prefix / "share/doc/perflens/examples/count_function.c",
            "-o", tmp_path / "a", *pkg_config(prefix, "--cflags", "--libs"))
        output = run(tmp_path / "a", "faults", env={
            **os.environ, "LD_LIBRARY_PATH": str(library(prefix, "libperflens.so").parent)}).stdout
        assert int(output.split()[0]) >= 8  # 16 MiB, even in huge pages


def test_programs_build_with_find_package(prefix, tmp_path):
    build_with_cmake(
        tmp_path, "find_package(perflens 0.1 REQUIRED)",
        "perflens::$<IF:$<LINK_LANGUAGE:C>,static,perflens>", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "libperflens.so.0" not in dynamic_entries(tmp_path / "build/totals_c", "NEEDED")
    assert "libperflens.so.0" in dynamic_entries(tmp_path / "build/totals_cpp", "NEEDED")


def test_reading_and_writing_need_only_libc_and_zstd(prefix, tmp_path):
    copy_programs(tmp_path)
    for name in ["compress", "totals"]:
        run("cc", "-static", "-Wl,--fatal-warnings", f"{name}.c", "-o", name,
            *pkg_config(prefix, "--cflags", "--libs"), "-lzstd", cwd=tmp_path)
    run(tmp_path / "compress", SAVED, tmp_path / "copy")
    assert run(tmp_path / "totals", tmp_path / "copy").stdout.startswith(f"{SAMPLES} samples")


def test_a_program_that_names_stacks_can_be_static(prefix, tmp_path):
    copy_programs(tmp_path)
    run("cc", "-static", "fold.c", *pkg_config(prefix, "--static", "--cflags", "--libs", "libdw"),
        cwd=tmp_path)
    assert "has_divisor 295" in run(tmp_path / "a.out", SAVED, SAVED.parent / "root").stdout


def test_each_command_has_a_man_page_with_all_its_options(prefix):
    command, pages = prefix / "bin/perflens", prefix / "share/man/man1"

    def rendered(page):
        findings = run("mandoc", "-Tlint", "-Wwarning", pages / page, status=None).stdout
        assert [line for line in findings.splitlines() if "missing date" not in line] == []
        return re.sub(".\b", "", run("mandoc", "-Tascii", pages / page).stdout)

    names = re.findall(r"^  (\w+) ", run(command, "--help").stdout, re.M)
    assert "report" in names
    assert re.findall(r"perflens-(\w+)\(1\)", rendered("perflens.1.gz")) == names
    for name in names:
        usage = run(command, name, "--help").stdout
        options = re.findall(r"^  (?:-\w, |    )(--[\w-]+)", usage, re.M)
        shown = re.findall(r"^ {5,7}(?:-\w, )?(--[\w-]+)",
                           rendered(f"perflens-{name}.1.gz").partition("\nOPTIONS")[2], re.M)
        assert sorted([*shown, "--usage"]) == sorted(options)
