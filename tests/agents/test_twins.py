"""Each twin, whose gradients are written out, against its public class and autograd."""

import contextlib
import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from test_sac_discrete import Table

from workbench import ActionSet, AgentContext, Batch, Trajectory
from workbench.core.state import leaves
from workbench_agents import DQN, NCERL, PPO, SAC, TD3
from workbench_agents.fast.choice import CHECKSUMS, checksum
from workbench_agents.fast.mlp import Mlp
from workbench_agents.fast.tiled_mlp import TiledMlp
from workbench_agents.fast.tiles import IS_SUPPORTED
from workbench_agents.fast.twin import Twin
from workbench_agents.gradient.maml import run_mlp

SIZE, ACTIONS = 32, 3
OFFERED = ActionSet(np.eye(ACTIONS, dtype=np.float32), Table)
SOFT = {"temperature": 0.3, "tau": 0.25, "anneal": True, "cooldown": 0.3}
ON_POLICY = {"entropy_weight": 0.1, "epochs": 3, "batch_size": 12, "clip": 0.001, "anneal": True}
# The class, its kind of actions, and its options.
CASES = {
    "sac": (SAC, "continuous", SOFT),
    "sac, tiled": (SAC, "continuous", SOFT | {"hidden": [64, 64], "huber": 0.5}),
    "sac, discrete": (SAC, "discrete", SOFT | {"activation": "tanh"}),
    "sac, masked": (SAC, "masked", SOFT | {"huber": 0.5, "target_entropy_scale": 0.9}),
    "sac, action set": (SAC, "set", SOFT | {"policy": "categorical", "huber": 0.5, "cooldown": 0}),
    "ncerl": (NCERL, "continuous", SOFT | {"heads": 4, "diversity": 2, "actor_batch_size": 20}),
    "td3": (TD3, "continuous", {"target_noise": 0.8, "target_noise_clip": 0.9, "tau": 0.25}),
    "ddpg": (TD3, "continuous", {"critics": 1, "policy_delay": 1, "target_noise": 0}),
    "dqn": (DQN, "masked", {"target_every": 3, "anneal": True}),
    "dqn, plain": (DQN, "discrete", {"double": False, "dueling": False}),
    "ppo": (PPO, "continuous", ON_POLICY | {"std": 0.7}),
    "ppo, masked": (PPO, "masked", ON_POLICY | {"max_gradient_norm": 100}),
    "a2c": (PPO, "discrete", {"epochs": 1, "batch_size": 0, "normalize_advantages": False}),
}


def normal(*shape, seed):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def build(cls, kind="continuous", **options):
    """The twin, with targets unlike the networks that they follow."""
    rng, discrete = np.random.default_rng(0), kind in ("discrete", "masked")
    context = AgentContext((2,), ACTIONS, discrete, rng, "cpu", lambda: OFFERED)
    twin = cls.create(cls.Options(**{"hidden": [8, 8]} | options), context)
    assert isinstance(twin, Twin)
    for seed, group in enumerate(twin.parameter_groups().values()):
        if isinstance(group, Mlp):
            group.values += normal(len(group.values), seed=20 + seed) / max(group.sizes)
    return twin


def make_batch(kind="continuous", seed=0):
    scores, rows = normal(SIZE, ACTIONS, seed=seed), np.arange(SIZE)
    seen, following = normal(2, SIZE, 2, seed=seed + 1)
    actions = np.tanh(scores) if kind == "continuous" else scores.argmax(1)
    masks, next_masks = normal(2, SIZE, ACTIONS, seed=seed + 2) > 0
    if kind == "masked":
        masks[rows, actions] = next_masks[rows, actions] = True
    if kind == "set":
        seen, following = np.eye(2, dtype=np.float32)[(masks[:, :2].T).astype(int)]
        actions = OFFERED.actions[actions]
    rewards, alive, weights = normal(3, SIZE, seed=seed + 3)
    discounts, errors = np.float32(0.9) * (alive > -1), np.zeros(SIZE, np.float32)
    legal = (masks, next_masks) if kind == "masked" else ()
    return Batch(seen, actions, rewards, following, discounts, abs(weights), errors, *legal)


