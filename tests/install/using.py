"""What every installation must be able to do, and the programs that are built with it."""

import os
import re
import shutil

from support import ROOT, parse_folded, run

DEMO = ROOT / "examples/demo"
SAVED = DEMO / "saved.data"
SAMPLES = 475
HOTTEST = ("numbers", "_start", "main", "count_primes", "is_prime", "has_divisor")
LANGUAGES = {"c": ["cc", "-std=gnu11", "-Wextra"], "cpp": ["c++", "-std=c++20"]}


def check_command(command, folder):
    stacks = parse_folded(run(command, "fold", "--weight", "samples", "--symfs", DEMO / "root",
                              SAVED, cwd=folder).stdout)
    assert (sum(stacks.values()), stacks[HOTTEST]) == (SAMPLES, 295)
    run(command, "flame", "--symfs", DEMO / "root", SAVED, cwd=folder)
    assert "has_divisor" in (folder / "flame.html").read_text()


def copy_programs(folder):
    """Puts the examples and the guide's programs there, each as NAME.c and as NAME.cpp."""
    for example in ROOT.glob("examples/*.c"):
        shutil.copy(example, folder)
    guide = (ROOT / "docs/library.md").read_text()
    for text in re.findall(r"^```c\n(.*?)^```", guide, re.S | re.M):
        (folder / re.match(r"/\* (\w+\.c):", text)[1]).write_text(text)
    for source in list(folder.glob("*.c")):
        shutil.copy(source, source.with_suffix(".cpp"))


def check_programs(program, folder):
    """`program` gives the path of each by its name. Those that need no privilege are run."""
    def output(name, *arguments):
        return run(program(name), *arguments, cwd=folder).stdout.splitlines()

    output("write_recording", "made.data")
    samples = output("print_samples", "made.data")
    assert (len(samples), samples[0]) == (100, "1000000 4242 0x400010 cpu-clock")
    assert output("totals", SAVED) == [f"{SAMPLES} samples, 0 records lost"]
    (folder / "copy.data").unlink(missing_ok=True)
    output("compress", SAVED, "copy.data")
    assert (folder / "copy.data").stat().st_size < SAVED.stat().st_size / 2
    assert output("print_samples", "copy.data") == output("print_samples", SAVED)
    stacks = output("stacks", SAVED, DEMO / "root")
    assert (len(stacks), stacks.count(" " + " ".join(HOTTEST[:0:-1]))) == (SAMPLES, 295)
    assert ";".join(HOTTEST) + " 295" in output("fold", SAVED, DEMO / "root")
    assert output("round_trip") == ["32 bytes: SAMPLE at 0x401000 in thread 7"]


def build_with_cmake(folder, finding, target, *options):
    """Builds each program in both languages, in a project that gets perflens by `finding`."""
    copy_programs(folder)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.19)
        project(user C CXX)
        set(CMAKE_CXX_STANDARD 20)
        {finding}
        file(GLOB sources RELATIVE ${{PROJECT_SOURCE_DIR}} *.c *.cpp)
        foreach(source ${{sources}})
          string(REPLACE . _ name ${{source}})
          add_executable(${{name}} ${{source}})
          target_link_libraries(${{name}} PRIVATE {target})
        endforeach()
        file(GENERATE OUTPUT command CONTENT $<TARGET_FILE:perflens::command>)
    """)
    build = folder / "build"
    run("cmake", "-S", folder, "-B", build, *options)
    run("cmake", "--build", build, "--parallel", os.cpu_count(), timeout=900)
    for language in LANGUAGES:
        check_programs(lambda name: build / f"{name}_{language}", folder)
    command = (build / "command").read_text()
    check_command(command, folder)
    return command


def pkg_config(prefix, *arguments):
    [path] = prefix.glob("**/perflens.pc")
    return run("pkg-config", *arguments, "perflens",
               env={**os.environ, "PKG_CONFIG_PATH": str(path.parent)}).stdout.split()


def build_with_pkg_config(prefix, language, folder):
    copy_programs(folder)
    flags = pkg_config(prefix, "--cflags", "--libs")
    [libraries] = pkg_config(prefix, "--variable=libdir")
    for source in folder.glob(f"*.{language}"):
        run(*LANGUAGES[language], "-Wall", "-Werror", source, "-o", folder / source.stem, *flags,
            f"-Wl,-rpath,{libraries}")
    check_programs(folder.joinpath, folder)
