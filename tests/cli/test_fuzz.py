"""Replays each fuzz target's seeds, and the inputs that once broke it."""

import pytest

from seeds import traced, write_seeds
from support import BUILD, ROOT, dump, perflens, run


@pytest.mark.parametrize("target", sorted(path.stem for path in ROOT.glob("fuzz/targets/*.c")))
def test_replay(tmp_path, target):
    write_seeds(target, tmp_path)
    inputs = [*tmp_path.iterdir(), *ROOT.glob(f"fuzz/kept/{target}/*")]
    begun = run("env", f"TMPDIR={tmp_path}", BUILD / "fuzz" / target, *inputs).stderr.splitlines()
    assert inputs and begun == [str(path) for path in inputs]


def test_rewriting_broken_tracing_data_keeps_its_formats(tmp_path):
    recording = traced("<")
    recording.features[1] = recording.features[1][:-4]
    perflens("rewrite", "-o", tmp_path / "mended", recording.save(tmp_path / "broken"), status=3)
    [sample] = dump("--type", "sample", tmp_path / "mended")
    assert sample["fields"]["path"] == "/etc/passwd"
