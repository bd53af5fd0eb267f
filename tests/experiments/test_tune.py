import json
from pathlib import Path

import pytest

import workbench
from helpers import here_json, start, wait_for
from workbench import UserError

BASE = {"env": "CartPole-v1", "agent": "ppo", "budget": 1536, "eval": {"every": 384, "episodes": 3}}
SPEC = {
    "base": BASE | {"agent.name": "ppo", "agent.epochs": 4},
    "space": {
        "agent.learning_rate": {"low": 1e-6, "high": 1e-2, "log": True},
        "agent": {"hidden": [[8], [16]]},
    },
    "trials": 8,
    "startup": 3,
    "rescore": 2,
}


@pytest.mark.slow
def test_a_killed_study_finds_the_same_winner_which_repeats_and_is_rescored():
    Path("t.json").write_text(json.dumps(SPEC))
    alone = workbench.tune("t.json", "odd name?%20")
    assert Path("odd name?%20/study.db").exists()
    assert alone.trials["pruned"] > 0
    assert min(workbench.inspect(t).steps for t in Path(alone.trial).parent.iterdir()) < 1536

    process = start("tune t.json")
    wait_for(Path("runs/t/trials/trial-0004/checkpoints/best.h5").exists)
    process.kill()
    process.communicate()
    resumed = here_json("tune t.json")
    for key in ("settings", "trials", "trial_return", "mean_return"):
        assert resumed[key] == getattr(alone, key)

    repeat = workbench.run(config=alone.config, out="repeat")
    assert repeat.policy_sha256 == workbench.inspect(alone.trial).policy_sha256
    assert repeat.eval_return == alone.trial_return
    assert list(alone.returns) == [1, 2]
    assert workbench.run(config=alone.config, seed=2, out="fresh").eval_return == alone.returns[2]
    with pytest.raises(UserError, match="study of other settings"):
        workbench.tune("t.json", settings={"budget": 99})


def test_a_study_replaces_no_file_of_the_users():
    out = Path("a b=c")
    out.mkdir()
    mine = 'base = {env = "CartPole-v1", agent = "random", budget = 5}\ntrials = 1\nrescore = 1\n'
    (out / "best.toml").write_text(mine := f"{mine}space.window = [1]")
    (out / "study.db").write_text(mine)
    with pytest.raises(UserError, match="Cannot open the study"):
        workbench.tune(out / "best.toml", out)
    assert (out / "study.db").read_text() == mine
    (out / "study.db").unlink()
    assert workbench.tune(out / "best.toml", out).trials["complete"] == 1
    assert (out / "best.kept-1.toml").read_text() == mine
    assert (out / "study.db").stat().st_size


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"agent.gamma": {"low": 0.5, "high": 2}}, "Bad agent.gamma"),
        ({"agent.epochs": {"low": 1, "high": 9}}, "Bad agent.epochs"),
        ({"agent.gama": [0.5]}, "Did you mean 'agent.gamma'"),
        ({"agent.gamma": {"low": 0, "high": 1, "log": True}}, "above 0"),
        ({"agent.gamma": 0.5}, "list of choices"),
        ({"eval.every": [0]}, "scored by evaluation"),
    ],
)
def test_the_space_is_checked_before_the_first_trial(space, message):
    with pytest.raises(UserError, match=message):
        workbench.tune({"base": BASE, "space": space}, "out")
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_no_combination_is_tried_twice():
    space = {"window": {"low": 1, "high": 3, "integer": True}, "env.kwargs.length": [1, 2]}
    base = {"env": "toys:Counter-v0", "agent": "random", "budget": 2, "eval.episodes": 1}
    spec = {"base": base | {"workers": 0}, "space": space, "startup": 2, "rescore": 1}
    workbench.tune(spec | {"trials": 4}, "out")
    assert workbench.tune(spec | {"trials": 20}, "out").trials["complete"] == 6
    frame = workbench.load_metrics("out/trials", kind="eval")
    assert len(frame) == len(frame.groupby(list(space))) == 6


def test_compare_leaves_out_the_trial_that_was_chosen(caplog):
    base = {"env": "CartPole-v1", "agent": "random", "budget": 2, "eval.episodes": 1, "workers": 0}
    result = workbench.tune({"base": base, "space": {"window": [1]}}, "out")
    (group,) = workbench.compare("out")
    assert group.scores == list(result.returns.values())
    assert "a study chose it" in caplog.text


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"agent": "dqn"}, "would go unused"), ({"settings": {"window": 3}}, "is in the space")],
)
def test_no_argument_is_ignored(keys, message):
    with pytest.raises(UserError, match=message):
        workbench.tune({"base": BASE, "space": {"window": [1, 2]}}, "out", **keys)
