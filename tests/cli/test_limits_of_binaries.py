"""Binaries, kallsyms and the logs of JITs, at their limits in docs/limits.md and just beyond."""

import lzma
import os
import platform
import struct

import pytest

import made
from jit_logs import CODE, jitdump, load, write_recording
from made import KALLSYMS, PID
from perf_data import MMAP, REGISTERS, STACK, USUAL, Event, Made
from support import FIXTURES, compile_program, fold, perflens, run
from symbolizing import code_places, our_frames, sections

KIB, MIB = 1 << 10, 1 << 20


def assembled(folder, text):
    """A library whose addresses are its file offsets, and the address of its code."""
    (folder / "code.s").write_text(text)
    library = compile_program(folder / "code.s", folder / "code.so", "-shared", "-nostdlib")
    return library, sections(library)[".text"].address


def with_dwarf(folder, depth=3, attributes=3, name="inlined", file="/a.c"):
    """The frames of `outer`, into which `name` is inlined at line 5 of `file`, and the warnings.
    Its unit has entries `depth` deep, and one with so many attributes."""
    flags = attributes - 3
    library, address = assembled(folder, f"""
        .text; .type outer, %function
        outer: .zero 16; .size outer, 16

        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x03, 8, 0x10, 0x17, 0x11, 1, 0x12, 0xb, 0, 0 /* the unit */
        .byte 2, 0x2e, 1, 0x03, 8, 0x11, 1, 0x12, 0xb                   /* a function */
        .rept {flags}; .byte 0x3f, 0x19; .endr; .byte 0, 0
        .byte 3, 0x0b, 1, 0, 0                                          /* a block */
        .byte 4, 0x1d, 0, 0x03, 8, 0x11, 1, 0x12, 0xb, 0x58, 0xb, 0x59, 0xb, 0, 0 /* a call */
        .byte 0

        .section .debug_info
        .long 2f - 1f; 1: .short 4; .long 0; .byte 8
        .byte 1; .asciz "a.c"; .long 0; .quad outer; .byte 16
        .byte 2; .asciz "outer"; .quad outer; .byte 16
        .fill {depth - 2}, 1, 3
        .byte 4; .asciz "{name}"; .quad outer; .byte 16, 1, 5
        .zero {depth}; 2:

        .section .debug_line
        .long 2f - 1f; 1: .short 4; .long 2f - 3f; 3: .byte 1, 1, 1, 0, 1, 1, 0
        .asciz "{file}"; .byte 0, 0, 0, 0; 2:
    """)
    [frames], warnings = our_frames(library, [(address, address)])
    return frames, warnings


@pytest.mark.parametrize("what, limit", [("depth", 4096), ("attributes", 128)])
def test_entries_of_a_unit(tmp_path, what, limit):
    assert with_dwarf(tmp_path, **{what: limit}) == ([("inlined", "", 0), ("outer", "/a.c", 5)], "")
    frames, warnings = with_dwarf(tmp_path, **{what: limit + 1})
    assert frames == [("outer", "", 0)] and "is damaged" in warnings


def test_a_dwarf_string(tmp_path):
    name = "x" * (MIB - 1)
    assert [frame.name for frame in with_dwarf(tmp_path, name=name)[0]] == [name, "outer"]
    assert [frame.name for frame in with_dwarf(tmp_path, name=name + "x")[0]] == ["outer"]


def test_a_dwarf_path(tmp_path):
    file = "/".ljust(4 * KIB - 1, "x")
    assert with_dwarf(tmp_path, file=file)[0][-1] == ("outer", file, 5)
    assert with_dwarf(tmp_path, file=file + "x")[0][-1].file == ""


def test_aliases(tmp_path):
    def winner(count, best):
        """The longest name is the best."""
        names = [f"f{index:04}" + "_best" * (index == best) for index in range(count)]
        library, address = assembled(tmp_path, ".text\n" + "".join(
            f".type {name}, %function; .size {name}, 16; {name}:\n" for name in names) + ".zero 16")
        return our_frames(library, [(address, address)])[0][0][0].name
    assert [winner(1024, best) for best in (0, 1023)] == ["f0000_best", "f1023_best"]
    assert sum("best" in winner(1025, best) for best in (0, 1024)) == 1


