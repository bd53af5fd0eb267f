import gymnasium
import numpy as np
import pytest
import torch

import workbench
from helpers import SMALL, rows
from toys import AnySpaces, Counter


@pytest.mark.parametrize(("terminates", "value"), [(False, 10), (True, 1 / (1 - 0.9 * 0.8))])
@pytest.mark.parametrize("agent", ["sac", "td3", "dqn"])
def test_truncation_bootstraps_and_termination_does_not(train, agent, terminates, value):
    env = Counter(length=5, terminates=terminates, constant=True)
    options = SMALL | {"agent__gamma": 0.9, "agent__learning_rate": 0.01, "agent__batch_size": 64}
    if agent == "dqn":
        env.action_space = gymnasium.spaces.Discrete(1)
        options |= {"agent__target_every": 10, "agent__update_every": 1}
    else:
        options |= {"agent__tau": 0.2} | ({"agent__temperature": 1e-9} if agent == "sac" else {})
    learned = rows(train(env, agent, 1200, log_every=200, **options).path, "train")[-1]["value"]
    if agent == "dqn" and terminates:
        # Huber's loss discounts the rare large error of the last step, and so settles higher.
        assert value < learned < 8
    else:
        assert learned == pytest.approx(value, abs=0.3)


@pytest.mark.slow
@pytest.mark.parametrize(("terminates", "value"), [(False, 10), (True, 2.63)])
def test_ppo_bootstraps_only_at_a_truncation(train, terminates, value):
    env = Counter(length=5, terminates=terminates, constant=True)
    options = {"gamma": 0.9, "gae_lambda": 1, "rollout": 50, "learning_rate": 0.01, "hidden": []}
    summary = train(env, "ppo", 9000, **{f"agent.{key}": each for key, each in options.items()})
    state = workbench.read_state(f"{summary.path}/checkpoints/last.h5", "checkpoint")
    assert state["training"]["agent"]["critic"]["weights"]["bias0"] == pytest.approx(value, abs=0.2)


@pytest.mark.parametrize("rollout", [65, 1])
def test_a_ppo_rollout_that_leaves_one_step_over_stays_finite(train, rollout):
    summary = train("Pendulum-v1", "ppo", 130, agent__rollout=rollout, agent__batch_size=64)
    assert summary.updates >= 20
    assert np.isfinite(workbench.load_policy(summary.path).act(np.zeros(3))).all()


class Spot(AnySpaces):
    """A bright patch on the left or the right says which action pays."""

    def __init__(self):
        super().__init__(gymnasium.spaces.Box(0, 255, (10, 10, 1), np.uint8))

    def reset(self, *, seed=None, options=None):
        self.side, image = seed % 2, np.zeros((10, 10, 1), np.uint8)
        image[3:7, 5 * self.side : 5 * self.side + 5] = 255
        self.image = image
        return image, {}

    def step(self, action):
        return self.image, float(action == self.side), True, False, {}


@pytest.mark.slow
def test_dqn_learns_from_images_and_resumes(train):
    before = torch.get_rng_state()
    options = SMALL | {"horizon": 400, "eval__every": 400, "eval__episodes": 20}
    summary = train(Spot, "dqn", 400, **options)
    assert summary.eval_return == 1
    resumed = workbench.resume(train(Spot, "dqn", 201, **options).path, 400, env=Spot)
    assert resumed.policy_sha256 == summary.policy_sha256
    assert torch.equal(before, torch.get_rng_state())


def test_an_encoder_of_the_users_is_trained_and_needs_trust_to_load(train):
    options = SMALL | {"agent__encoder": "torch.nn:LayerNorm"}
    summary = train("Pendulum-v1", "sac", 100, **options)
    with pytest.raises(workbench.UserError, match=r"agent\.encoder"):
        workbench.load_policy(summary.path)
    assert workbench.load_policy(summary.path, trust=True).act(np.ones(3)).shape == (1,)
    state = workbench.read_state(f"{summary.path}/checkpoints/last.h5", "checkpoint")
    assert (state["policy"]["actor"]["encoder.weight"] != 1).all()
