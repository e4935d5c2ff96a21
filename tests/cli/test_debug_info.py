"""Inlined frames and lines, wherever a toolchain puts them."""

import functools
import os
import pwd
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile

import pytest

from machine import need
from support import FIXTURES, run, started, succeeds, wait_until
from symbolizing import agree, build_id, code_places, llvm_frames, our_frames, sections

SOURCES = FIXTURES / "binary"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Builds inlines.cpp, once for each set of flags."""
    @functools.cache
    def built(compiler, *flags):
        need(compiler)
        folder = tmp_path_factory.mktemp("build")
        units = [subprocess.Popen([compiler, "-O2", "-g", *flags, f"-D{unit}", "-c", "-o",
                                   f"{unit}.o", SOURCES / "inlines.cpp"], cwd=folder)
                 for unit in ["FIRST", "SECOND"]]
        assert [unit.wait() for unit in units] == [0, 0]
        link(compiler, folder, "program", "-O2", "-g", *flags)
        return folder / "program"
    return built


def link(compiler, folder, output, *flags):
    run(compiler, "FIRST.o", "SECOND.o", "-Wl,--build-id", *flags, "-o", output, cwd=folder)


@pytest.fixture(scope="module")
def plain(build):
    return build("g++", "-ffunction-sections")


@pytest.fixture
def program(plain, tmp_path):
    """A copy to change."""
    return shutil.copy(plain, tmp_path / "program")


def frames_of(binary, *flags, **options):
    return our_frames(binary, code_places(binary), *flags, **options)


def assert_same_frames(binary, original, *flags, **options):
    expected, _ = frames_of(original)
    assert max(map(len, expected)) > 5
    assert our_frames(binary, code_places(original), *flags, **options) == (expected, "")


def assert_outer_names_only(binary, original, cause):
    chains, warnings = frames_of(binary)
    assert [[frame.name for frame in chain] for chain in chains] == [
        [frame.name for frame in chain[-1:]] for chain in frames_of(original)[0]]
    assert cause in warnings


def assert_agrees_with_llvm(binary):
    need("llvm-symbolizer")
    places = code_places(binary)
    ours, warnings = our_frames(binary, places)
    assert not warnings
    assert sum(len(chain) > 1 for chain in ours) > 500
    assert [(hex(address), a, b) for (address, _), a, b
            in zip(places, ours, llvm_frames(binary, places), strict=True) if not agree(a, b)] == []


TOOLCHAINS = ["g++ -ffunction-sections", "g++ -gdwarf-4", "g++ -flto", "clang++ -gdwarf-4",
              "clang++ -gdwarf-5", "clang++ -gdwarf64 -ffunction-sections"]


@pytest.mark.parametrize("command", TOOLCHAINS)
def test_frames_are_those_of_llvm_symbolizer(build, command):
    assert_agrees_with_llvm(build(*command.split()))


NESTED = """extern int puts(const char *);
#define INLINE static inline __attribute__((always_inline))
INLINE int leaf(int n) { return puts("a") * n; }
INLINE int twig(int n) { return leaf(n) + puts("b"); }
int main(int count, char **words) {
    __attribute__((noinline)) int first(int n) {
        __attribute__((noinline)) int innermost(int m) { return twig(m) + count; }
        return innermost(leaf(n));
    }
    __attribute__((noinline)) int second(int n) { return twig(n) - count; }
    return twig(first(count)) + leaf(second(count));
}
"""


def test_functions_within_functions(tmp_path):
    """GNU C nests their entries, as gcc does those of C++'s local classes."""
    need("gcc")
    (tmp_path / "nested.c").write_text(NESTED)
    run("gcc", "-O1", "-g", "nested.c", "-o", "nested", cwd=tmp_path)
    places = code_places(tmp_path / "nested")
    ours, warnings = our_frames(tmp_path / "nested", places)
    assert not warnings
    calls = {tuple(frame.name.split(".")[0] for frame in chain) for chain in ours if chain[1:]}
    assert {chain for chain in calls if chain[0] == "leaf"} == {
        ("leaf", "main"), ("leaf", "twig", "main"), ("leaf", "first"),
        ("leaf", "twig", "innermost"), ("leaf", "twig", "second")}


def test_rust(tmp_path):
    # rustup finds its toolchains in the real home.
    environment = {"RUSTUP_HOME": f"{pwd.getpwuid(os.getuid()).pw_dir}/.rustup", **os.environ}
    if not shutil.which("rustc") or not succeeds("rustc", "-V", env=environment):
        pytest.skip("rustc is not installed")
    run("rustc", "-O", "-g", "-Csymbol-mangling-version=v0", SOURCES / "inlines.rs", "-o",
        tmp_path / "program", env=environment)
    assert_agrees_with_llvm(tmp_path / "program")


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_discarded_code_lends_no_frames(plain, tmp_path, linker):
    need(f"ld.{linker}")
    link("g++", plain.parent, tmp_path / "program", f"-fuse-ld={linker}", "-Wl,--gc-sections")
    for binary, has_heap in [(plain, True), (tmp_path / "program", False)]:
        names = {frame.name for chain in frames_of(binary, "-i")[0] for frame in chain}
        assert any("9make_heap" in name for name in names) == has_heap
        assert any("4sort" in name for name in names)