def updated(agent, batch, progress):
    """The metrics of an update, and the sizes of its TD errors."""
    if not hasattr(agent.options, "rollout"):
        return agent.update(batch, progress), abs(batch.errors)

    def part(first, end, terminated):
        masks = None if batch.masks is None else batch.masks[first : end + 1]
        taken = batch.actions[first:end], batch.rewards[first:end].astype(float)
        return Trajectory(batch.observations[first : end + 1], *taken, terminated, masks)

    steps = agent.update([part(0, 9, True), part(10, 11, False), part(12, 31, False)], progress)
    return {name: np.mean([each[name] for each in steps]) for name in steps[0]}, 0


def in_torch(cls, twin, monkeypatch):
    """The public class in the twin's state, drawing the very noise that the twin will."""
    agent = cls(twin.options, replace(twin.context, rng=(rng := np.random.default_rng())))
    agent.actor.load_state(twin.actor.state())
    agent.load_state(twin.state())
    agent.seeded = contextlib.nullcontext
    rng.bit_generator.state = twin.context.rng.bit_generator.state
    draws = {"randn_like": lambda shape: rng.standard_normal(shape, "f4"), "rand_like": rng.random}
    for name, draw in draws.items():
        monkeypatch.setattr(torch, name, lambda like, draw=draw: like.new_tensor(draw(like.shape)))
    return agent


