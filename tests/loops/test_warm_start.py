from pathlib import Path

import numpy as np
import pytest

import workbench
from helpers import SMALL, rows
from toys import Counter
from workbench import UserError
from workbench.loops import probation
from workbench.testing.fakes import Match, Patience

QUICK = SMALL | {"agent__learning_rate": 3e-3, "agent__gamma": 0.9, "agent__tau": 0.02}


def stored(summary):
    return workbench.read_state(Path(summary.path, "checkpoints/last.h5"), "checkpoint")


@pytest.fixture
def quick_trials(monkeypatch):
    monkeypatch.setattr(probation, "UPDATES_BETWEEN_TRIALS", 5)


def scripted(answers):
    """An agent whose update k makes it answer `Match` with `answers[k]` times the right sign."""

    class Gain(workbench.Actor):
        gain = 0.0

        def act(self, observations, rng, deterministic):
            return self.gain * observations

        def state(self):
            return {"gain": self.gain}

        def load_state(self, state):
            self.gain = state["gain"]

    class Scripted(workbench.OffPolicyAgent):
        def __init__(self, options, context):
            super().__init__(options, context)
            self.actor, self.answers = Gain(), iter(answers)

        def update(self, batch, progress):
            self.actor.gain = next(self.answers)
            return {}

    return Scripted


@pytest.mark.parametrize("exclusive", [False, True])
def test_the_policy_is_kept_until_the_learner_has_matched_it_for_long(
    train, quick_trials, exclusive
):
    env = type("Own", (Match,), {"exclusive": exclusive})
    keys = {"agent__warmup": 0, "agent__batch_size": 1, "eval__every": 10, "eval__episodes": 1}
    keys["init_from"] = train(env, scripted([0.5]), 1, **keys).path
    course = [0.5] * 10 + [-1.0] * 20 + [1.0] * 40 + [0.0] * 10

    def scores(**more):
        path = train(env, scripted(course), 80, **keys, **more).path
        return [row["mean_return"] for row in rows(path, "eval")]

    assert scores() == [7.5] * 3 + [10] * 4 + [5]
    assert scores(probation=False) == [7.5, 0, 0] + [10] * 4 + [5]


@pytest.mark.parametrize(
    ("agent", "ruinous"),
    [
        ("ppo", {"agent__learning_rate": 1, "agent__rollout": 60, "agent__epochs": 1}),
        ("cmaes", {"agent__sigma": 1, "agent__population": 20}),
    ],
)
def test_other_kinds_of_learner_cannot_ruin_the_policy(train, quick_trials, caplog, agent, ruinous):
    class Gentle(Counter):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, -abs(float(action[0])), *rest

    keys = {"agent__hidden": [], "normalize__observations": False, "eval__episodes": 1}
    source = train(Gentle, "ppo", 1, eval__every=1, **keys)
    keys |= ruinous | {"init_from": source.path, "eval__every": 60}
    assert train(Gentle, agent, 60, **keys).eval_return >= source.eval_return > -0.5
    assert "probation=false" in caplog.text
    assert train(Gentle, agent, 60, probation=False, **keys).eval_return < source.eval_return - 0.1


def test_a_warm_start_of_sac_keeps_the_score(train):
    def lowest_score(**keys):
        keys |= {"init_from": f"{source.path}/checkpoints/best.h5", "eval__every": 50}
        keys["agent__critic_warmup"] = 0
        path = train(Patience, "sac", 300, **QUICK, **keys, eval__episodes=20).path
        return workbench.load_metrics(path, kind="eval")["mean_return"].min()

    source = train(Patience, "sac", 1000, eval__every=1000, eval__episodes=20, **QUICK)
    assert lowest_score() >= source.eval_return > 7
    assert lowest_score(probation=False) < source.eval_return - 1.5


def test_critics_come_along_only_with_the_same_options(train, caplog):
    source = train(Patience, "sac", 60, **SMALL)
    same = train(Patience, "sac", 1, init_from=source.path, **SMALL)
    np.testing.assert_equal(stored(same)["training"]["agent"], stored(source)["training"]["agent"])
    other = train(
        Patience, "sac", 60, init_from=source.path, agent__gamma=0.5, probation=False, **SMALL
    )
    assert (other.updates, other.policy_sha256) == (10, source.policy_sha256)
    assert "agent.critic_warmup" in caplog.text


@pytest.mark.parametrize("stop", [55, 66])
def test_the_hold_and_the_probation_go_on_after_a_resume(train, quick_trials, stop):
    keys = SMALL | {"normalize__observations": True}
    keys |= {"init_from": train(Patience, "sac", 1, **keys).path, "horizon": 120}
    keys |= {"agent__critic_warmup": 10, "agent__gamma": 0.5, "agent__learning_rate": 1e-6}
    straight, part = (train(Patience, "sac", steps, **keys) for steps in (120, stop))
    assert straight.policy_sha256 != part.policy_sha256
    assert workbench.resume(part.path, 120, env=Patience).policy_sha256 == straight.policy_sha256


def test_a_policy_that_would_act_otherwise_is_refused(train):
    relu = {"agent__activation": "relu", "agent__hidden": [8]}
    source = train("Pendulum-v1", "ppo", 1, **relu).path
    with pytest.raises(UserError, match="activation is relu there and tanh here"):
        train("Pendulum-v1", "ppo", 1, init_from=source, agent__hidden=[8])
    source = train("Pendulum-v1", "td3", 1, **relu).path
    evolved = {"agent__hidden": [8], "normalize__observations": False}
    with pytest.raises(UserError, match="takes other actions"):
        train("Pendulum-v1", "cmaes", 1, init_from=source, **evolved)


@pytest.mark.parametrize("discrete", [True, False])
def test_a_policy_passes_between_ppo_and_cmaes(train, discrete):
    keys = {"agent__hidden": [8], "normalize__observations": False, "env__discrete": discrete}
    first = train(Patience, "ppo", 1, **keys)
    evolved = train(Patience, "cmaes", 1, init_from=first.path, agent__sigma=1e-6, **keys)
    again = train(Patience, "ppo", 1, init_from=evolved.path, **keys)
    weights = [stored(each)["policy"]["actor"]["weight0"] for each in (first, again)]
    np.testing.assert_allclose(*weights, atol=1e-4)


@pytest.mark.parametrize(
    ("agent", "keys"),
    [("ppo", {"agent__rollout": 30, "agent__epochs": 2}), ("cmaes", {"agent__population": 4})],
)
def test_a_probation_of_any_kind_of_learner_resumes(train, quick_trials, agent, keys):
    keys = keys | {"init_from": train(Match, agent, 80, **keys).path, "horizon": 400, "seed": 1}
    straight, part = (train(Match, agent, steps, **keys) for steps in (400, 100))
    assert stored(part)["training"]["loop"]["probation"]
    resumed = workbench.resume(part.path, 400, env=Match)
    np.testing.assert_equal(*(stored(each)["training"]["agent"] for each in (straight, resumed)))
    assert resumed.policy_sha256 == straight.policy_sha256 != part.policy_sha256
