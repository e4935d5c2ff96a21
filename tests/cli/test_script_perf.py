"""script beside perf 6.1, on fresh recordings and on the corpus. The differences that these tests
allow are those of docs/script.md."""

import functools
import gzip
import re
import shutil

import pytest

from machine import need_tracefs
from perf_tool import perf_record_command
from support import FIXTURES, compile_program, perflens, run

OTHER_RECORDS = "--show-task-events --show-mmap-events --show-switch-events --show-lost-events"
RECIPES = {
    "plain": "-e cpu-clock -F 2000 --switch-events -k mono",
    "chains": "-e cpu-clock -F 2000 -g --sample-cpu --buildid-mmap",
    "dwarf": "-e cpu-clock:u -F 1000 --call-graph dwarf",
    "several": "-e cpu-clock/call-graph=fp/,task-clock,context-switches/period=1/ -F 1000",
    "group": "-e {cpu-clock,page-faults}:S -F 2000 -g",
    "faults": "-e page-faults:u -c 1 -d -W --data-page-size --code-page-size",
    "tracepoints": "-e sched:sched_switch,sched:sched_process_fork,raw_syscalls:sys_exit,"
                   "timer:hrtimer_start,cpu-clock -g --switch-events",
}


@pytest.fixture(scope="module")
def perf():
    if not shutil.which("perf") or " 6.1." not in run("perf", "--version", status=None).stdout:
        pytest.skip("the text is that of perf 6.1, which is not installed")

    def script(path, flags):
        return run("perf", "script", "-f", "-i", path, *flags.split(), errors="replace").stdout
    return script


