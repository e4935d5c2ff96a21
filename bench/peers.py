"""The programs that perflens is compared with. Each is found, built or installed on first use."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from shell import BENCH, BUILD, Shell, Skip, progress, require

FOLDER = BUILD / "bench-peers"
DEBIAN_CRATES = Path("/usr/share/cargo/registry")
SAMPLY_VERSION = "0.13.1"


@dataclass(frozen=True)
class Program:
    path: str | Path
    version: str


def with_own_version(path: str | Path) -> Program:
    return Program(path, Shell().output([path, "--version"]).strip())


@functools.cache
def perf() -> Program:
    path = require("perf")
    # Ubuntu's perf is a wrapper, which refuses a kernel that it has no package for.
    Shell().skip_unless_runs([path, "--version"], "perf does not run on this kernel")
    return with_own_version(path)


@functools.cache
def samply() -> Program:
    prefix = FOLDER / "samply"
    path = Path(shutil.which("samply") or prefix / "bin/samply")
    if not path.exists():
        if not shutil.which("micromamba"):
            raise Skip("neither samply nor micromamba is installed")
        progress(f"Installing samply in {prefix}")
        Shell().skip_unless_runs(
            ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge",
             f"samply={SAMPLY_VERSION}"], "micromamba could not install samply")
    return with_own_version(path)


@functools.cache
def linux_perf_data() -> Program:
    cargo = require("cargo")
    crate = next(DEBIAN_CRATES.glob("linux-perf-data-0.6.*"), None)
    if not crate:
        raise Skip("librust-linux-perf-data-dev 0.6 is not installed")
    progress(f"Building the reader on {crate.name}")
    # In a copy, because cargo writes its lock file beside the source.
    project = FOLDER / "linux-perf-data"
    shutil.copytree(BENCH / "linux-perf-data", project, dirs_exist_ok=True)
    Shell().run([cargo, "build", "--release", "--offline", "--target-dir=target",
                 "--config", 'source.crates-io.replace-with="debian"',
                 "--config", f'source.debian.directory="{DEBIAN_CRATES}"'], cwd=project)
    return Program(project / "target/release/read-records", crate.name)


@functools.cache
def hotspot_perfparser() -> Program:
    path = next(Path("/usr/lib").glob("*/libexec/hotspot-perfparser"), None)
    if not path:
        raise Skip("hotspot is not installed")
    return with_own_version(path)
