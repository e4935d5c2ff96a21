"""rewrite, on made recordings and on those of perf."""

import os
import random
import re
import resource
import signal
import struct
import subprocess

import pytest

from histories import deferred, family, group
from machine import need
from perf_data import (BRANCHES, BUILD_ID, HEADER_ATTR, HEADER_FEATURE, IP, LOST, LOST_SAMPLES, RAW,
                       REGISTERS, ROUND, SAMPLE, TRACING_DATA, USUAL, Event, Made, features_of,
                       kernel_records, records_of)
from perf_tool import perf_record
from support import BUILD, PERFLENS, dump, parse_folded, perflens, perflens_json, run

FORMS = [[], ["-z"], ["--pipe"], ["--pipe", "-z"]]


def rewrite(source, *options, status=0):
    """The output, and what was said."""
    output = source.with_name(source.name + ".out")
    return output, perflens("rewrite", "-o", output, *options, source, status=status).stderr


def weights(path, *options):
    return parse_folded(perflens("fold", *options, path).stdout)


def perf_sample_count(path):
    need("perf")
    result = run("perf", "script", "-G", "-F", "tid", "-i", path)
    assert "out of order" not in result.stderr
    return len(result.stdout.split())


def test_example_builds_a_recording_that_perf_reads(tmp_path):
    run(BUILD / "examples/write_recording", tmp_path / "made")
    assert weights(tmp_path / "made") == {("made-up", "[made-up]"): 10**8}
    assert perf_sample_count(tmp_path / "made") == 100


@pytest.mark.parametrize("form", FORMS, ids=" ".join)
def test_nothing_is_lost_there_and_back(tmp_path, form):
    recording = family(Event(1, tail=bytes(88) + b"newest!!" + bytes(16)))
    recording.add(40, b"kernel's" + bytes(32))
    recording.add(999, b"a user's")
    recording.features[200] = b"odd size!"
    source = recording.save(tmp_path / "made")
    there, said = rewrite(source, *form)
    back, _ = rewrite(there)
    assert said == ""
    assert [record for *_, record in records_of(back)] == recording.records
    assert features_of(back)[200] == b"odd size!"
    assert perflens_json("info", back)["events"][0]["attr"]["size"] == 160
    assert b"newest!!" in back.read_bytes()


def test_standard_input_to_standard_output(tmp_path):
    source = family().save(tmp_path / "made")
    piped = perflens("rewrite", "-o", "-", "-", input=source.read_bytes(), text=False).stdout
    perflens("rewrite", "-o", tmp_path / "back", "-", input=piped, text=False)
    assert kernel_records(tmp_path / "back") == kernel_records(source)


@pytest.mark.parametrize("form", FORMS[::2], ids=" ".join)
def test_pipe_that_describes_itself_late(tmp_path, form):
    source, _ = rewrite(family().save(tmp_path / "made"), "--pipe")
    late = Made()
    late.add(HEADER_ATTR, late.attr(Event(2, config=2)) + late.pack("Q", 2))
    late.add(HEADER_FEATURE, late.pack("Q", 200) + b"late one")
    late.add(BUILD_ID, late.pack("i24s12s", -1, b"\x07" * 20, b"/a/file"), misc=2)
    late.sample(10**11, id=2)
    source.write_bytes(source.read_bytes() + b"".join(late.records))
    back, _ = rewrite(rewrite(source, *form)[0])
    events = perflens_json("info", back)["events"]
    assert [(event["name"], event["samples"]) for event in events] == [
        (event["name"], event["samples"]) for event in perflens_json("info", source)["events"]]
    assert features_of(back)[200] == b"late one"
    assert features_of(back)[2].count(b"/a/file") == 1
    assert perf_sample_count(back) == 101


@pytest.mark.parametrize("make", [family, group, deferred])
@pytest.mark.parametrize("wanted", ["--pid 2", "--tid 1", "--comm child", "--comm parent",
                                    "--cpu 1", "--time 0.3,0.6", "--time 0.3,0.6 --comm child"])
def test_filtered_file_folds_as_the_filter_does(tmp_path, make, wanted):
    source = make().save(tmp_path / "made")
    output, _ = rewrite(source, *wanted.split())
    expected = weights(source, *wanted.split())
    assert weights(output) == expected != weights(source)
    assert any("[program]" in stack for stack in expected)
    times = [sample["time"] for sample in dump("--type", "SAMPLE", output)]
    assert features_of(output)[21] == struct.pack("<QQ", times[0], times[-1])