def assert_close(*states):
    # PPO has a log_std with no entries, and not every twin counts its updates.
    found, expected = (
        {k: v for k, v in leaves(each) if np.size(v) and k not in ("updates", "log_std.adam.steps")}
        for each in states
    )
    assert found.keys() == expected.keys()
    for name, each in expected.items():
        np.testing.assert_allclose(found[name], each, 0, 5e-4 * np.abs(each).max(), err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_twin_has_the_losses_and_gradients_of_its_class(case, monkeypatch):
    """The states hold Adam's moments, which are the gradients' running means."""
    cls, kind, options = CASES[case]
    twin = build(cls, kind, **options)
    # Twice, so that the second starts from a state with moments.
    for first in (0, 4):
        agent = in_torch(cls, twin, monkeypatch)
        for step in range(first, first + 4):
            (metrics, errors), (expected, expected_errors) = (
                updated(each, make_batch(kind, 10 * step), step / 8) for each in (twin, agent)
            )
            assert metrics == pytest.approx(expected, rel=1e-3, abs=1e-5)
            np.testing.assert_allclose(errors, expected_errors, atol=1e-3)
            assert_close(twin.state(), agent.flat_state())
            assert_close(twin.actor.state(), agent.actor.state())
    assert not case.startswith("ppo") or 0 < metrics["clipped"] < 1

    seen = make_batch(kind).observations
    actions = [each.actor.act(seen, np.random.default_rng(0), True) for each in (twin, agent)]
    np.testing.assert_allclose(*actions, atol=1e-4)
    returned = build(cls, kind, **options)
    returned.load_state(copy.deepcopy(agent.state()))
    assert_close(returned.state(), agent.flat_state())
    assert returned.updates == agent.updates


def test_the_checksums_are_those_of_the_sources():
    """After an edit, copy the new ones into fast/choice.py, and see that the test above passes."""
    assert {cls.__name__: checksum(cls) for cls in (SAC, NCERL, TD3, DQN, PPO)} == CHECKSUMS


@pytest.mark.parametrize("kind", [SAC, NCERL])
def test_the_cooldown_lowers_the_temperature_and_stops_its_steering(kind):
    agent = build(kind, temperature=0.5, cooldown=0.2)
    for progress, expected in ((0.9, 0.3), (1, 0.1)):
        assert agent.update(make_batch(), progress)["temperature"] == pytest.approx(expected)
    before, after = (agent.update(make_batch(), 0.79)["temperature"] for _ in range(2))
    assert before == pytest.approx(0.5)
    assert after != before


@pytest.mark.parametrize(("kind", "delay"), [(SAC, 1), (NCERL, 1), (TD3, 3)])
def test_targets_follow_by_tau_when_the_actor_learns(kind, delay):
    agent = build(kind, tau=0.25, **({"policy_delay": delay} if kind is TD3 else {}))
    agent.update(make_batch(), 0)
    groups = agent.parameter_groups()
    sources = {"target0": "critic0", "target1": "critic1", "target_policy": "policy"}
    for count in range(2, 8):
        before = {name: group.values.copy() for name, group in groups.items()}
        agent.update(make_batch(), 0)
        is_due = count % delay == 0
        assert (groups["policy"].values != before["policy"]).any() == is_due
        for name in sources.keys() & groups.keys():
            gap = groups[sources[name]].values - before[name]
            expected = before[name] + 0.25 * is_due * gap
            np.testing.assert_allclose(groups[name].values, expected, atol=1e-6)


@pytest.mark.parametrize("terminated", [False, True])
@pytest.mark.parametrize("gae_lambda", [0, 0.3, 0.95, 1])
def test_gae_is_the_weighted_mean_of_the_n_step_advantages(gae_lambda, terminated):
    agent, steps = build(PPO, gamma=0.9, gae_lambda=gae_lambda), 6
    observations, rewards = normal(steps + 1, 2, seed=1), normal(steps, seed=2)
    values = agent.critic(observations)[:, 0] * np.append(np.ones(steps), not terminated)

    def n_step(start, n):
        discounted = rewards[start : start + n] @ 0.9 ** np.arange(n)
        return discounted + 0.9**n * values[start + n] - values[start]

    expected = [
        sum((1 - gae_lambda) * gae_lambda ** (n - 1) * n_step(t, n) for n in range(1, steps - t))
        + gae_lambda ** (steps - t - 1) * n_step(t, steps - t)
        for t in range(steps)
    ]
    actions = normal(steps, ACTIONS, seed=3)
    # After another, which must not leak into it.
    other = Trajectory(observations[:3], actions[:2], rewards[:2], not terminated)
    both = agent._samples([other, Trajectory(observations, actions, rewards, terminated), other])
    samples = both.at(slice(2, -2))
    np.testing.assert_allclose(samples.advantages, expected, atol=1e-5)
    np.testing.assert_allclose(samples.returns, expected + values[:-1], atol=1e-5)


@pytest.mark.skipif(not IS_SUPPORTED, reason="this processor has no fused multiply-add")
@pytest.mark.parametrize(("hidden", "rows"), [([64], 1), ([128, 64, 192], 31), ([256, 256], 256)])
def test_tiled_layers(hidden, rows):
    network = TiledMlp([4 + ACTIONS, *hidden, 2], "relu", np.random.default_rng(0)).copy()
    observations, actions = normal(rows, 4, seed=1), normal(rows, ACTIONS, seed=2)
    grad_output = normal(rows, 2, seed=3) / rows
    grad_output[1::3] = 0
    outputs = network.forward(observations, actions)
    # A pass with no gradient must leave the kept activations alone.
    assert np.array_equal(network(observations[:1], actions[:1]), outputs[:1])
    network.backward(grad_output)
    flat, free = (torch.tensor(each, requires_grad=True) for each in (network.values, actions))
    inputs = torch.cat([torch.tensor(observations), free], 1)
    expected = run_mlp(flat, network.sizes, "relu", inputs)
    np.testing.assert_allclose(outputs, expected.detach(), atol=1e-5)
    expected.backward(torch.tensor(grad_output))
    np.testing.assert_allclose(network.gradient, flat.grad, rtol=1e-3, atol=2e-6)
    np.testing.assert_allclose(
        network.action_gradient(grad_output), free.grad, rtol=1e-3, atol=1e-8
    )
    with pytest.raises(ValueError, match="does not fit"):
        network(observations)
