"""Each allocation and system call fails in turn: the result is right, or the cause is named."""

import json
import re

import pytest

import made
from counting import counts_of
from faults import ARM, DEMO, EMBEDDED, Scenario
from histories import with_aux_trace
from jit_logs import CODE, jitdump, load, move
from machine import need, need_breakpoints
from made import KALLSYMS, PID
from named import write_named
from recording import record
from support import (FIXTURES, SEEKER, SUBJECT, compile_program, dump, fold, perflens,
                     perflens_json, ready, run)
from symbolizing import code_places
from tracing import SEEKS

FOLDED = b"a;b 1\na;c 2.5\n"


@pytest.fixture(scope="module")
def tried():
    return set()


@pytest.mark.parametrize("arguments", [
    ["info", "--json", EMBEDDED],
    ["dump", "--json", "--type", "COMM,MMAP2", DEMO[-1]],
    ["fold", *DEMO],
    ["fold", "--comm", "shapes", *ARM],
    ["report", "--children", "--sort", "comm,dso,sym,srcline", *DEMO],
    ["report", "--json", "--time", "10%-90%", "--pid", "1-4000000", EMBEDDED],
    ["script", "--header", *DEMO],
    ["flame", "-o", "out.html", EMBEDDED],
    ["flame", "-o", "out.svg", EMBEDDED],
    ["diff", EMBEDDED, EMBEDDED],
    ["diff", "-o", "out.html", EMBEDDED, EMBEDDED],
    *(["export", "--format", name, "-o", "out", EMBEDDED]
      for name in ["pprof", "firefox", "jsonl"]),
    ["export", "--format=firefox", "-o", "out.gz", EMBEDDED],
    ["rewrite", "-z", "--compat", "--time", "10%-90%", "-o", "out", EMBEDDED],
    ["rewrite", "--pipe", "-o", "-", DEMO[-1]],
    ["rewrite", "--embed-symbols", "-o", "out", *DEMO],
], ids=lambda words: "-".join(word for word in words[:3] if isinstance(word, str)))
def test_stored_recordings(arguments, tried):
    scenario = Scenario(*arguments)
    usual = scenario.fail_each_call(tried=tried)
    assert scenario.run(interrupts=1).result == usual.result


def test_standard_input():
    Scenario("fold", "-", input=EMBEDDED.read_bytes()).fail_each_call()
    Scenario("fold", "-", input=FOLDED).fail_each_call()
    Scenario("diff", "--children", "-", EMBEDDED, input=FOLDED).fail_each_call()
    pipe = perflens("rewrite", "--pipe", "-o", "-", EMBEDDED, text=False).stdout
    Scenario("script", "-", input=pipe).fail_each_call()


@pytest.mark.parametrize("has_stack_dumps", [False, True], ids=["read", "mapped"])
def test_reading_ahead(tmp_path, has_stack_dumps):
    (tmp_path / "perf.data").write_bytes(made.long_recording(has_stack_dumps))
    scenario = Scenario("info", tmp_path / "perf.data")
    usual = scenario.fail_each_call()
    assert "pthread_create" in {name for _, name, *_ in usual.calls}
    assert scenario.run(interrupts=1).result == usual.result


def test_a_directory_with_its_kallsyms(tmp_path):
    (tmp_path / "data").write_bytes(made.recording(made.kernel(), feature=made.DIRECTORY))
    (tmp_path / "data.0").write_bytes(made.sample(5, 1, made.KERNEL_TEXT + 20))
    (tmp_path / "kcore_dir").mkdir()
    (tmp_path / "kcore_dir/kallsyms").write_text(
        f"{KALLSYMS}{made.KERNEL_TEXT + 0x9000:x} T other\t[module]\n")
    assert b"work" in Scenario("fold", tmp_path).fail_each_call().result[0]


def test_extract(tmp_path):
    Scenario("extract", "-o", "out", with_aux_trace().save(tmp_path / "in")).fail_each_call()


def test_generated_code(tmp_path):
    arguments = write_named(tmp_path, [(b"vm", 1, 1, [b"outer", b"inner"])],
                            made.comm(PID - 1, b"other"), made.mmap(PID - 1, CODE, b"//anon"),
                            made.mmap(PID - 1, 0x1000, b"/tmp/jit-%d.dump" % (PID - 1), 1000),
                            made.sample(PID - 1, 2000, CODE + 32))
    (tmp_path / f"tmp/jit-{PID - 1}.dump").write_bytes(
        jitdump(load(1001, CODE, b"moved", 1), move(1002, CODE, CODE + 32, 1)))
    stacks = Scenario("fold", *arguments).fail_each_call().result[0]
    assert b"outer;inner" in stacks and b"moved" in stacks
    Scenario("rewrite", "--embed-symbols", "-o", "out", *arguments).fail_each_call()


