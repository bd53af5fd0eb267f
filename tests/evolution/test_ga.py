"""`ga` and `map-elites` on Gymnasium's spaces, and `ga` on a policy's weights."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

import workbench
from helpers import rows
from workbench import Genome, UserError
from workbench.core.checksum import sha256

NESTED = spaces.Dict(
    grid=spaces.Box(0, 3, (4, 5), int),
    rest=spaces.Tuple(
        [spaces.Discrete(7, start=-3), spaces.MultiBinary(6), spaces.Box(-2, 2, (2,))]
    ),
)
PICTURE = np.random.default_rng(1).integers(4, size=(4, 5))


def likeness(batch):
    choice, bits, point = batch["rest"]
    wrong = (batch["grid"] != PICTURE).sum((1, 2)) + (choice != -2) + (bits == 0).sum(1)
    return -wrong - np.square(point - 0.5).sum(1)


def walls(batch):
    return likeness(batch), (batch["grid"] == 0).sum((1, 2))


def optimize(function, start, agent, budget, options=None, **keys):
    settings = {"loggers.progress": False, "agent": options or {}}
    return workbench.optimize(function, start, agent, budget, settings=settings, **keys)


@pytest.mark.slow
def test_it_finds_every_part_of_a_nested_solution():
    result = optimize(likeness, NESTED, "ga", 6000)
    choice, bits, point = result.solution["rest"]
    assert NESTED.contains(result.solution)
    assert (result.solution["grid"] == PICTURE).all()
    assert (choice, bits.sum()) == (-2, 6)
    np.testing.assert_allclose(point, 0.5, atol=0.05)


def test_map_elites_fills_an_archive_with_values_of_the_space():
    archive = optimize(walls, NESTED, "map-elites", 3000, measures=[(0, 21, 7)]).archive
    values, measures = walls(Genome(NESTED).decode(archive.solutions))
    assert (archive.coverage, archive.objectives.tolist()) == (1, values.tolist())
    assert archive.measures[:, 0].tolist() == measures.tolist()
    # As many random values reach about -11.
    assert archive.objectives.max() > -6


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ga", "map-elites"])
def test_neither_workers_nor_a_resume_change_a_search(agent):
    def search(budget, out, space=NESTED, **keys):
        keys |= {"measures": [(0, 21, 7)]} if agent != "ga" else {}
        function = likeness if agent == "ga" else walls
        return optimize(function, space, agent, budget, out=out, resume=True, **keys)

    straight = search(600, "straight", workers=int(agent == "ga"))
    search(250, "stopped")
    resumed = search(600, "stopped")
    assert rows("stopped")[-1].keys() >= {"mutations/redraw", "best_value"}
    assert resumed.summary.policy_sha256 == straight.summary.policy_sha256
    states = [
        workbench.read_state(Path(r, "checkpoints/last.h5"), "checkpoint")
        for r in ("straight", "stopped")
    ]
    assert len({sha256({k: s["training"][k] for k in ("agent", "loop")}) for s in states}) == 1
    with pytest.raises(UserError, match="another start, space"):
        search(900, "stopped", spaces.Dict(NESTED.spaces | {"grid": spaces.Box(0, 4, (4, 5), int)}))


def test_a_mutation_of_the_users_is_chosen_as_it_succeeds():
    goal = np.random.default_rng(0).integers(9, size=200)

    def mend(digits, rng):
        places = rng.integers(200, size=10)
        digits[places] = goal[places]
        return digits

    space = spaces.MultiDiscrete([9] * 200)
    result = optimize(lambda x: (x == goal).sum(1), space, "ga", 1500, mutations=[mend])
    shares = {k: v for k, v in rows(result.summary.path)[-1].items() if k.startswith("mutations/")}
    assert max(shares, key=shares.get) == "mutations/mend"


def test_the_users_mutations_alone_keep_a_tour_a_permutation():
    angles = np.random.default_rng(0).permutation(12) * np.pi / 6
    cities = np.exp(1j * angles)

    def length(tours):
        assert (np.sort(tours) == np.arange(12)).all()
        return np.abs(cities[tours] - cities[np.roll(tours, 1, 1)]).sum(1)

    def reverse(tour, rng):
        first, last = np.sort(rng.integers(13, size=2))
        tour[first:last] = tour[first:last][::-1]
        return tour

    keys = {"integers": True, "mutations": [reverse], "minimize": True}
    result = optimize(length, range(12), "ga", 1500, {"usual_mutations": False}, **keys)
    assert (result.value, result.failures) == (pytest.approx(24 * np.sin(np.pi / 12)), 0)


@pytest.mark.slow
def test_on_an_environment_it_evolves_a_policy(train):
    summary = train("CartPole-v1", "ga", 25_000)
    assert workbench.evaluate(summary.path, 5, seed=1).mean_return > 400