@pytest.mark.parametrize("wanted", ["", "--time 0.3,0.6", "--comm child"])
def test_one_member_of_a_group(tmp_path, wanted):
    source = group().save(tmp_path / "made")
    wanted = ["--event", "page-faults", *wanted.split()]
    assert weights(rewrite(source, *wanted)[0]) == weights(source, *wanted) != {}


def test_filter_drops_what_no_sample_needs(tmp_path):
    output, _ = rewrite(family().save(tmp_path / "made"), "--time", ",0.5")
    assert b"/missing/later" not in output.read_bytes()
    output, _ = rewrite(deferred().save(tmp_path / "made"), "--time", "0.3,0.39")
    assert len(dump("--type", "CALLCHAIN_DEFERRED", output)) == 10


def test_losses_stay_counted_once(tmp_path):
    recording = family(Event(1, read_format=0x10))
    recording.sideband(LOST, recording.pack("QQ", 1, 30), 10**10)
    recording.sideband(LOST_SAMPLES, recording.pack("Q", 32), 0)
    source = recording.save(tmp_path / "made")
    for options in [], ["--pid", "2"], ["--time", ",0.5"]:
        assert perflens_json("info", rewrite(source, *options)[0])["lost"] == 32


def check_rounds(path):
    """Returns the size of the largest."""
    promised = previous = latest = size = largest = 0
    for _, type, record in records_of(path):
        size += len(record)
        largest = max(largest, size)
        if type == ROUND:
            promised, previous, size = previous, latest, 0
        elif type == SAMPLE:
            [when] = struct.unpack_from("<Q", record, 32)
            assert when >= promised
            latest = max(latest, when)
    return largest


def bulky(times):
    recording = Made(Event(1, sample_type=USUAL | RAW))
    noise = random.Random(1).randbytes(70000)
    for when in times:
        recording.sample(when, rest=recording.pack("I", 4092) + noise[when % 60000:][:4092])
    return recording


def test_file_without_rounds_gets_small_ones(tmp_path):
    source = bulky([*range(1, 5000, 2), *range(2, 5000, 2)]).save(tmp_path / "made")
    output, _ = rewrite(source)
    assert check_rounds(output) < 300_000
    assert sorted(kernel_records(output)) == sorted(kernel_records(source))


def test_directory_becomes_one_file(tmp_path):
    head = bulky([])
    head.features[24] = head.pack("Q", 1)
    (tmp_path / "folder").mkdir()
    head.save(tmp_path / "folder/data")
    for part in range(3):
        records = bulky(range(1 + part, 601, 3)).records
        (tmp_path / f"folder/data.{part}").write_bytes(b"".join(records))
    output, _ = rewrite(tmp_path / "folder", "-z")
    assert perf_sample_count(output) == 600
    output, _ = rewrite(output)
    assert kernel_records(output) == bulky(range(1, 601)).records
    assert check_rounds(output) < 300_000
    assert not {24, 27} & features_of(output).keys()


@pytest.mark.parametrize("order", "<>")
def test_only_the_last_sample_vouches_for_a_directory(tmp_path, order):
    head, part = Made(order=order), Made(order=order)
    head.features = {21: head.pack("QQ", 1, 5), 24: head.pack("Q", 1)}
    head.comm(9, 1, "later")
    head.save(tmp_path / "data")
    for when in [5, 1]:
        part.sample(when)
    for records, status in [(part.records, 0), (part.records[1:], 3)]:
        (tmp_path / "data.0").write_bytes(b"".join(records))
        for command in ["info", "fold", "rewrite -o /dev/null --pipe"]:
            said = perflens(*command.split(), tmp_path, status=status).stderr
            assert ("the samples end 4 ns before" in said) == bool(status)


@pytest.mark.parametrize("type", [1, 2], ids=["software", "tracepoint"])
@pytest.mark.parametrize("form", FORMS, ids=" ".join)
def test_killed_recording_becomes_whole(tmp_path, type, form):
    recording = family(Event(1, type=type, sample_type=USUAL | RAW),
                       rest=lambda recording, step: recording.pack("I12x", 12))
    source = recording.save(tmp_path / "made", killed=True)
    os.truncate(source, source.stat().st_size - 5)
    output, said = rewrite(source, *form, status=3)
    assert "unfinished" in said and ("formats are missing" in said) == (type == 2)
    assert perflens_json("info", output)["complete"]
    assert perf_sample_count(output) == 100


