"""The monitor on the whole machine, a CPU, a cgroup and a kprobe."""

from pathlib import Path

from counting import SUBJECT
from tracing import SEEKER, SEEKS, trace, values

NO_DESCRIPTOR = ["--filter", "fd > 100000"]


def test_the_whole_machine_is_in_order():
    records = trace("-a", *SEEKS, *NO_DESCRIPTOR, SEEKER, "hop", 2000)
    assert values(records, "offset") == list(range(2000))


def test_one_cpu():
    records = trace("-C", 1, *SEEKS, *NO_DESCRIPTOR, "taskset", "-c", "0,1", SEEKER, "hop", 400)
    assert values(records, "offset") == [*range(100), *range(200, 300)]


def test_a_cgroup():
    root = Path("/sys/fs/cgroup")
    (root / "cgroup.subtree_control").write_text("+pids")
    (root / "traced").mkdir()
    script = f"{SEEKER} hop 7; echo $$ >{root}/traced/cgroup.procs; exec {SEEKER} hop 300"
    records = trace("-G", "traced", *SEEKS, *NO_DESCRIPTOR, "sh", "-c", script)
    assert values(records, "offset") == list(range(300))


def test_a_kretprobe_with_its_value():
    records = trace("-e", "kretprobe:__do_sys_getppid parent=$retval:s32", SUBJECT, "syscalls", 20)
    parents = values(records, "parent")
    assert len(parents) == 20 and len(set(parents)) == 1 and parents[0] > 0
