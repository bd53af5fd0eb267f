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
from workbench_olgen import Designer
from workbench_olgen.games.platformer.files.text import level_text
from workbench_olgen.studio.work import Work

FORMATS = [Path(__file__).with_name(name) for name in ("format-1", "format-1-last-release")]
RUNS = {
    f"{root.name}/{agent}": (root / agent, expected)
    for root in sorted(Path(__file__).parent.glob("format-*"))
    for agent, expected in json.loads((root / "expected.json").read_text()).items()
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_opens_evaluates_and_resumes(name, caplog):
    stored, expected = RUNS[name]
    run = shutil.copytree(stored, Path("run"))
    summary = workbench.inspect(run)
    assert vars(summary).items() >= expected["summary"].items()
    # Another processor may round differently.
    assert probe(workbench.load_policy(run)) == pytest.approx(expected["action"], abs=1e-4)
    for checkpoint in run.glob("checkpoints/*.h5"):
        evaluation = workbench.evaluate(checkpoint, seed=0)
        assert evaluation.mean_return == pytest.approx(expected["return"], 0.01)

    before = rows(run)
    resumed = workbench.resume(run, EXTENDED * summary.steps)
    if name.endswith("player"):  # whose curriculum goes on by today's rules
        assert (resumed.steps, resumed.status) == (EXTENDED * summary.steps, "finished")
        assert resumed.updates > summary.updates
    else:
        assert vars(resumed).items() >= expected["resumed"].items()
        action = probe(workbench.load_policy(run))
        assert action == pytest.approx(expected["resumed_action"], abs=1e-3)
    assert rows(run)[: len(before)] == before
    assert [row["episode"] for row in rows(run, "episode")] == [*range(1, resumed.episodes + 1)]
    assert not caplog.text
    if not name.endswith("probation"):  # whose source is not stored
        again = workbench.run(config=stored / "config.toml", out="again")
        assert again.steps == summary.steps
        if name.endswith("decay"):
            assert probe(workbench.load_policy(again)) == pytest.approx(
                expected["action"], abs=1e-4
            )


def test_a_run_on_probation_loses_neither_its_kept_policy_nor_its_learner():
    stored, expected = RUNS["format-1-last-release/td3.probation"]
    run = shutil.copytree(stored, Path("run"))
    (run / "checkpoints/best.h5").unlink()
    forked, resumed = workbench.fork(run, 130, out="fork"), workbench.resume(run, 130)
    assert forked.policy_sha256 == resumed.policy_sha256
    assert probe(workbench.load_policy(run)) == pytest.approx(expected["resumed_action"], abs=1e-3)
    kept = workbench.inspect(run / "checkpoints/step-000000065.h5")
    assert kept.policy_sha256 == expected["summary"]["policy_sha256"]


def test_a_stored_best_policy_is_scored_on_fresh_episodes_under_any_name():
    stored, expected = RUNS["format-1/td3"]
    best = shutil.copy(stored / "checkpoints/best.h5", "winner.h5")
    assert workbench.evaluate(best).mean_return != pytest.approx(expected["return"], 0.01)


def test_a_stored_studio_file_opens_with_its_history():
    stored = json.loads((FORMATS[1] / "studio.json").read_text())
    file = Path(shutil.copy(FORMATS[1] / "studio.json", "studio.json")).absolute()
    history = Work(Designer(RUNS["format-1-later-agents/sac.designer"][0]), file).history
    assert [each.text for each in history.drafts] == [each["text"] for each in stored["drafts"]]
    assert (history.position, history.draft.locks) == (2, {1})
    order = history.draft.order
    assert (order.seed, order.controls, order.without) == (
        7,
        {"difficulty": (0.2, 0.5)},
        ("cannons",),
    )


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
