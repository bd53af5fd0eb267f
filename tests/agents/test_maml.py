import numpy as np
import pytest
import torch

import workbench
from helpers import cli_json
from workbench import nn
from workbench_agents.gradient.advantages import linear_baseline_advantages
from workbench_agents.gradient.maml import MAML, Steps, parameters_of, surrogate
from workbench_envs.navigation import Point, Points


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("adaptations", [1, 2])
def test_the_meta_gradient_matches_finite_differences(discrete, adaptations):
    rng = np.random.default_rng(0)
    options = MAML.Options(hidden=[4], activation="tanh", inner_rate=0.5)
    agent = MAML(options, workbench.AgentContext((3,), 2, discrete, rng))

    def random_steps():
        actions = rng.integers(2, size=20) if discrete else rng.normal(size=(20, 2))
        return Steps(
            *map(
                torch.tensor,
                (rng.normal(size=(20, 3)), actions, rng.normal(size=20), -rng.uniform(1, 3, 20)),
            ),
            masks=None,
        )

    rounds = [random_steps() for _ in range(adaptations + 1)]
    start = parameters_of(agent.actor).double()

    def gain(parameters, second_order=True):
        new = agent.policy(agent.adapted(parameters, rounds, second_order), rounds[-1])
        return surrogate(new, rounds[-1])

    nudges = 1e-6 * torch.eye(len(start), dtype=torch.float64)
    numeric = torch.tensor([(gain(start + d) - gain(start - d)).item() / 2e-6 for d in nudges])
    second, first = (torch.autograd.grad(gain(start, each), start)[0] for each in (True, False))
    np.testing.assert_allclose(second, numeric, atol=1e-6)
    assert (first - numeric).abs().max() > 1e-3


SMALL = {"agent.tasks": 10, "agent.episodes": 10, "agent.hidden": [32, 32], "workers": 0}
SMALL |= {"agent.inner_rate": 0.5, "agent.anneal": False}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("maml")
    return workbench.run(
        "navigation2d", "maml", "600k", out=out, settings=SMALL | {"eval.every": 0}
    )


@pytest.mark.slow
def test_on_unseen_goals_it_beats_itself_unadapted_and_an_adapted_beginner(trained, train):
    learned = cli_json(f"eval {trained.path} --episodes 30 --seed 77 --sample")
    beginner = train("navigation2d", "maml", 1, **SMALL, agent__max_kl=1e-12)
    untrained = workbench.evaluate(beginner.path, 30, seed=77, sample=True).adaptation
    assert len(learned["adaptation"]) == 4
    assert learned["mean_return"] == learned["adaptation"][1]
    assert learned["adaptation"][1] > learned["adaptation"][0] + 10
    assert learned["adaptation"][1] > untrained[1] + 10


def test_a_loaded_policy_adapts_towards_a_goal_and_stays_as_it_was(trained):
    policy, origin = workbench.load_policy(trained.path), np.zeros(2)
    before = policy.act(origin)

    def score(policy, goal):
        env = Point(goal)
        observation, total, over = env.reset(seed=0)[0], 0, False
        while not over:
            observation, reward, *ends, _ = env.step(policy.act(observation))
            total, over = total + reward, any(ends)
        return total

    goals = [(0.4, -0.4), (-0.4, 0.4), (0.4, 0.4), (-0.4, -0.4)]
    gains = [score(policy.adapt(Point(None), task=g), g) - score(policy, g) for g in goals]
    assert np.mean(gains) > 10
    assert (policy.act(origin) == before).all()


@pytest.mark.slow
def test_first_order_trains_differently(train):
    runs = [train("navigation2d", "maml", 1, **SMALL, agent__first_order=each) for each in (0, 1)]
    assert runs[0].policy_sha256 != runs[1].policy_sha256


def test_navigation_pays_minus_the_distance_and_ends_at_the_goal():
    points = Points(2, None)
    points.reset(options={"task": [0.1, -0.05]})
    positions, rewards, arrived, _, _ = points.step(np.array([[5, -0.5], [0, 0.5]]))
    np.testing.assert_allclose(positions, [[0.1, -0.05], [0, 0.05]])
    np.testing.assert_allclose(rewards, [0, -(0.02**0.5)])
    assert arrived.tolist() == [True, False]


def test_the_cheetahs_tasks_change_only_the_reward(train):
    def running(env, task):
        options = {"agent.tasks": 1, "agent.episodes": 1, "agent.hidden": [4], "env.task": task}
        run = workbench.load_run(train(env, "maml", 1, **options).path)
        body = run.make_env()
        body.reset(seed=0)
        info = body.step(np.ones(6))[4]
        return info["reward_terms"]["running"], info["x_velocity"]

    paid, velocity = running("halfcheetah-direction", -1)
    assert paid == -velocity != 0
    assert running("halfcheetah-velocity", 1.5) == (-abs(velocity - 1.5), velocity)


def test_a_baseline_with_more_features_than_steps_does_not_swallow_the_signal():
    rng = np.random.default_rng(0)
    rewards = rng.normal(size=(3, 50))
    episodes = [workbench.Trajectory(rng.normal(size=(51, 100)), r, r, False) for r in rewards]
    advantages = linear_baseline_advantages(nn.Rollout(episodes), gamma=0, gae_lambda=1)
    assert np.corrcoef(advantages, rewards.ravel())[0, 1] > 0.95
