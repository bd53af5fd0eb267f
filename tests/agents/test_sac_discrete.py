"""SAC's two categorical forms: on discrete actions, and within an environment's action set."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import workbench
from workbench import ActionSet, ActionSetCritic, AgentContext, Batch, UserError
from workbench_agents import SAC

ACTIONS = np.array([[-1], [0], [1]], np.float32)
GAMMA, TEMPERATURE = 0.8, 0.5


class Table(ActionSetCritic):
    """Q for each of two one-hot states and three actions."""

    def __init__(self, rng):
        self.parameters = np.zeros(6, np.float32)

    def values(self, observations):
        return observations @ self.parameters.reshape(2, 3)

    def forward(self, observations, choices):
        self._cells = 3 * observations.argmax(1) + choices
        return self.parameters[self._cells]

    def backward(self, grad_values):
        return np.bincount(self._cells, grad_values, 6).astype(np.float32)


# Action 2 pays nothing in state 0, but leads to state 1, where every action pays.
REWARDS, NEXT = np.array([[0.3, 0.1, 0], [1, 0.8, 1.2]]), np.array([[0, 0, 1], [0, 1, 0]])


def soft_optimal_policy():
    q = np.zeros((2, 3))
    for _ in range(200):
        q = REWARDS + GAMMA * TEMPERATURE * np.log(np.exp(q / TEMPERATURE).sum(1))[NEXT]
    return np.exp(q / TEMPERATURE) / np.exp(q / TEMPERATURE).sum(1, keepdims=True)


def trained(discrete, updates, **settings):
    offered = ActionSet(ACTIONS, Table)
    rng = np.random.default_rng(0)
    context = AgentContext((2,), 3 if discrete else 1, discrete, rng, "cpu", lambda: offered)
    usual = {"policy": "categorical", "hidden": [32], "gamma": GAMMA, "temperature": TEMPERATURE}
    options = SAC.Options(**usual, learning_rate=0.01, tau=0.1, **settings)
    agent, (states, choices) = SAC.create(options, context), np.divmod(np.arange(6), 3)
    one_hot, ones = np.eye(2, dtype=np.float32), np.ones(6, np.float32)
    actions = choices if discrete else ACTIONS[choices]
    rewards, following = REWARDS.ravel().astype(np.float32), one_hot[NEXT.ravel()]
    for _ in range(updates):
        batch = Batch(one_hot[states], actions, rewards, following, GAMMA * ones, ones, 0 * ones)
        metrics = agent.update(batch, 0.5)
    drawn = agent.actor.act(one_hot.repeat(4000, axis=0), rng, deterministic=False)
    drawn = drawn if discrete else drawn[:, 0].astype(int) + 1
    return np.array([np.bincount(half, minlength=3) for half in np.split(drawn, 2)]) / 4000, metrics


@pytest.mark.parametrize("discrete", [True, False])
def test_it_converges_to_the_soft_optimal_policy(discrete, monkeypatch):
    monkeypatch.setattr("workbench_agents.fast.sac.Alpha.update", lambda *_: None)
    assert trained(discrete, 2000)[0] == pytest.approx(soft_optimal_policy(), abs=0.025)


@pytest.mark.parametrize("discrete", [True, False])
@pytest.mark.parametrize("scale", [0.4, 0.9])
def test_the_temperature_is_tuned_to_the_target_entropy(discrete, scale):
    metrics = trained(discrete, 2000, target_entropy_scale=scale)[1]
    assert metrics["entropy"] == pytest.approx(scale * np.log(3), abs=0.05)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("Pendulum-v1", {"agent__policy": "categorical"}, "offers neither"),
        ("CartPole-v1", {"agent__policy": "gaussian"}, "needs continuous"),
        ("CartPole-v1", {"agent__target_entropy": -3}, "target_entropy_scale"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(train, env, settings, message):
    with pytest.raises(UserError, match=message):
        train(env, "sac", 10, **settings)


@pytest.mark.slow
def test_it_learns_to_balance_the_pole(train):
    summary = train("CartPole-v1", "sac", 6000, eval__every=2000, eval__episodes=3)
    assert summary.best_return > 120
    policy = workbench.load_policy(Path(summary.path))
    assert gymnasium.spaces.Discrete(2).contains(policy.act(np.zeros(4, np.float32)))