DEBUG_FORMS = {
    "linked": "objcopy --only-keep-debug --compress-debug-sections program program.debug && "
              "strip program && objcopy --add-gnu-debuglink=program.debug program",
    "split": "c++ -O1 -g -gsplit-dwarf $0 -o program",
    "shared": "cp program twin && dwz -m common program twin",
    "mini": "objcopy --only-keep-debug program mini && strip -g mini && xz mini && strip program "
            "&& objcopy --add-section .gnu_debugdata=mini.xz program",
}
SOURCE = """extern "C" int puts(const char *);
namespace space { inline __attribute__((always_inline)) int inner(int n) { return puts("") * n; }
                  __attribute__((noinline)) static int outer(int n) { return inner(n) + 1; } }
int main(int count, char **) { return space::outer(count); }
"""


@pytest.mark.parametrize("form", DEBUG_FORMS)
def test_debug_information(tmp_path, form):
    need("c++", "dwz", "xz")
    (tmp_path / "program.cpp").write_text(SOURCE)
    run("sh", "-c", f"c++ -O1 -g $0 -o program && {DEBUG_FORMS[form]}", "program.cpp", cwd=tmp_path)
    program = tmp_path / "program"
    offsets = [offset for _, offset in code_places(program)]
    (tmp_path / "perf.data").write_bytes(made.recording(
        made.mmap(5, 0x1000, bytes(program), offset=0x1000),
        *(made.sample(5, 1, offset) for offset in [*offsets, *range(0x1020, 0x1050, 8)])))
    text = Scenario("fold", tmp_path / "perf.data").fail_each_call().result[0]
    assert b"space::outer" in text and (b"space::inner" in text) == (form != "mini")


def test_the_library_by_itself():
    Scenario(EMBEDDED, program="print_samples").fail_each_call()
    Scenario("out", program="write_recording").fail_each_call(may_leave=["out"])
    Scenario(program="agent").fail_each_call()


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    """A program that needs no library's symbols, and the event of its calls to probed()."""
    need_breakpoints()
    program = compile_program(FIXTURES / "live/subject.c", tmp_path_factory.mktemp("live") / "prog",
                              "-O1", "-static", "-Wl,--build-id")
    address = re.search(r"^(\w+) T probed$", run("nm", program).stdout, re.M)[1]
    return program, f"mem:0x{address}:x:u"


def recorded(folder, _):
    """The stacks, and which parts the header has."""
    path = folder / "perf.data"
    records = {each["type"] for each in dump(path)} - {"FINISHED_ROUND"}
    return fold("--symfs", folder, path), sorted(perflens_json("info", path)), records


def test_stat(probed):
    program, event = probed
    Scenario("stat", "--json", "-r", 2, "-e", f"{{{event},{event}}}", program, "calls", 5,
             result=lambda _, stdout: counts_of(stdout.decode())).fail_each_call()


def test_list():
    Scenario("list", "software", "pmu").fail_each_call()


def test_trace(probed):
    program, event = probed
    Scenario("trace", "-m", 16, "-e", event, program, "calls", 5,
             result=lambda _, stdout: re.findall(rb"^ *(\S+) .* (\S+ \(.*)", stdout, re.M)
             ).fail_each_call()


def test_record(probed):
    program, event = probed
    usual = Scenario("record", "-m", 64, "-z", "--call-graph", "dwarf,1024", "-e", event, program,
                     "calls", 5, result=recorded).fail_each_call(may_leave=["perf.data"])
    assert [(stack[-2:], count) for stack, count in usual.result[0].items()] == [
        (("main", "probed"), 5)]


def test_tracepoints_and_probes(tracefs, probed, tried, tmp_path):
    program, _ = probed
    probe = f"uprobe:{program}:probed n=$arg1:s64"
    Scenario("trace", "--json", "-m", 16, "-e", probe, "--filter", "n > 2", program, "calls", 5,
             prefix=tracefs, result=lambda _, stdout: [json.loads(line)["fields"]["n"]
                                                       for line in stdout.splitlines()]
             ).fail_each_call()
    record(tmp_path / "perf.data", *SEEKS, "-e", "sched:sched_switch", "--off-cpu", "-g", "-e",
           "cpu-clock", "sh", "-c", f"{SEEKER} hop 3; {SUBJECT} calls 9000000; sleep 0.01",
           prefix=tracefs)
    for command in ["script"], ["fold", "--view", "wall"], ["export", "--format=firefox", "-o-"]:
        Scenario(*command, "--symfs", tmp_path, tmp_path / "perf.data").fail_each_call(tried=tried)


def test_record_of_a_running_process(probed):
    def described(folder, _):
        records = dump("--type", "COMM,MMAP,MMAP2", folder / "perf.data")
        return [(each.get("filename"), each.get("addr"), each.get("comm")) for each in records]
    with ready(SUBJECT, "threads", 0) as target:
        Scenario("record", "-m", 16, "-e", "faults", "-p", target.pid, "--duration", "1ms",
                 result=described).fail_each_call(may_leave=["perf.data"])
