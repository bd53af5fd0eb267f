import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import workbench
from helpers import here_json, invoke, start, wait_for
from toys import Still
from workbench import RunError, UserError
from workbench.experiments.space import drawn, parse_space, perturbed
from workbench.testing import Match

PPO = {"name": "ppo", "rollout": 16, "epochs": 2, "hidden": [8]}
SPEC = {
    "method": "pbt",
    "base": {"env": "CartPole-v1", "agent": PPO, "budget": 512, "eval.episodes": 2, "num_envs": 1},
    "space": {"agent.learning_rate": {"low": 1e-4, "high": 1e-1, "log": True}},
    "population": 3,
    "interval": 128,
    "rescore": 1,
}


class Dial(Still):
    """Answers `Match` as firmly as it has been turned up."""

    turned = 0.0

    def act(self, observations, rng, deterministic):
        return observations * np.tanh(self.turned)

    def state(self):
        return {"turned": self.turned}

    def load_state(self, state):
        self.turned = state["turned"]


class Turner(workbench.EvolutionAgent):
    """Gains `speed` in each generation of ten steps, and breaks at a speed above `limit`."""

    class Options(workbench.EvolutionOptions):
        speed: float = 0.1
        limit: float = 1.0

    def __init__(self, options, context):
        super().__init__(options, context)
        self.actor = Dial()

    def ask(self):
        return [self.actor.state()]

    def tell(self, returns, progress):
        assert self.options.speed <= self.options.limit, "too fast"
        self.actor.turned += self.options.speed
        return {}


def turning(out="out", base=None, **keys):
    spec = SPEC | {
        "base": {"budget": 80, "workers": 0, "eval.episodes": 1} | (base or {}),
        "space": {"agent.speed": {"low": 0.01, "high": 0.4, "log": True}},
        "interval": 10,
    }
    return workbench.tune(spec | keys, out, env=Match, agent=Turner)


@pytest.mark.slow
def test_the_winner_inherits_its_state_and_its_schedule_gives_its_score():
    result = turning()
    steps, speeds = zip(
        *((s.step, s.settings["agent.speed"]) for s in result.schedule), strict=True
    )
    assert len(steps) > 2
    assert speeds[1] == pytest.approx(1.2 * speeds[0])
    turned = np.diff([*steps, 80]) / 10 @ speeds
    assert result.trial_return == pytest.approx(5 + 5 * np.tanh(turned))
    assert result.returns == {10: pytest.approx(result.trial_return)}
    assert result.trials == {"complete": 3, "pruned": 7, "failed": 0}
    assert result.trial_return > turning("one round", interval=80).trial_return


@pytest.mark.slow
def test_a_killed_study_gives_the_same_winner_even_if_it_is_moved():
    Path("t.json").write_text(json.dumps(SPEC | {"base": SPEC["base"] | {"workers": 0}}))
    alone = workbench.tune("t.json", "alone")
    assert len(alone.schedule) > 1

    process = start("tune t.json --out first")
    wait_for(Path("first/trials/trial-0003/checkpoints/best.h5").exists)
    process.kill()
    process.communicate()
    assert not Path("first/best.toml").exists()
    shutil.move("first", "moved")
    resumed = here_json("tune t.json --out moved")
    assert [(each["step"], each["settings"]) for each in resumed["schedule"]] == [
        (each.step, each.settings) for each in alone.schedule
    ]
    assert (resumed["mean_return"], resumed["trials"]) == (alone.mean_return, alone.trials)

    checksum = workbench.inspect(alone.trial).policy_sha256
    assert workbench.inspect(resumed["trial"]).policy_sha256 == checksum
    assert workbench.run(config=alone.config, out="repeat").policy_sha256 == checksum
    assert invoke("tune t.json --out alone").splitlines()[-1].endswith(alone.trial)


@pytest.mark.slow
def test_a_generation_may_pass_several_rounds():
    result = turning(base={"budget": 20}, interval=4)
    assert result.trials["failed"] == 0
    assert turning(base={"budget": 20}, interval=4) == result


@pytest.mark.slow
def test_members_that_fail_are_replaced(capsys):
    result = turning(base={"budget": 30, "agent.limit": 0.05})
    assert "too fast" in capsys.readouterr().err
    assert result.trials["failed"] > 0
    assert result.trials["complete"] > 0
    assert all(stage.settings["agent.speed"] <= 0.05 for stage in result.schedule)
    with pytest.raises(RunError, match="Every trial failed"):
        turning("none", {"agent.limit": 0})


def test_another_study_or_a_users_file_is_left_as_it_is():
    turning(base={"budget": 10})
    with pytest.raises(UserError, match="study of other settings"):
        turning(base={"budget": 10}, population=4)
    with pytest.raises(UserError, match="study of other settings"):
        workbench.tune({"base": SPEC["base"], "space": SPEC["space"]}, "out")
    Path("out/population.json").write_text("[1]")
    with pytest.raises(UserError, match="not the record of one"):
        turning(base={"budget": 10})
    assert Path("out/population.json").read_text() == "[1]"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"space": {"agent.hidden": [[4], [8]]}}, "agent.hidden, as a fork cannot change it"),
        ({"space": {"num_envs": [1, 2]}}, "num_envs, as a fork cannot change it"),
        ({"space": {"budget": [256, 512]}}, "cannot tune budget"),
        ({"base": SPEC["base"] | {"time_limit": 5}}, "no time_limit"),
        ({"base": SPEC["base"] | {"budget": 1e12}}, "limit of 10,000 trials"),
        ({"trials": 5}, "trials is a key of the method tpe"),
        ({"method": "tpe"}, "interval is a key of the method pbt"),
        ({"population": 1}, "Bad population"),
    ],
)
def test_mistakes_are_refused_before_the_first_step(keys, message):
    with pytest.raises(UserError, match=message):
        workbench.tune(SPEC | keys, "out")
    assert not list(Path().iterdir())


def test_draws_and_perturbations_reach_the_whole_space_and_stay_in_it():
    table = {"n": {"low": 0, "high": 3, "integer": True}, "x": {"low": -2, "high": -1}}
    space, rng = parse_space(table | {"c": ["a", "b", "c"]}), np.random.default_rng(0)
    walk = [drawn(space, rng)]
    for _ in range(200):
        walk.append(perturbed(space, walk[-1], rng))
    for sample in (walk, [drawn(space, rng) for _ in range(200)]):
        assert {repr(each["n"]) for each in sample} == set("0123")
        assert {each["c"] for each in sample} == set("abc")
        assert all(-2 <= each["x"] <= -1 for each in sample)
