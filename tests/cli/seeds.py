"""The first inputs of each fuzz target, from the tests' own generators and fixtures.

Usage: seeds.py FOLDER. PERFLENS_BUILD names a build, whose command converts some of them.
"""

import ast
import lzma
import re
import shutil
import struct
import sys
import tempfile
from pathlib import Path

import embedded as symbols
import jit_logs
import made
import perf_data
from histories import deferred, family, group
from perf_data import CALLCHAIN, CONTEXT_USER, REGISTERS, STACK, USUAL, Event, Made
from support import FIXTURES, ROOT, perflens, run

SEPARATOR = b"\n--8<--\n"
UNIT = ROOT / "tests/unit"
LITERAL = r'"(?:[^"\\\n]|\\.)*"'
RAW = struct.pack("<HxxibxHiQ16s3I4s4I12shhQ32x4s", 42, 1234, -2, 5, -70000, 0xffff0000abcd,
                  b"bash", 1, 0x200, 3, b"\n\0\0\1", 12 << 16 | 72, 4 << 16 | 20, 8 << 16 | 88, 0,
                  b"/etc/passwd", -1, 7, 0x200000007, b"end")


def parts(*pieces):
    return SEPARATOR.join(pieces)


def literals(name):
    """The strings of a unit test, with adjacent ones joined as in C."""
    text = re.sub(r"#include.*|'\\?.'", "", (UNIT / name).read_text())
    return list(dict.fromkeys(
        "".join(ast.literal_eval(piece) for piece in re.findall(LITERAL, group)).encode()
        for group in re.findall(rf"(?:{LITERAL}\s*)+", text)))


def example_format(print_format):
    fields = literals("tracepoint_testing.c")[0]
    assert fields.startswith(b"name: example")
    return fields + b"print fmt: " + print_format + b"\n"


def every_type(order):
    """A record of each type and each feature, whose bodies are too plain to be refused."""
    recording = Made(order=order)
    for type in [*range(1, 9), *range(10, 23), 65, 67, 68, 69, 70, *range(72, 80), 82, 84, 85, 86]:
        recording.sideband(type, bytes(64), type)
    recording.features = {id: bytes(72) for id in [*range(4, 24), 25, 26, *range(28, 33)]}
    return recording


def every_field(order):
    recording = Made(Event(1, sample_type=(1 << 25) - 1 - (1 << 14), read_format=0x1f), order=order)
    recording.add(perf_data.SAMPLE, recording.numbers(*[0] * 9)[8:] + bytes(24) +
                  recording.numbers(0x1010) + recording.pack("I", 4) + bytes(132))
    return recording


def traced(order):
    recording = Made(Event(1, 42, 2, USUAL | perf_data.RAW), order=order)
    recording.sample(1, rest=recording.pack("I", len(RAW)) + RAW)
    recording.describe_tracepoint(
        example_format(b'"%s %s %pS", REC->address, __get_str(path), REC->address'),
        strings=b'0xffff0000abcd : "constant\\n"\n')
    return recording