@pytest.mark.parametrize("form", [[], ["-z"]], ids=" ".join)
def test_own_pipe_is_damaged_wherever_it_is_cut(tmp_path, form):
    output, _ = rewrite(bulky([1, 2, 3]).save(tmp_path / "made"), "--pipe", *form)
    assert perflens_json("info", output)["complete"]
    whole = output.read_bytes()
    for at, *_ in records_of(output):
        output.write_bytes(whole[:at])
        for command in ["info", "fold"]:
            assert "cut short" in perflens(command, output, status=3).stderr


@pytest.mark.parametrize("options", [[], ["-b"]], ids=" ".join)
def test_own_pipe_stays_whole_through_perf_inject(tmp_path, needs_perf, options):
    output, _ = rewrite(family().save(tmp_path / "made"), "--pipe")
    injected = run("perf", "inject", *options, input=output.read_bytes(), text=False)
    assert not injected.stderr
    output.write_bytes(injected.stdout)
    assert perflens_json("info", output)["complete"]


def test_big_endian_becomes_native(tmp_path):
    output, _ = rewrite(family(order=">").save(tmp_path / "made"))
    assert [record for *_, record in records_of(output)] == family().records


@pytest.mark.parametrize("what", ["feature 200", "record of type 999", "RAW data"])
def test_unknown_bytes_are_not_swapped(tmp_path, what):
    raw = b"unknown data" if what == "RAW data" else bytes(12)
    recording = family(Event(1, sample_type=USUAL | RAW), order=">",
                       rest=lambda recording, step: recording.pack("I", 12) + raw)
    if what == "feature 200":
        recording.features[200] = b"unknown!"
    elif what == "record of type 999":
        recording.add(999, b"unknown!")
    source = recording.save(tmp_path / "made")
    output, said = rewrite(source, status=1)
    assert what in said and "byte order" in said and "--compat" in said and not output.exists()
    output, said = rewrite(source, "--compat")
    assert "dropped" in said and b"unknown" not in output.read_bytes()
    assert weights(output) == weights(source)


def test_features_that_keep_coming_are_not_written_each_time(tmp_path):
    recording = family(Event(1, type=2))
    for index in range(100):
        recording.add(HEADER_FEATURE,
                      recording.pack("Q4xHHI24s12s", 2, 2, 48, 0, b"id", b"/%d" % index))
        recording.add(TRACING_DATA, recording.pack("I4x", 8), payload=b"damaged!")
    output, _ = rewrite(recording.save(tmp_path / "made"), "--pipe", status=3)
    types = [type for _, type, _ in records_of(output)]
    assert (types.count(BUILD_ID), types.count(TRACING_DATA)) == (1 + 100, 2)


def test_feature_too_large_for_a_pipe(tmp_path):
    recording = family()
    recording.features[200] = b"x" * 65519
    assert b"x" * 65519 in rewrite(recording.save(tmp_path / "made"), "--pipe")[0].read_bytes()
    recording.features[200] += b"x"
    source = recording.save(tmp_path / "made")
    _, said = rewrite(source, "--pipe", status=1)
    assert "feature 200 has 65520 bytes" in said and "--compat" in said
    assert "dropped" in rewrite(source, "--pipe", "--compat")[1]


@pytest.mark.parametrize("late, ids, form, cause", [
    (Event(2, sample_type=IP), 1, [], "tell their samples apart"),
    (Event(2, tail=b""), 8180, ["--pipe"], "too many for the pipe format")], ids=["no-ids", "many"])
def test_compat_is_not_offered_where_it_fails_too(tmp_path, late, ids, form, cause):
    recording = family()
    recording.add(HEADER_ATTR, recording.attr(late) + recording.pack("Q", 2) * ids)
    source = recording.save(tmp_path / "made")
    for options in [form, [*form, "--compat"]]:
        _, said = rewrite(source, *options, status=1)
        assert cause in said and "--compat" not in said


