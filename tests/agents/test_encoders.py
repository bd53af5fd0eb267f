"""Encoders with a training mode: batch norm and dropout."""

import numpy as np
import pytest
import torch
from torch import nn

import workbench
from helpers import SMALL
from workbench import AgentContext, Batch
from workbench.testing import Match
from workbench_agents import DQN

OBSERVATIONS = np.random.default_rng(0).normal(5, 2, (32, 3)).astype(np.float32)


class Regularised(nn.Sequential):
    def __init__(self, shape):
        super().__init__(nn.BatchNorm1d(shape[0]), nn.Linear(shape[0], 16), nn.Dropout(0.2))


class Frozen(Regularised):
    def __init__(self, shape):
        super().__init__(shape)
        self[0].eval()


class AlwaysRandom(nn.Identity):
    def forward(self, observations):
        return nn.functional.dropout(observations)


def dqn_with(encoder, **options):
    options = DQN.Options(hidden=[8], encoder=f"{__name__}:{encoder.__name__}", **options)
    return DQN.create(options, AgentContext((3,), 2, True, np.random.default_rng(0)))


def values(agent, count):
    ones, others = np.ones(32, np.float32), OBSERVATIONS + 100
    batch = Batch(OBSERVATIONS, np.zeros(32, int), ones, others, ones, ones, 0 * ones)
    return [agent.update(batch, 0)["value"] for _ in range(count)]


def running_mean(network):
    return network.encoder[0].running_mean.numpy().copy()


@pytest.mark.slow
def test_updates_are_in_training_mode_and_acting_and_targets_are_not():
    before, agent = torch.get_rng_state(), dqn_with(Regularised, target_every=1)
    values(agent, 80)
    learned = running_mean(agent.network)
    np.testing.assert_allclose(learned, OBSERVATIONS.mean(0), rtol=1e-3)
    np.testing.assert_allclose(running_mean(agent.target), learned, rtol=1e-3)
    actions = [agent.actor.act(OBSERVATIONS - 5, agent.context.rng, True) for _ in range(2)]
    assert np.array_equal(*actions)
    assert np.array_equal(running_mean(agent.network), learned)
    assert torch.equal(before, torch.get_rng_state())


def test_a_layer_that_the_encoder_froze_stays_frozen():
    agent = dqn_with(Frozen, learning_rate=1e-30)
    assert len(set(values(agent, 2))) == 2
    assert not running_mean(agent.network).any()


def test_a_checkpoint_trained_in_evaluation_mode_goes_on_so():
    agent, resumed = (dqn_with(Regularised, learning_rate=1e-30) for _ in range(2))
    # Format 1 had a count of training passes only if there had been any.
    agent.load_state(agent.flat_state())
    resumed.load_state(agent.state())
    assert len(set(values(resumed, 2))) == 1


def test_what_cannot_work_is_named(caplog):
    with pytest.raises(workbench.UserError, match=r"agent\.batch_size"):
        dqn_with(Regularised, batch_size=1)
    assert not caplog.text
    dqn_with(AlwaysRandom)
    assert "draws random numbers in evaluation mode" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "keys"),
    [("dqn", SMALL | {"env.discrete": True}), ("ppo", {"agent.rollout": 64, "agent.epochs": 4})],
)
def test_it_learns_and_resumes_to_the_same_bits(train, agent, keys):
    keys = keys | {"agent.encoder": f"{__name__}:Regularised", "agent.learning_rate": 0.01}
    straight, stopped = (train(Match, agent, steps, horizon=400, **keys) for steps in (400, 211))
    resumed = workbench.resume(stopped.path, 400, env=Match, trust=True)
    assert resumed.policy_sha256 == straight.policy_sha256
    policy = workbench.load_policy(straight.path, trust=True)
    assert policy.act(np.float32([1])) - policy.act(np.float32([-1])) > 0.9