def switching():
    """A clock, and stacks at each switch."""
    fields = USUAL | perf_data.CALLCHAIN
    recording = Made(Event(1, sample_type=fields, flags=(perf_data.SAMPLE_ID_ALL, 26)),
                     Event(2, 3, sample_type=fields))
    for time in range(10, 50, 10):
        for id in 1, 2:
            recording.sample(time, id=id, rest=recording.numbers(CONTEXT_USER, 0x1010, 0x1020))
        recording.sideband(perf_data.SWITCH, b"", time + 1, misc=(1 + time % 20 // 5) << 13)
        recording.sideband(perf_data.SWITCH, b"", time + 5)
    return recording


def recordings():
    yield from [group(), deferred(), switching()]
    for order in "<>":
        yield family(order=order)
        yield from [every_type(order), every_field(order), traced(order)]


def records(_):
    for recording in recordings():
        for record in recording.records[:40]:
            yield bytes([recording.order == ">"]) + recording.attr(recording.events[0]) + record


def file(folder):
    path = folder / "perf.data"
    yield symbols.VERSION_1.read_bytes()
    for recording in recordings():
        yield recording.save(path, killed=True).read_bytes()
        yield recording.save(path).read_bytes()
        for form in [["--pipe"], ["-z"]]:
            output = folder / "converted"
            if perflens("rewrite", *form, "-o", output, path, status=None).returncode in (0, 3):
                yield output.read_bytes()
    yield made.recording(*kernel_records())


def tracing(_):
    for text in literals("test_tracepoint_print.c"):
        if text.startswith(b'"'):
            yield parts(RAW, example_format(text))
    for order in "<>":
        yield parts(RAW, b"", traced(order).features[1])


def filter(_):
    for text in literals("test_tracepoint_filter.c") + literals("test_select.c"):
        yield parts(text, RAW, example_format(b'""'))
    yield b"trace:comm,+pid,-time"


def build(folder, source, *flags, compiler="cc"):
    """A library of few bytes, whose addresses are its file offsets."""
    run(compiler, source, "-O2", "-w", "-shared", "-fPIC", "-nostdlib", "-o", "program",
        f"-fdebug-prefix-map={folder}=/", "-Wl,--build-id,-z,noseparate-code,-z,norelro",
        "-Wl,-z,max-page-size=16", *flags, cwd=folder)
    return (folder / "program").read_bytes()


def stack_copies(binary, is_arm):
    """Samples all over the binary, on stacks that are full of its addresses and of their own."""
    base, stack, count = 0x10000, 0x7000, 33 if is_arm else 20
    mask = (1 << 33) - 1 if is_arm else 0xff0fff
    recording = Made(Event(1, sample_type=USUAL | CALLCHAIN | REGISTERS | STACK,
                           tail=struct.pack("<16xQI36x", mask, 256)))
    recording.sideband(perf_data.MMAP, struct.pack("<IIQQQ9s", 1, 1, base, 1 << 16, 0, b"/program"),
                       0, misc=2)
    text = run("nm", binary).stdout
    places = [base + int(at, 16) + 9 for at in re.findall(r"^(\w+) [tT] ", text, re.M)]
    for index, pc in enumerate(places[:6]):
        registers = [stack + 32] * count
        registers[31 if is_arm else 7], registers[32 if is_arm else 8] = stack, pc
        words = [places[(index + at) % len(places)] if at % 2 else stack + 8 * at + 32
                 for at in range(32)]
        recording.sample(index + 1, ip=pc, rest=struct.pack(
            f"<QQ{count}QQ32QQ", 0, 2, *registers, 256, *words, 256))
    return recording.save(binary.with_name("perf.data")).read_bytes()


def unwind(folder):
    shapes = FIXTURES / "unwind/shapes.c"
    for flags in [[], ["-fno-asynchronous-unwind-tables", "-g1"],
                  ["-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer"]]:
        binary = build(folder, shapes, *flags)
        yield parts(stack_copies(folder / "program", False), binary)
    if shutil.which("clang") and shutil.which("ld.lld"):
        binary = build(folder, FIXTURES / "binary/calls.c", "--target=aarch64-linux-gnu",
                       "-fuse-ld=lld", "-fasynchronous-unwind-tables", compiler="clang")
        yield parts(stack_copies(folder / "program", True), binary)


def elf(folder):
    source = folder / "inlines.cpp"
    source.write_text("""namespace ns { volatile int sink; extern int outside(int);
        struct box { static inline void put(int n) { for (; n; n--) sink = outside(n); } };
        inline void both(int n) { box::put(n); if (__builtin_expect(n, 0)) box::put(sink); }
        void first(int n) { both(n); both(sink); } int second() { both(3); return sink; } }""")
    for compiler in ["g++", "clang++"] if shutil.which("clang++") else ["g++"]:
        for flags in [["-gdwarf-4"], ["-gdwarf-5", "-ffunction-sections"], ["-g", "-gz"]]:
            yield build(folder, source, *flags, compiler=compiler)
        for version in ["-gdwarf-4", "-gdwarf-5"]:
            run(compiler, "-c", "-O2", "-fPIC", version, "-gsplit-dwarf", source, cwd=folder)
            binary = build(folder, "inlines.o").replace(b"inlines.dwo", b"//////other")
            yield parts(binary, (folder / "inlines.dwo").read_bytes())
            if shutil.which("llvm-dwp") and compiler == "clang++":
                run("llvm-dwp", "inlines.dwo", "-o", "package", cwd=folder)
                yield parts(binary, (folder / "package").read_bytes())
    binary = build(folder, source, "-g")
    if shutil.which("dwz"):
        shutil.copy(folder / "program", folder / "twin")
        run("dwz", "-m", "other", "program", "twin", cwd=folder)
        yield parts((folder / "program").read_bytes(), (folder / "other").read_bytes())
    (folder / "other").write_bytes(binary)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=other", "other", "program", cwd=folder)
    yield parts((folder / "program").read_bytes(), binary)
    (folder / "mini").write_bytes(lzma.compress(binary, check=lzma.CHECK_NONE, preset=0))
    run("objcopy", "--strip-all", "--add-section=.gnu_debugdata=mini", "other", "program",
        cwd=folder)
    yield (folder / "program").read_bytes()


def embedded(folder):
    body = symbols.body()
    recording = bytearray(symbols.recording(folder, b"").read_bytes())
    del recording[sum(struct.unpack_from("<QQ", recording, 40)):]
    recording[72:104] = bytes(32)
    yield parts(recording, body)
    yield parts(recording, symbols.section(body))


def generated_code(*first):
    code = jit_logs.CODE
    return made.recording(made.mmap(1, code, b"//anon"), *first, made.fork(2, 1, 1500),
                          *(made.sample(1 + at // 32, 1000 + 50 * at, code + at, code + 20)
                            for at in (0, 15, 16, 32, 48)))


def jitdump(_):
    code = jit_logs.CODE
    for order in "<>":
        yield parts(generated_code(made.mmap(1, 0x1000, b"/jit-1.dump", 1000)), jit_logs.jitdump(
            jit_logs.load(1000, code, b"first", 1), jit_logs.load(1100, code + 8, b"_ZN1a1bEv", 2),
            jit_logs.move(1900, code + 8, code + 32, 2), order=order))


def perf_map(_):
    yield parts(generated_code(), jit_logs.MAP.encode())
    yield parts(generated_code(), ("\ufeff" + jit_logs.MAP.replace("\n", "\r\n")).encode())


def kernel_records():
    module = 0xffffffffc0000000
    return [made.kernel(), made.mmap(0xffffffff, module, b"/lib/modules/ext4.ko", 0, made.KERNEL),
            made.sample(1, 1, made.KERNEL_TEXT + 0x20, made.KERNEL_TEXT + 0x120, module + 0x20)]


def kallsyms(_):
    own = (b"ffffffff81000000 T _text\nffffffff81000010 t first\nffffffff81000100 W second\n"
           b"ffffffff81001000 T _etext\nffffffffc0000010 t in_module\t[ext4]\n")
    for text in [own, *(text for text in literals("test_kallsyms.c") if b"\n" in text)]:
        yield parts(made.recording(*kernel_records()), text)


def folded(_):
    yield parts(b"main;a;b 10\nmain;a_[k] 2\nmain;lib`c 1\n", b"main;a;b 30\nmain;d 1\n")
    yield parts(b"\xef\xbb\xbf# comment\r\nmain;a b 1.5\r\n\r\n[truncated];x_[i] 1e3", b"a 1 2\n")


def event_names(_):
    for text in [b"kprobe:vfs_read+4 n=$arg1", *literals("test_event_names.c")]:
        yield parts(text, b"config:8-15", b"event=0xcd,umask=0x1", b"config=3", b"6.1e-5", b"0,8")


MAKERS = {maker.__name__: maker for maker in [
    records, file, tracing, filter, unwind, elf, embedded, jitdump, perf_map, kallsyms, folded,
    event_names]}


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for index, seed in enumerate(MAKERS[target](Path(scratch))):
            (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    for name in MAKERS:
        write_seeds(name, Path(sys.argv[1]) / name)
