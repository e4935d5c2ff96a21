"""The package's completions, by pressing Tab in each shell on a terminal."""

import os
import pty
import select
import subprocess

import pytest

# What is typed, and the arguments that the line holds after Tab.
CASES = {
    "rep": "report",
    "help fla": "help flame",
    "report --chi": "report --children",
    "report --sort=comm,sr": "report --sort=comm,srcline",
    "export --format fi": "export --format firefox",
    "record -k monotonic_": "record -k monotonic_raw",
    "stat -e cs,task-": "stat -e cs,task-clock",
    "fold sav": "fold saved.data",
    "fold -i sav": "fold -i saved.data",
    "fold --input=sav": "fold --input=saved.data",
    "record -- cat sav": "record -- cat saved.data",
    "fold --pid sav": "fold --pid sav",
}

# The command that starts each shell, and the line that loads the completions.
SHELLS = {
    "bash": ("bash --norc --noprofile", "source {}/bash-completion/completions/perflens"),
    "zsh": ("zsh -f", "bindkey -e; fpath+=({}/zsh/vendor-completions); "
                      "autoload compinit; compinit -u -D"),
    "fish": ("fish --no-config", "set -g fish_autosuggestion_enabled 0; "
                                 "set fish_complete_path {}/fish/vendor_completions.d"),
}


def type_until(terminal, keys, end):
    os.write(terminal, keys.encode())
    shown = b""
    while end.encode() not in shown:
        assert select.select([terminal], [], [], 60)[0], f"the shell is stuck after {shown}"
        shown += os.read(terminal, 4096)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, prefix, tmp_path):
    start, load = SHELLS[shell]
    (tmp_path / "saved.data").touch()
    terminal, device = pty.openpty()
    environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": tmp_path, "TERM": "dumb"}
    process = subprocess.Popen(["setsid", "--ctty", *start.split()], stdin=device, stdout=device,
                               stderr=device, cwd=tmp_path, env=environment)
    try:
        type_until(terminal, load.format(prefix / "share") + "; echo rea''dy\n", "ready")
        for typed in CASES:
            # Ctrl-A and Ctrl-E go to the start and the end of the line.
            type_until(terminal, f"perflens {typed}\t\x01echo \x05 >>lines; echo do''ne\n", "done")
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(device)
    assert (tmp_path / "lines").read_text().splitlines() == [
        f"perflens {line}" for line in CASES.values()]