@pytest.mark.parametrize("form", FORMS, ids=" ".join)
def test_compat_lists_what_it_drops(tmp_path, form):
    recording = deferred()
    recording.events[0].tail = bytes(64) + b"config3!"
    recording.add(999, b"a user's")
    recording.features[200] = b"unknown!"
    source = recording.save(tmp_path / "made")
    output, said = rewrite(source, "--compat", *form)
    assert "settings of cpu-clock" in said and "1 record of type 999" in said
    assert ("feature 200" in said) == ("--pipe" in form)
    # The last sample's user part never came.
    assert weights(output, "--time", ",0.99") == weights(source, "--time", ",0.99")
    assert perf_sample_count(output) == 100


def test_compat_trims_samples(tmp_path):
    def with_new_fields(are_there):
        tail = struct.pack("<8xQQ40x", 1 << 3 | are_there << 19, 1)
        branches = struct.pack("<4Q", 1, 0x1010, 0x1020, 0) + are_there * struct.pack("<Q", 7)
        registers = struct.pack("<2Q", 2 | are_there << 2, 9) + are_there * struct.pack(
            "<5Q", 1, 1, 0, 0, 5)
        return family(Event(1, sample_type=USUAL | BRANCHES | REGISTERS, tail=tail),
                      rest=lambda *_: branches + registers)

    output, said = rewrite(with_new_fields(True).save(tmp_path / "made"), "--compat")
    assert "from 100 of the records" in said
    assert [record for *_, record in records_of(output)] == with_new_fields(False).records
    assert perf_sample_count(output) == 100


def test_output_is_private_and_as_old_as_the_input(tmp_path):
    source = family().save(tmp_path / "made")
    os.utime(source, ns=(0, 10**18 + 5))
    output, _ = rewrite(source)
    assert output.stat().st_mode & 0o777 == 0o600
    assert output.stat().st_mtime_ns == source.stat().st_mtime_ns


def test_wrong_usage(tmp_path):
    source = family().save(tmp_path / "made")
    before = source.read_bytes()
    (tmp_path / "link").symlink_to(source)
    assert "replace the input" in perflens("rewrite", "-o", tmp_path / "link", source,
                                           status=2).stderr
    assert "-o PATH" in perflens("rewrite", source, status=2).stderr
    assert "1 to 22" in rewrite(source, "-z23", status=2)[1]
    assert "no event" in rewrite(source, "--event", "none", status=2)[1]
    assert "cannot seek" in perflens("rewrite", "-o", "/dev/stdout", source, status=2).stderr
    assert source.read_bytes() == before and len(list(tmp_path.iterdir())) == 2


def test_failed_write_leaves_the_earlier_output(tmp_path):
    source = family().save(tmp_path / "made")
    (tmp_path / "out").write_text("earlier")
    result = perflens("rewrite", "-o", tmp_path / "out", source, status=1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "cannot write" in result.stderr
    assert (tmp_path / "out").read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2
    assert "No space" in perflens("rewrite", "-o", "/dev/full", source, status=1).stderr


@pytest.mark.parametrize("command", ["rewrite", "extract"])
def test_signal_leaves_nothing(tmp_path, command):
    piped = rewrite(bulky(range(1, 200)).save(tmp_path / "made"), "--pipe")[0].read_bytes()
    folder = tmp_path / "folder"
    folder.mkdir()
    with subprocess.Popen([PERFLENS, command, "-o", folder / "out", "-"],
                          stdin=subprocess.PIPE) as process:
        process.stdin.write(piped)
        process.stdin.flush()
        assert list(folder.iterdir())
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert not list(folder.iterdir())


def test_group_recorded_by_perf(tmp_path, needs_perf):
    source = perf_record(tmp_path / "real", "-e", "{cpu-clock:u,page-faults:u}:S", "-g", "--",
                         "sh", "-c", "i=0; while [ $i -lt 30000 ]; do eval v$i=1; i=$((i+1)); done")
    for wanted in ["--time", "30%-70%"], ["--time", "30%-70%", "--event", "page-faults"]:
        output, _ = rewrite(source, *wanted)
        expected = weights(source, *wanted)
        assert weights(output) == expected != {}
        event = "page-faults" if "--event" in wanted else "cpu-clock"
        script = run("perf", "script", "-G", "-F", "period,event", "-i", output).stdout
        assert sum(map(int, re.findall(rf"(\d+) +{event}", script))) == sum(expected.values())