def test_functions_without_a_linkage_name_are_qualified(build):
    for binary in [build("g++", "-ffunction-sections"), build("g++", "-flto")]:
        chains, _ = our_frames(binary, code_places(binary, most=10**6), "-i")
        names = {frame.name for chain in chains for frame in chain}
        assert "outer::(anonymous namespace)::Mixer::stir" in names
        assert len([name for name in names
                    if re.fullmatch(r"main::\{lambda:\d+:\d+\}::operator\(\)", name)]) == 2


def test_names_alone_need_no_line_table(program, plain):
    run("objcopy", "-R", ".debug_line", program)
    assert frames_of(program, "-i") == (
        [[(frame.name, "", 0) for frame in chain] for chain in frames_of(plain)[0]], "")


def test_units_with_and_without_aranges(build, plain, program, tmp_path):
    run("objcopy", "-R", ".debug_aranges", program)
    assert_same_frames(program, plain)
    run("g++", plain.parent / "FIRST.o", build("clang++", "-gdwarf-5").parent / "SECOND.o",
        "-o", tmp_path / "mixed")
    assert_agrees_with_llvm(tmp_path / "mixed")


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(program, plain, method):
    if not succeeds("objcopy", f"--compress-debug-sections={method}", program):
        pytest.skip(f"objcopy lacks {method}")
    assert os.path.getsize(program) < os.path.getsize(plain)
    assert_same_frames(program, plain)


def split_off(binary, debug_file, *flags):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug_file)
    run("objcopy", "--strip-all", *flags, binary)


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("place", ["bin", "bin/.debug", "usr/lib/debug/bin"])
def test_debuglink(build, plain, tmp_path, place, has_id):
    (tmp_path / "bin").mkdir()
    binary, debug_file = tmp_path / "bin/program", tmp_path / place / "program.debug"
    run("objcopy", *([] if has_id else ["-R", ".note.gnu.build-id"]), plain, binary)
    split_off(binary, debug_file, f"--add-gnu-debuglink={debug_file}")
    assert_same_frames("/bin/program", plain, "-s", tmp_path)

    run("objcopy", "--only-keep-debug", build("g++", "-gdwarf-4"), debug_file)
    chains, warnings = our_frames("/bin/program", code_places(plain), "-s", tmp_path)
    assert not any(chains)
    assert f"{debug_file} is the debug file of another build" in warnings


def test_debug_file_by_build_id(program, plain, tmp_path):
    digits = build_id(program)
    split_off(program, tmp_path / f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")
    assert_same_frames("/program", plain, "-s", tmp_path)


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(program, plain, tmp_path, flags):
    need("dwz")
    shutil.copy(program, tmp_path / "twin")
    run("dwz", *flags, "-m", "common", "program", "twin", cwd=tmp_path)
    assert_same_frames(program, plain)
    (tmp_path / "common").unlink()
    os.mkfifo(tmp_path / "common")
    assert_outer_names_only(program, plain, "dwz file")


@pytest.mark.parametrize("compiler, version, packer", [
    ("g++", "-gdwarf-4", "dwp"), ("g++", "-ffunction-sections", None),
    ("clang++", "-gdwarf-5", "llvm-dwp")])
def test_split_dwarf(build, tmp_path, compiler, version, packer):
    whole, split = build(compiler, version), build(compiler, version, "-gsplit-dwarf")
    assert_same_frames(split, whole)

    moved = shutil.copy(split, tmp_path / "program")
    for name in ["FIRST.dwo", "SECOND.dwo"]:
        shutil.move(split.parent / name, tmp_path)
        os.mkfifo(split.parent / name)
    assert_same_frames(moved, whole)
    assert_outer_names_only(split, whole, ".dwo is missing")
    if packer:
        need(packer)
        run(packer, "-o", f"{split}.dwp", tmp_path / "FIRST.dwo", tmp_path / "SECOND.dwo")
        assert_same_frames(split, whole)

    os.rename(tmp_path / "FIRST.dwo", tmp_path / "SECOND.dwo")
    assert_outer_names_only(moved, whole, "of another build")


def test_objects_that_hold_their_own_split_dwarf(build):
    assert_same_frames(build("clang++", "-gdwarf-5", "-gsplit-dwarf=single"),
                       build("clang++", "-gdwarf-5"))


def test_mini_debug_info(plain, tmp_path):
    need("xz")
    binary, mini = tmp_path / "program", tmp_path / "mini"
    link("g++", plain.parent, binary, "-Wl,--export-dynamic-symbol=main")
    expected = [[(chain[-1].name, "", 0)] if chain else [] for chain in frames_of(binary)[0]]
    split_off(binary, mini)
    run("objcopy", "--strip-debug", "--strip-symbol=main", mini)
    run("xz", mini)
    run("objcopy", f"--add-section=.gnu_debugdata={mini}.xz", binary)
    assert frames_of(binary) == (expected, "")

    os.truncate(f"{mini}.xz", 100)
    run("objcopy", f"--update-section=.gnu_debugdata={mini}.xz", binary)
    chains, warnings = frames_of(binary)
    assert {frame.name for chain in chains for frame in chain} == {"main"}
    assert ".gnu_debugdata" in warnings


WITH_LOOPBACK = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def debuginfod(plain, tmp_path):
    """Serves the plain program, and gives the words that run a client. The server listens on every
    interface, so it gets a network of its own."""
    need("debuginfod", "unshare", "nsenter")
    if not succeeds("unshare", "-rn", "true"):
        pytest.skip("network namespaces are not allowed")
    (tmp_path / "served").mkdir()
    shutil.copy(plain, tmp_path / "served")
    with started("unshare", "-rn", sys.executable, "-c", WITH_LOOPBACK, "debuginfod", "-p", 8002,
                 "-d", ":memory:", "-F", tmp_path / "served", stderr=subprocess.DEVNULL) as server:
        def client():
            """A client remembers a miss, so each has its own cache."""
            return ["nsenter", "-U", "-n", "--preserve-credentials", "-t", server.pid, "env",
                    "DEBUGINFOD_URLS=http://127.0.0.1:8002", "no_proxy=127.0.0.1",
                    f"DEBUGINFOD_CACHE_PATH={tempfile.mkdtemp(dir=tmp_path)}"]
        wait_until(lambda: os.path.samefile(f"/proc/{server.pid}/exe", shutil.which("debuginfod")))
        wait_until(lambda: succeeds(*client(), "debuginfod-find", "debuginfo", build_id(plain)))
        yield client()


def test_debuginfod(program, plain, tmp_path, debuginfod):
    run("strip", program)
    assert not any(frames_of(program)[0])
    assert_same_frames(program, plain, prefix=debuginfod)
    assert_same_frames(tmp_path / "gone", plain, "-b", build_id(plain), prefix=debuginfod)


def test_few_descriptors(plain):
    assert_same_frames(plain, plain,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (8, 8)))


