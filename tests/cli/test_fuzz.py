"""Replays each fuzz target's seeds, and the inputs that once broke it."""

import pytest

from seeds import write_seeds
from support import BUILD, ROOT, run


@pytest.mark.parametrize("target", sorted(path.stem for path in ROOT.glob("fuzz/targets/*.c")))
def test_replay(tmp_path, target):
    write_seeds(target, tmp_path)
    inputs = [*tmp_path.iterdir(), *ROOT.glob(f"fuzz/kept/{target}/*")]
    begun = run(BUILD / "fuzz" / target, *inputs).stderr.splitlines()
    assert inputs and begun == [str(path) for path in inputs]
