"""The paper's Table 2 and its heatmap of attention, each by one command."""

import json

import numpy as np
import pytest
from helpers import DEFAULT_RUN

from advae_jax import UserError, perturb


@pytest.mark.parametrize("prior", ["standard", "learned"])
def test_each_variable_of_each_sample_is_redrawn_in_turn(default_run, prior):
    columns = default_run.resample_samples(6, seed=3, prior=prior)
    assert len(columns) == 5
    for variable, column in enumerate(columns):
        assert [edit.sentence for edit in column] == default_run.sample(6, 3, prior=prior)
        z, other = (np.array([edit.z for edit in one]) for one in (column, columns[variable - 1]))
        differs = np.flatnonzero((z != other).any(axis=(0, 2)))
        assert {*differs} == {variable, (variable - 1) % 5}
        assert default_run.decode(z) == [edit.text for edit in column]


def test_table_2_is_one_command(default_run, capsys):
    flags = ["resample", f"--workdir={DEFAULT_RUN}", "--samples=6", "--prior=standard", "--seed=3"]
    perturb.main([*flags, "--format=markdown"])
    headers = capsys.readouterr().out.splitlines()[0].strip("| ").split("|")
    names = [f"resample {name}" for name in default_run.variable_names()]
    assert list(map(str.strip, headers)) == ["sample", *names]
    perturb.main([*flags, "--format=jsonl", "--variable=verb"])
    records = list(map(json.loads, capsys.readouterr().out.splitlines()))
    verbs = default_run.resample_samples(6, seed=3, prior="standard")[1]
    assert [(r["row"], r["text"]) for r in records] == [(e.row + 1, e.text) for e in verbs]
    for extra, message in {
        "A dog.": "not both",
        "--fill": "Drop it",
        "--prior=context": "no samples",
    }.items():
        with pytest.raises(UserError, match=message):
            perturb.main([*flags, extra])


def test_attention_draws_a_heatmap_and_writes_over_nothing(command, tmp_path):
    a, b, output = "A man is holding a box.", "A dog runs.", f"--output={tmp_path}/map.png"
    assert command("attention", output, a) == command("attention", a)
    first = (tmp_path / "map.png").read_bytes()
    assert first.startswith(b"\x89PNG")
    with pytest.raises(UserError, match="holds something else"):
        command("attention", output, b)
    command("attention", output, b, a)
    assert (tmp_path / "map-1.png").read_bytes() != (tmp_path / "map-2.png").read_bytes()
    assert (tmp_path / "map-2.png").read_bytes() == (tmp_path / "map.png").read_bytes() == first
    with pytest.raises(UserError, match=r"\.png or \.pdf"):
        command("attention", f"--output={tmp_path}/map.npz", a)