@pytest.mark.parametrize("command", ["g++ -gdwarf-4", "clang++ -gdwarf-5"])
def test_damaged_dwarf_leaves_the_outer_names(build, tmp_path, command):
    original = build(*command.split())
    places = code_places(original, most=200)
    outer = [chain[-1:] for chain in our_frames(original, places)[0]]
    targets = [place for name, place in sections(original).items() if name.startswith(".debug")]
    generator, warned = random.Random(1), 0
    for place in targets * 6:
        image = bytearray(original.read_bytes())
        reach = generator.choice([min(64, place.size), place.size])
        for _ in range(generator.choice([1, 4, 64])):
            image[place.offset + generator.randrange(reach)] = generator.choice(
                [0, 0x80, 0xff, generator.randrange(256)])
        (tmp_path / "damaged").write_bytes(image)
        chains, warnings = our_frames(tmp_path / "damaged", places)
        assert all(a[0].name == b[-1].name for a, b in zip(outer, chains, strict=True)
                   if a and a[0].name)
        warned += "is damaged" in warnings
    assert warned


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("target, flags", [
    ("x86_64", ""), ("x86_64", "-z now"), ("x86_64", "-z ibtplt"), ("x86_64", "-z force-ibt"),
    ("aarch64", ""), ("aarch64", "-z force-bti"), ("aarch64", "-z force-bti -z pac-plt")])
def test_plt_stubs(calls, tmp_path, linker, target, flags):
    command = f"ld.{linker}" if linker in ["lld", "mold"] else f"{target}-linux-gnu-ld.{linker}"
    need(command, "llvm-objdump")
    library = tmp_path / "calls.so"
    if not succeeds(command, "-shared", *flags.split(), calls(target), "-o", library):
        pytest.skip(f"{command} lacks {flags}")

    # The order of the calls tells which stub is whose.
    listing = run("llvm-objdump", "-d", "-j", ".text", library).stdout
    stubs = [int(address, 16) for address in re.findall(r"\t(?:callq?|bl)\t0x(\w+)", listing)]
    names = [f"{name}@plt" for name in ["first", "second", "taken", "also_taken", "third"]]
    places = [(place.address + step, place.offset + step)
              for name, place in sections(library).items() if name.startswith(".plt")
              for step in range(place.size)]
    found = {address: chain[0].name
             for (address, _), chain in zip(places, our_frames(library, places)[0]) if chain}
    for stub, name in zip(stubs, names, strict=True):
        assert {found.get(stub + step) for step in range(8)} == {name}
        assert found.get(stub - 1) != name
    assert all(name in names or "plt" in name.lower() or "LINKAGE" in name
               for name in found.values())


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    @functools.cache
    def compiled(target):
        need("clang")
        output = tmp_path_factory.mktemp("calls") / "calls.o"
        run("clang", f"--target={target}-linux-gnu", "-O1", "-fPIC", "-c", SOURCES / "calls.c",
            "-o", output)
        return output
    return compiled
