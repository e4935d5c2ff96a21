"""extract, with libipt's packet decoder as the judge of traces."""

import ctypes
import ctypes.util
import struct

import pytest

from histories import TRACE, with_aux_trace
from perf_data import (AUXTRACE, CPU, HEADER_ATTR, IDENTIFIER, SAMPLE, TID, TIME, Made, features_of,
                       records_of, split_records)
from support import perflens

END_OF_STREAM = -7

# As libipt reads them: the bytes before the name or the trailer, and whether there is a name.
BODIES = {1: (32, True), 2: (16, False), 3: (8, True), 4: (24, False), 7: (24, False),
          10: (64, True), 11: (24, False), 12: (8, False), 14: (0, False), 15: (8, False)}


def count_packets(path):
    name = ctypes.util.find_library("ipt")
    if not name:
        pytest.skip("libipt is not installed")
    libipt, trace = ctypes.CDLL(name), path.read_bytes()
    buffer = ctypes.create_string_buffer(trace, len(trace))
    # A struct pt_config may end after its size, begin and end.
    start = ctypes.addressof(buffer)
    config = struct.pack("NPP", struct.calcsize("NPP"), start, start + len(trace))
    libipt.pt_pkt_alloc_decoder.restype = ctypes.c_void_p
    decoder = ctypes.c_void_p(libipt.pt_pkt_alloc_decoder(config))
    assert libipt.pt_pkt_sync_forward(decoder) == 0
    # And a struct pt_packet after its type and size.
    packet, count = ctypes.create_string_buffer(8), 0
    while (status := libipt.pt_pkt_next(decoder, packet, ctypes.c_size_t(len(packet)))) > 0:
        count += 1
    libipt.pt_pkt_free_decoder(decoder)
    assert status == END_OF_STREAM
    return count


def read_sideband(path, sample_type):
    """The type, time and CPU of each record, which must end exactly with its trailer."""
    assert sample_type == TID | TIME | CPU | IDENTIFIER
    records = []
    for _, type, record in split_records(path.read_bytes()):
        size, has_name = BODIES[type]
        end = (record.index(0, 8 + size) + 8) // 8 * 8 if has_name else 8 + size
        records.append((type, *struct.unpack("<8xQi12x", record[end:])))
    assert records == sorted(records, key=lambda record: record[1])
    return records


def extract(source, folder, status=0):
    words = perflens("extract", "-o", folder, source, status=status).stdout.split()
    return dict(zip(words[::2], words[1::2]))


@pytest.mark.parametrize("order", "<>")
def test_trace_of_a_cpu(tmp_path, order):
    folder = tmp_path / "out"
    options = extract(with_aux_trace(order=order).save(tmp_path / "made"), folder)
    assert options == {
        "--pevent:sample-type": "0x10086", "--pevent:time-shift": "10", "--pevent:time-mult": "642",
        "--pevent:time-zero": str(2**64 - 5), "--cpu": "6/142/10", "--mtc-freq": "3",
        "--nom-freq": "12", "--cpuid-0x15.eax": "2", "--cpuid-0x15.ebx": "100"}
    assert {file.name: file.stat().st_mode & 0o777 for file in folder.iterdir()} == dict.fromkeys(
        ["aux-cpu1.bin", "aux-cpu1.1.bin", "sideband.pevent", "sideband-cpu1.pevent"], 0o600)
    assert (folder / "aux-cpu1.1.bin").read_bytes() == TRACE
    assert read_sideband(folder / "sideband-cpu1.pevent", 0x10086) == [(14, 20, 1), (14, 30, 1)]
    assert read_sideband(folder / "sideband.pevent", 0x10086) == [(3, 0, 0), (14, 40, -1)]
    assert count_packets(folder / "aux-cpu1.bin") == 2 * 9


def test_trace_of_a_thread_from_a_killed_recording(tmp_path):
    extract(with_aux_trace(per_cpu=False).save(tmp_path / "made", killed=True), tmp_path, status=3)
    assert (tmp_path / "aux-thread5.bin").read_bytes() == TRACE * 2
    assert len(read_sideband(tmp_path / "sideband-thread5.pevent", 0x10086)) == 3


def test_failure_leaves_nothing(tmp_path):
    plain = Made()
    plain.comm(1, 1, "untraced")
    result = perflens("extract", "-o", tmp_path / "out", plain.save(tmp_path / "made"), status=1)
    assert "no AUX trace" in result.stderr
    source = with_aux_trace().save(tmp_path / "aux-cpu1.bin")
    assert "aux-cpu1.bin" in perflens("extract", "-o", tmp_path, source, status=1).stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["aux-cpu1.bin", "made"]


@pytest.mark.parametrize("form", [[], ["-z"], ["--cpu", "0"]], ids=" ".join)
def test_rewriting_keeps_traces_and_their_index(tmp_path, form):
    output = tmp_path / "rewritten"
    perflens("rewrite", "-o", output, *form, with_aux_trace().save(tmp_path / "made"))
    places = [(at, 48) for at, type, _ in records_of(output) if type == AUXTRACE]
    assert features_of(output)[18] == struct.pack("<7Q", 3, *sum(places, ()))
    extract(output, tmp_path / "out")
    assert len(read_sideband(tmp_path / "out/sideband-cpu1.pevent", 0x10086)) == 2


@pytest.mark.parametrize("name", ["perf.data.intel_pt-4.14", "perf.data.piped.intel_pt-4.14"])
def test_real_traces(corpus, tmp_path, name):
    source = corpus / "quipper" / name
    sample_type = int(extract(source, tmp_path)["--pevent:sample-type"], 16)
    sideband = [record for file in tmp_path.glob("*.pevent")
                for record in read_sideband(file, sample_type)]
    types = [type for _, type, _ in records_of(source) if type < HEADER_ATTR]
    assert len(sideband) == len(types) - types.count(SAMPLE)
    assert [count_packets(file) > 1000 for file in tmp_path.glob("*.bin")] == [True, True]