@pytest.fixture(scope="module")
def recording(needs_perf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("script")
    program = compile_program(FIXTURES / "script/family.c", folder / "family", "-O1", "-g",
                              "-fno-omit-frame-pointer")

    @functools.cache
    def record(name):
        prefix = need_tracefs() if name == "tracepoints" else []
        run(*prefix, *perf_record_command(), "-o", folder / name, *RECIPES[name].split(), program)
        return folder / name
    return record


def script(path, flags="", **options):
    return perflens("script", path, *flags.split(), **options).stdout


def without_names(line):
    return re.sub(r"([0-9a-f]) [^ (]+( \(\S+\))$", r"\1\2", line)


def is_named_wrongly(ours, theirs):
    """A return address that begins a function, a PLT stub, or the gap after a symbol."""
    return without_names(ours) == without_names(theirs) and (
        theirs.startswith("\t") and "+0x0 " in theirs or "@plt" in ours + theirs
        or "[unknown]" in ours and "family" not in ours)


def assert_same_text(ours, theirs):
    ours, theirs = ours.split("\n"), theirs.split("\n")
    assert len(ours) == len(theirs) > 3
    differences = [pair for pair in zip(ours, theirs) if pair[0] != pair[1]]
    assert [pair for pair in differences if not is_named_wrongly(*pair)] == []
    assert len(differences) < len(ours) / 10


@pytest.mark.parametrize("name, flags", [
    ("plain", ""), ("plain", f"--header --ns {OTHER_RECORDS}"), ("plain", "-F +pid,-period"),
    ("chains", ""), ("chains", f"--header {OTHER_RECORDS}"), ("chains", "-G"),
    ("chains", "--max-stack 2"), ("chains", "-F comm,pid,cpu,ip,dso"),
    ("several", ""), ("several", "--header -F sw:tid,event,period"),
    ("group", ""), ("group", "--header -G"),
    ("faults", "-F event,addr,data_src,weight,data_page_size,code_page_size"),
    ("tracepoints", ""), ("tracepoints", f"-G --header {OTHER_RECORDS}"),
    ("tracepoints", "-F +pid"), ("tracepoints", "-F trace:time,trace -F sw:"),
    ("tracepoints", "-F trace:+period,-cpu"),
])
def test_fresh_recording(perf, recording, name, flags):
    assert_same_text(script(recording(name), flags), perf(recording(name), flags))


def own_frames(text):
    """Of the samples in the program's loop, each line up to that of main."""
    samples = [re.match(r".*\n\t +\w+ (mix|compute)\+(.*\n)+?\t +\w+ main.*", sample)
               for sample in text.split("\n\n")]
    return [sample[0] for sample in samples if sample]


@pytest.mark.parametrize("flags", ["", "--no-inline", "-F +srcline"])
def test_unwound_stacks(perf, recording, flags):
    ours = own_frames(script(recording("dwarf"), flags))
    assert len(ours) > 5 and ours == own_frames(perf(recording("dwarf"), flags))
    assert any("(inlined)" in sample for sample in ours) == (flags != "--no-inline")


def test_call_chains_get_inlined_calls_on_request(recording):
    assert "(inlined)" not in script(recording("chains"))
    assert re.search(r"\t +(\w+) mix(\+\w+) \(inlined\)\n\t +\1 compute\2 \(/\S+/family\)\n",
                     script(recording("chains"), "--inline"))


def test_data_addresses_of_page_faults(perf, recording):
    def anonymous(text):
        return re.findall(r".*\((?://anon|\[heap])\).*family.*", text)
    ours = anonymous(script(recording("faults"), "-F +addr"))
    assert len(ours) > 40 and ours == anonymous(perf(recording("faults"), "-F +addr"))


def test_pipe_gives_the_text_of_the_file(recording):
    piped = perflens("rewrite", "--pipe", "-o", "-", recording("tracepoints"), text=False).stdout
    assert script("-", input=piped, text=False).decode() == script(recording("tracepoints"))


# perf names the code of the others from this machine's files, or decodes their AUX traces.
@pytest.mark.parametrize("name", [
    "armv7-3.4", "branch-4.14", "branch_stack_hw_index", "busy.0-3.8", "callgraph-3.8",
    "ctx_switch_namespaces-4.14", "forkexit-3.8", "group_desc-4.14",
    "hw_and_sw-3.4", "hybrid_topology", "i686-3.4", "lost_samples-4.4", "numatopology-3.2",
    "raw-3.4", "remmap-3.2", "throttle-3.8", "weight_struct"])
def test_files_of_other_machines(perf, corpus, name):
    def known_threads(text):
        return re.sub(r".* PERF_RECORD_FORK\S+\(0:0\)\n", "", text).split("\n")
    path = corpus / f"quipper/perf.data.{name}"
    flags = f"--header {OTHER_RECORDS}" + (" -F +brstack" if name.startswith("branch") else "")
    assert known_threads(script(path, flags)) == known_threads(perf(path, flags))


@pytest.mark.parametrize("name", ["callchain", "group-read", "pipe", "tracepoint", "zstd"])
def test_big_endian_text_is_that_of_its_own_machine(corpus, name, tmp_path):
    kallsyms = tmp_path / "kallsyms"
    kallsyms.write_bytes(gzip.decompress((corpus / "s390x/kallsyms.gz").read_bytes()))
    path = corpus / f"s390x/{name}.data"
    assert_same_text(script(path, f"--ns --kallsyms {kallsyms} --symfs {corpus}/s390x/root"),
                     path.with_suffix(".data.script.txt").read_text())


def test_aarch64_stacks_are_those_of_their_own_machine(corpus):
    def user_lines(text):
        return [line for line in text.split("\n") if "[kernel.kallsyms]" not in line]
    path = corpus / "aarch64/dwarf-hdr.data"
    assert user_lines(script(path, f"--ns --symfs {corpus}/aarch64/root")) == user_lines(
        path.with_suffix(".data.script.txt").read_text())


def test_kprobe_text_is_that_of_its_own_machine(corpus):
    path = corpus / "x86_64/kprobe.data"
    ours, theirs = script(path, "--ns"), path.with_suffix(".data.script.txt").read_text()
    assert [*map(without_names, ours.split("\n"))] == [*map(without_names, theirs.split("\n"))]