def unwound(folder, rules):
    """The stack of a sample in a function with these rules, on a stack full of returns to it."""
    if platform.machine() != "x86_64":
        pytest.skip("the rules are those of x86-64")
    library, address = assembled(folder, f"""
        .text; .type inner, %function; .type outermost, %function
        inner: .cfi_startproc; {rules}; .zero 16; .cfi_endproc; .size inner, 16
        outermost: .cfi_startproc; .cfi_undefined rip; .zero 16; .cfi_endproc; .size outermost, 16
    """)
    base, stack = 0x10000, 0x7000
    recording = Made(Event(1, sample_type=USUAL | REGISTERS | STACK,
                           tail=struct.pack("<16xQI36x", 0b111 << 6, 16)))
    recording.sideband(MMAP, struct.pack("<IIQQQ", 1, 1, base + address, 0x1000, address)
                       + bytes(library) + b"\0", 0, misc=2)
    inner = base + address + 4
    recording.sample(1, ip=inner, rest=struct.pack("<8Q", 2, 0, stack, inner, 16, inner + 16, inner,
                                                   16))
    recording.features[6] = struct.pack("<I8s", 8, b"x86_64")
    [frames] = fold(recording.save(folder / "perf.data"))
    return frames[1:]


def test_unwound_frames(tmp_path):
    """A signal frame that leads back to itself."""
    assert unwound(tmp_path, ".cfi_signal_frame; .cfi_def_cfa rsp, 0; .cfi_offset rip, 8") == (
        "[truncated]", *["inner"] * 8192)


def test_values_of_an_unwind_expression(tmp_path):
    def holding(count):
        def_cfa_expression, rsp_plus, zero, plus = 0x0f, 0x77, 0x30, 0x22
        steps = [rsp_plus, 8, *[zero] * (count - 1), *[plus] * (count - 1)]
        return ".cfi_escape " + ", ".join(map(str, [def_cfa_expression, len(steps), *steps]))
    assert unwound(tmp_path, holding(16)) == ("outermost", "inner")
    assert unwound(tmp_path, holding(17)) == ("[truncated]", "inner")


def test_size_of_kallsyms(tmp_path, write):
    path = write(made.recording(made.kernel(), made.sample(1, 1, made.KERNEL_TEXT + 20)))
    os.truncate(write(KALLSYMS.encode(), "kallsyms"), 256 * MIB + 1)
    result = perflens("fold", "--kallsyms", tmp_path / "kallsyms", path)
    assert "over the limit of 256 MiB" in result.stderr and "work" not in result.stdout


def test_a_line_of_a_perf_map(symfs):
    start = f"{CODE:x} 10 "
    (symfs / f"tmp/perf-{PID}.map").write_text(f"{start}{'x' * 5000}\n{CODE + 16:x} 10 next\n")
    path = write_recording(symfs, made.sample(PID, 1, CODE, CODE + 17))
    assert fold("--symfs", symfs, path) == {("vm", "next", "x" * (4 * KIB - 1 - len(start))): 1}


def test_a_name_in_a_jitdump(symfs):
    (symfs / f"jit-{PID}.dump").write_bytes(
        jitdump(load(1000, CODE, b"x" * 5000, 1), load(1000, CODE + 16, b"next", 2)))
    path = write_recording(symfs, made.mmap(PID, 0x1000, b"/jit-%d.dump" % PID, time=1000),
                           made.sample(PID, 1001, CODE, CODE + 17))
    assert fold("--symfs", symfs, path) == {("vm", "next", "x" * 4 * KIB): 1}


def test_expansion_of_a_mangled_name(symfs):
    def mangled(size):
        """A template with sixteen arguments of one class, of this size when it is demangled."""
        name = "f" * (size - len("<>") - 16 * 4000 - 15 * len(", "))
        return f"_Z{len(name)}{name}I4000{'c' * 4000}{'S0_' * 15}Evv"

    def shown(name):
        library, address = assembled(symfs, f".text; .type {name}, %function\n"
                                            f"{name}: .zero 16; .size {name}, 16")
        (symfs / "perf.data").write_bytes(made.recording(
            made.mmap(PID, address, bytes(library), offset=address), made.sample(PID, 1, address)))
        [[_, leaf]] = fold(symfs / "perf.data")
        return leaf
    assert len(shown(mangled(64 * KIB))) == 64 * KIB
    assert shown(mangled(64 * KIB + 1)) == mangled(64 * KIB + 1)


def test_expansion_of_a_debug_section(tmp_path):
    program = compile_program(FIXTURES / "binary/spin.c", tmp_path / "program", "-g", "-gz")
    image = bytearray(program.read_bytes())
    struct.pack_into("<Q", image, sections(program)[".debug_info"].offset + 8, 1 << 40)
    places = code_places(program, most=10)
    program.write_bytes(image)
    assert "expands over the limit of 1032 times" in our_frames(program, places)[1]


def test_expansion_of_mini_debug_info(tmp_path):
    program = compile_program(FIXTURES / "binary/spin.c", tmp_path / "program", "-s")
    (tmp_path / "mini").write_bytes(lzma.compress(bytes(32 * MIB), preset=0))
    run("objcopy", "--add-section=.gnu_debugdata=mini", program, cwd=tmp_path)
    assert "expands over the limit of 256 times" in our_frames(program, [(0, 0x1000)])[1]
