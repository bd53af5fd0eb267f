from pathlib import Path

import numpy as np
import pytest

import workbench
from helpers import SMALL
from workbench import UserError
from workbench.testing.fakes import Patience

QUICK = SMALL | {"agent__learning_rate": 3e-3, "agent__gamma": 0.9, "agent__tau": 0.02}


def stored(summary):
    return workbench.read_state(Path(summary.path, "checkpoints/last.h5"), "checkpoint")


def test_a_warm_start_keeps_the_score(train):
    def lowest_score(source, **keys):
        keys |= {"init_from": source, "eval__every": 50, "eval__episodes": 20}
        path = train(Patience, "sac", 550, **QUICK, **keys).path
        return workbench.load_metrics(path, kind="eval")["mean_return"].min()

    source = train(Patience, "sac", 1000, eval__every=1000, eval__episodes=20, **QUICK)
    best, least = f"{source.path}/checkpoints/best.h5", source.eval_return - 1.5
    assert least > 6
    assert lowest_score(source.path) > least
    assert lowest_score(best, agent__critic_warmup=350) > least
    assert lowest_score(best, agent__critic_warmup=0) < least


def test_critics_come_along_only_with_the_same_options(train, caplog):
    source = train(Patience, "sac", 60, **SMALL)
    same = train(Patience, "sac", 1, init_from=source.path, **SMALL)
    np.testing.assert_equal(stored(same)["training"]["agent"], stored(source)["training"]["agent"])
    other = train(Patience, "sac", 60, init_from=source.path, agent__gamma=0.5, **SMALL)
    assert (other.updates, other.policy_sha256) == (10, source.policy_sha256)
    assert "agent.critic_warmup" in caplog.text


def test_the_critics_warm_up_goes_on_after_a_resume(train):
    keys = SMALL | {"init_from": train(Patience, "sac", 1, agent__hidden=[16]).path, "horizon": 70}
    keys |= {"agent__critic_warmup": 10, "agent__gamma": 0.5}
    straight, part = (train(Patience, "sac", steps, **keys) for steps in (70, 55))
    assert workbench.resume(part.path, 70, env=Patience).policy_sha256 == straight.policy_sha256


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
