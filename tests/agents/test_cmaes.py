import numpy as np
import pytest

import workbench
from helpers import rows
from toys import Counter
from workbench.testing import Match
from workbench_agents.evolution.cma_search import CMASearch


def last_state(summary):
    return workbench.read_state(f"{summary.path}/checkpoints/last.h5", "checkpoint")


@pytest.mark.parametrize("diagonal", [False, True])
def test_rebuilding_the_strategy_each_generation_loses_nothing(diagonal):
    def ellipsoid(candidates):
        return np.sum((10 ** np.linspace(0, 2, 6) * np.array(candidates)) ** 2, axis=1)

    ours, rng = CMASearch(np.ones(6), 0.5, 10, diagonal), np.random.default_rng(0)
    plain = CMASearch(np.ones(6), 0.5, 10, diagonal)._build(np.random.default_rng(0))
    for _ in range(80):
        ours.tell(-ellipsoid(ours.ask(rng)))
        candidates = plain.ask()
        plain.tell(candidates, ellipsoid(candidates).tolist())
    np.testing.assert_allclose(ours.state["mean"], plain.mean, rtol=1e-6)
    assert ellipsoid([plain.mean]) < 0.1


@pytest.mark.parametrize("rotated", [False, True])
def test_it_converges_on_an_ellipsoid_with_axes_a_million_apart(rotated):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(4, 4)))[0] if rotated else np.eye(4)
    search = CMASearch(np.zeros(4), 0.5, 8, False)
    for _ in range(330):
        offsets = (np.array(search.ask(rng)) - 1) @ axes
        search.tell(-np.sum((np.logspace(0, 6, 4) * offsets) ** 2, axis=1))
    np.testing.assert_allclose(search.state["mean"], 1, atol=1e-5)


@pytest.mark.slow
def test_it_goes_diagonal_by_itself_on_100_000_weights(train):
    before = np.random.get_state()[1].tolist()
    search = last_state(train(Match, "cmaes", 700, agent__hidden=[320, 320]))["training"]["agent"][
        "search"
    ]
    assert len(search["mean"]) > 100_000
    assert search["generations"] == 2
    assert "covariance" not in search
    assert before == np.random.get_state()[1].tolist()


def test_the_saved_policy_is_the_mean_and_has_a_normaliser(train):
    state = last_state(train("Pendulum-v1", "cmaes", 4000))
    actor, mean = state["policy"]["actor"], state["training"]["agent"]["search"]["mean"]
    assert np.append(actor["weight0"], actor["bias0"]).tolist() == mean.astype("f4").tolist()
    assert state["policy"]["normaliser"]["count"] == state["summary"]["steps"]


def test_a_generation_shares_its_seeds(train):
    class PaysItsSeed(Counter):
        def reset(self, *, seed=None, options=None):
            self.reward = seed % 1000
            return super().reset()

    summary = train(PaysItsSeed, "cmaes", 24, agent__population=4)
    returns = [row["return"] for row in rows(summary.path, "episode")]
    assert len(set(returns[:4])) == len(set(returns[4:])) == 1
    assert returns[0] != returns[4]


def test_it_restarts_with_more_candidates_when_it_stalls(train):
    summary = train(Counter, "cmaes", 140, agent__population=4, agent__patience=2, log_every=1)
    assert [row["population"] for row in rows(summary.path, "train")] == [4] * 4 + [8] * 4
