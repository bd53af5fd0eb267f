"""Files that earlier releases wrote. They are never rewritten: a new format gets a new folder."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from write_runs import EXTENDED, probe

import workbench
from helpers import rows
from workbench.storage.hdf5 import FORMAT_VERSION
from workbench_olgen.formats.text import level_text

FORMATS = [Path(__file__).with_name(f"format-{n}") for n in range(1, FORMAT_VERSION + 1)]
RUNS = {
    f"{root.name}/{agent}": (root / agent, expected)
    for root in sorted(Path(__file__).parent.glob("format-*"))
    for agent, expected in json.loads((root / "expected.json").read_text()).items()
}


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_opens_evaluates_and_resumes(name, caplog):
    stored, expected = RUNS[name]
    run = shutil.copytree(stored, Path("run"))
    summary = workbench.inspect(run)
    assert vars(summary).items() >= expected["summary"].items()
    # Another processor may round differently.
    assert probe(workbench.load_policy(run)) == pytest.approx(expected["action"], abs=1e-4)
    for checkpoint in run.glob("checkpoints/*.h5"):
        evaluation = workbench.evaluate(checkpoint, sample=name.endswith("designer"))
        assert evaluation.mean_return == pytest.approx(expected["return"], 0.01)

    before = rows(run)
    resumed = workbench.resume(run, EXTENDED * summary.steps)
    assert vars(resumed).items() >= expected["resumed"].items()
    assert probe(workbench.load_policy(run)) == pytest.approx(expected["resumed_action"], abs=1e-3)
    assert rows(run)[: len(before)] == before
    assert [row["episode"] for row in rows(run, "episode")] == [*range(1, resumed.episodes + 1)]
    assert not caplog.text
    assert workbench.run(config=stored / "config.toml", out="again").steps == summary.steps


def test_a_run_from_before_masks_hindsight_and_boards_goes_on_without_them():
    run = shutil.copytree(FORMATS[0] / "dqn", Path("run"))
    workbench.resume(run, 70)
    config = workbench.load_run(run).config
    assert not any(config[key] for key in ("action_masks", "hindsight", "detect_images"))


@pytest.mark.parametrize("root", FORMATS, ids=lambda root: root.name)
def test_a_stored_decoder_draws_the_same_tiles(root):
    env = gymnasium.make("workbench_olgen:OlGen-v0", decoder=root / "decoder.h5")
    env.reset(options={"start": np.full(20, 0.25)})
    assert level_text(env.unwrapped.level()) == (root / "segment.txt").read_text()
