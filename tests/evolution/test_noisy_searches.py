"""Scores that hold: replays, the corrected QD score, and the result of a noisy function."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

import workbench
from helpers import invoke, rows
from workbench import EnvironmentLostError
from workbench.core.checksum import sha256


def bowl(points):
    return 10 - np.square(points - 0.5).sum(1)


def optimize(function, agent, budget, **keys):
    settings = {"loggers.progress": False} | keys.pop("settings", {})
    return workbench.optimize(function, np.zeros(3), agent, budget, settings=settings, **keys)


class Lottery(gymnasium.Env):
    """One step. The first action has a best value, and the second is the measure."""

    observation_space, action_space = Box(0, 1, (1,)), Box(-1, 1, (2,))
    lost_at, resets = None, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        Lottery.resets += 1
        if Lottery.resets == Lottery.lost_at:
            raise EnvironmentLostError("gone")
        return np.ones(1, np.float32), {}

    def step(self, action):
        reward = 5 - 4 * (action[0] - 0.3) ** 2 + self.np_random.normal()
        return np.ones(1, np.float32), reward, True, False, {"measures": {"x": action[1]}}


gymnasium.register("NoisySearchLottery-v0", Lottery)
LOTTERY = {"agent__measures": [["x", -1, 1, 8]], "agent__population": 24, "eval__every": 0}


def test_the_best_elite_earns_its_claim_and_the_corrected_score_is_nearly_true():
    rng, keys = np.random.default_rng(0), {"measures": [(-2, 2, 10)] * 2}
    result = optimize(lambda x: (rng.normal(bowl(x)), x[:, :2]), "map-elites", 8000, **keys)
    archive, truth = result.archive, bowl(result.archive.solutions)
    best = archive.find("best")
    # The luckiest of so many samples would claim 3 too much.
    assert archive.objectives[best] == archive.objectives.max() < truth[best] + 0.5
    assert archive.counts[best] > 30
    assert truth[best] > 9.5
    corrected = result.summary.policy_metrics["archive/corrected_qd_score"]
    true_score = (truth - archive.offset).sum()
    assert abs(corrected - true_score) < 0.5 * len(archive)
    assert corrected < archive.qd_score
    assert result.summary.steps == 8000


@pytest.mark.parametrize("agent", ["cmaes", "ga"])
@pytest.mark.parametrize("stop", [{}, {"max_episodes": 700}])
def test_a_noisy_functions_value_is_of_evaluations_after_the_choice(agent, stop):
    rng, given, gave = np.random.default_rng(0), [], []

    def noisy(points):
        given.extend(points)
        gave.extend(rng.normal(-bowl(points)))
        return gave[-len(points) :]

    result = optimize(noisy, agent, 1000, minimize=True, **stop)
    assert result.count >= 40
    assert (np.array(given[-result.count :]) == result.solution).all()
    assert result.value == pytest.approx(np.mean(gave[-result.count :]))
    assert result.standard_error == pytest.approx(result.count**-0.5, 0.4)
    assert bowl(result.solution[None]) > 9.3
    assert len(given) == result.summary.steps <= 1000


def test_a_deterministic_function_is_hardly_asked_twice():
    given = []

    def recorded(points):
        given.extend(map(bytes, points))
        return bowl(points), points[:, :2]

    result = optimize(recorded, "map-elites", 10_000, measures=[(-2, 2, 10)] * 2)
    assert len(given) - len(set(given)) < 15
    assert (result.count, result.standard_error, result.archive.counts.max()) == (1, 0, 1)
    assert result.summary.policy_metrics["archive/corrected_qd_score"] == result.archive.qd_score


def test_noise_that_shows_only_late_is_found():
    rng, calls = np.random.default_rng(0), []

    def sparse(points):
        calls.append(len(points))
        return rng.normal(size=len(points)) * (sum(calls) > 1200)

    assert optimize(sparse, "ga", 1800).count > 1


@pytest.mark.slow
def test_elites_are_replayed_within_the_budget_and_afresh_on_request(train):
    summary = train("NoisySearchLottery-v0", "map-elites", 1500, **LOTTERY)
    assert len(rows(summary.path, "episode")) == summary.steps < 1600
    shown = json.loads(invoke(["archive", summary.path, "--json"]))
    assert shown["best_count"] > 20
    assert shown["best"] == pytest.approx(5, abs=0.7)
    fresh = json.loads(invoke(["archive", summary.path, "--episodes", "40", "--json"]))
    assert fresh["qd_score"] == shown["qd_score"] > fresh["corrected_qd_score"]
    assert fresh["corrected_qd_score"] == pytest.approx(shown["corrected_qd_score"], 0.15)
    assert workbench.evaluate(summary.path, 1, elite="best").stored_count == shown["best_count"]


def test_an_environment_that_is_lost_amid_the_replays_changes_nothing(train, monkeypatch):
    straight = train("NoisySearchLottery-v0", "map-elites", 150, **LOTTERY, log_every=1)
    first = rows(straight.path, "train")[0]["step"]
    monkeypatch.setattr(Lottery, "resets", 0)
    monkeypatch.setattr(Lottery, "lost_at", first + 24 + 9)
    with pytest.raises(workbench.RunError, match="gone"):
        train("NoisySearchLottery-v0", "map-elites", 150, **LOTTERY, log_every=1)
    assert workbench.inspect("run1").steps == first
    workbench.resume("run1")
    archives = (workbench.load_archive(each).state() for each in (straight.path, "run1"))
    assert len(set(map(sha256, archives))) == 1
