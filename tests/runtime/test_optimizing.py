"""`workbench.optimize`."""

import time
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import MultiBinary

import workbench
from helpers import rows
from workbench import RunError, UserError

CENTRE = np.array([3.0, -2.0, 0.5])


def bowl(points):
    return np.square(points - CENTRE).sum(1)


def measured(points):
    return -bowl(points), {"x": points[:, 0], "y": points[:, 1]}


def optimize(function=bowl, agent="cmaes", budget=100, start=(0, 0, 0), options=None, **keys):
    settings = {"loggers.progress": False, "agent": options or {}}
    return workbench.optimize(function, start, agent, budget, settings=settings, **keys)


@pytest.mark.parametrize(
    ("agent", "options", "tolerance"),
    [
        ("cmaes", {}, 1e-5),
        ("ars", {"learning_rate": 0.1, "anneal": True}, 0.1),
        ("openes", {"learning_rate": 0.2, "population": 16}, 0.1),
    ],
)
def test_it_finds_a_minimum_and_returns_the_best_row_given(agent, options, tolerance):
    seen = []

    def recorded(points):
        seen.extend(bowl(points))
        return bowl(points)

    result = optimize(recorded, agent, 1500, options=options, minimize=True)
    np.testing.assert_allclose(result.solution, CENTRE, atol=tolerance)
    assert result.value == min(seen) == bowl(result.solution[None])[0]
    assert (result.summary.steps, result.archive) == (len(seen), None)
    assert rows(result.summary.path, "train")[-1]["best_value"] == result.value


def test_it_maximises_by_default_and_leaves_measures_to_those_who_want_them(caplog):
    assert -1e-3 < optimize(measured, budget=600).value <= 0
    assert caplog.text.count("measures go unused") == 1


@pytest.mark.parametrize("keys", [{}, {"agent": "map-elites", "measures": {"x": (-4, 4)}}])
def test_the_result_is_never_worse_than_the_start(keys):
    result = optimize(measured, start=CENTRE, **keys)
    assert (result.value, result.solution.tolist()) == (0, CENTRE.tolist())
    assert not keys or result.archive.objectives.max() == 0


def test_the_function_need_not_be_defined_at_the_start():
    result = optimize(lambda x: np.where(x.any(1), -bowl(x), np.nan).squeeze())
    assert result.value == -bowl(result.solution[None])[0]
    assert optimize(lambda x: [-1 / abs(row[0]) for row in x.tolist()]).value < 0


@pytest.mark.parametrize("budget", [1000, 2000])
@pytest.mark.parametrize("edited", [lambda x: bowl(x - 1), lambda x: 2 * bowl(x)])
def test_a_resume_notices_an_edited_function(edited, budget):
    keys = {"minimize": True, "out": "run", "resume": True}
    first = optimize(budget=1000, **keys)
    with pytest.raises(UserError, match="function has changed"):
        optimize(edited, budget=budget, **keys)
    assert optimize(budget=1000, **keys).value == first.value


def test_a_resume_notices_an_edited_measure():
    keys = {"agent": "map-elites", "measures": {"x": (-4, 4)}, "out": "run", "resume": True}
    optimize(measured, **keys)
    with pytest.raises(UserError, match="solution's x was"):
        optimize(lambda x: (-bowl(x), {"x": x[:, 1]}), **keys)


def test_noise_is_no_edit():
    rng, keys = np.random.default_rng(0), {"minimize": True, "out": "run", "resume": True}
    for budget in (300, 600):
        result = optimize(lambda x: rng.normal(bowl(x), 0.1), budget=budget, **keys)
    assert result.summary.steps >= 600
    with pytest.raises(UserError, match="function has changed"):
        optimize(lambda x: rng.normal(bowl(x - 3), 0.1), budget=900, **keys)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["map-elites", "cma-mae"])
@pytest.mark.parametrize("offset", [None, -20])
def test_filling_a_cell_never_lowers_the_qd_score(agent, offset):
    def search(budget, out):
        keys = {"measures": {"x": (-4, 4), "y": (-4, 4)}, "log_every": 100, "resume": True}
        return optimize(measured, agent, budget, options={"qd_offset": offset}, out=out, **keys)

    archive = search(1000, "straight").archive
    scores = [row["archive/qd_score"] for row in rows("straight", "train")]
    assert scores == sorted(scores)
    assert 0 < scores[0] < scores[-1] == archive.qd_score
    assert archive.offset == offset or archive.offset <= archive.objectives.min()
    search(500, "stopped")
    assert search(1000, "stopped").archive.qd_score == archive.qd_score


@pytest.mark.parametrize("agent", ["cmaes", "ga"])
def test_rows_keep_to_their_bounds_and_integers_whatever_their_scales(agent):
    low, high = np.array([-1e-3, 0, -np.inf, 5, -50]), np.array([1e-3, 1000, 0, 5, 50])
    target, scales = np.array([5e-4, 2000, -2, 0, 16.8]), np.array([1e-3, 1000, 1, 1, 10])

    def distance(points):
        assert ((low <= points) & (points <= high)).all()
        assert (points[:, 4] % 1 == 0).all()
        return np.square((points - target) / scales).sum(1)

    keys = {"bounds": (low, high), "integers": [False] * 4 + [True], "minimize": True}
    result = optimize(distance, agent, 1500, (0, 0, 0, 5, 0), **keys)
    assert result.failures == 0
    np.testing.assert_allclose(result.solution, [5e-4, 1000, -2, 5, 17], rtol=0.01)


@pytest.mark.parametrize("agent", ["cmaes", "ars", "ga", "cma-mae"])
@pytest.mark.parametrize(("minimize", "worst"), [(True, -np.inf), (False, np.inf), (True, np.inf)])
def test_an_infinite_value_is_the_worst(agent, minimize, worst):
    def fenced(points):
        values = np.where(points[:, 0] > 1, worst, (1 if minimize else -1) * bowl(points))
        return (values, points[:, 1]) if agent == "cma-mae" else values

    options = {"ars": {"learning_rate": 0.2}, "cma-mae": {"emitters": 1}}.get(agent)
    keys = {"measures": [(-4, 4, 2)]} if agent == "cma-mae" else {}
    result = optimize(fenced, agent, 500, options=options, minimize=minimize, **keys)
    assert result.solution[0] <= 1
    assert 4 <= abs(result.value) < 7 < bowl(np.zeros((1, 3)))
    assert result.failures == 0


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "workers"), [("raise", 0), ("hang", 0), ("hang", 1)])
def test_a_fault_costs_one_candidate_and_is_counted(fault, workers, caplog):
    def search(function, **keys):
        return optimize(function, "ga", 20, options={"population": 8}, minimize=True, **keys)

    seen = []
    search(lambda x: seen.extend(x[:, 0]) or bowl(x))
    doomed = seen[3]

    def faulty(points):
        if doomed in points[:, 0]:
            time.sleep(99 * (fault == "hang"))
            raise ZeroDivisionError
        return bowl(points)

    expected = search(lambda x: np.where(x[:, 0] == doomed, np.nan, bowl(x)))
    result = search(faulty, workers=workers, job_timeout=1)
    assert (
        result.failures
        == expected.failures
        == rows(result.summary.path, "train")[-1]["failures"]
        == 1
    )
    assert result.summary.policy_sha256 == expected.summary.policy_sha256
    assert caplog.text.count("counts as the worst") == 2


def test_an_archive_holds_points_with_their_own_values_and_measures():
    result = optimize(measured, "map-elites", 1000, measures={"y": (-4, 4, 4), "x": (-4, 4, 8)})
    archive = workbench.load_archive(Path(result.summary.path, "checkpoints/step-000001008.h5"))
    assert (archive.names, archive.shape) == (["y", "x"], (4, 8))
    np.testing.assert_array_equal(archive.objectives, -bowl(archive.solutions))
    np.testing.assert_array_equal(archive.measures, archive.solutions[:, [1, 0]])
    assert result.value == result.archive.objectives.max() == archive.objectives.max()


@pytest.mark.slow
def test_workers_and_a_resume_after_a_failure_change_nothing():
    calls = []

    def failing(points):
        calls.append(1)
        return None if len(calls) == 200 else bowl(points)

    keys = {"budget": 1600, "agent": "ars", "options": {"directions": 3}, "minimize": True}
    straight = optimize(**keys, workers=2)
    with pytest.raises(UserError, match="not None"):
        optimize(failing, **keys, out="run")
    assert 1000 <= workbench.inspect("run").steps < 1010
    resumed = optimize(**keys, out="run", resume=True)
    assert resumed.solution.tolist() == straight.solution.tolist()
    assert rows("run") == rows(straight.summary.path)
    with pytest.raises(UserError, match="another start"):
        optimize(**keys, start=(1, 1, 1), out="run", resume=True)


@pytest.mark.parametrize("command", [workbench.evaluate, workbench.resume, workbench.load_policy])
def test_its_run_is_not_taken_for_a_policys(command):
    with pytest.raises(UserError, match="optimize"):
        command(optimize().summary.path)


QD = {"agent": "map-elites", "measures": {"x": (0, 1)}}


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ({"function": lambda x: x.sum()}, UserError, r"batch of 7 rows.*shape \(7,\)"),
        ({"function": lambda x: None}, UserError, "not None"),
        ({"function": lambda x: x[:, 0] * np.nan}, RunError, "no finite value"),
        ({"start": [[0, 0]]}, UserError, "one row of finite numbers"),
        ({"function": lambda x: x.oops}, RunError, "(?s)no finite value.*lambda.*'oops'"),
        ({"bounds": (1, 2)}, UserError, r"start\[0\] is 0, outside 1 to 2"),
        ({"bounds": (1, -1)}, UserError, "low at most high"),
        ({"bounds": [(-1, 1)] * 3}, UserError, r"must be \(low, high\)"),
        ({"bounds": (np.nan, 1)}, UserError, r"must be \(low, high\)"),
        ({"integers": [0, 2]}, UserError, "True, False, or 3 of those"),
        ({"integers": True, "start": (0, 0.5, 0)}, UserError, "must be an integer"),
        ({"start": MultiBinary(3)}, UserError, "Use ga or map-elites"),
        ({"start": MultiBinary(3), "bounds": (0, 1)}, UserError, "its own bounds"),
        ({"mutations": [lambda x, rng: x]}, UserError, "takes no mutations"),
        ({"agent": "ga", "options": {"usual_mutations": False}}, UserError, "one mutation"),
        ({"agent": "ppo"}, UserError, "an evolutionary agent"),
        ({"agent": "cma-mae"}, UserError, "needs measures"),
        ({"measures": [(0, 1)]}, UserError, "keeps no archive"),
        ({"options": {"episodes": 2}}, UserError, "plays no episodes"),
        ({"function": lambda x: (x[:, 0], x[:, 1])}, UserError, "returns two arrays"),
        ({"action_limit": 1}, UserError, "takes no action_limit"),
        ({"env": "CartPole-v1"}, UserError, "takes no env.name"),
        ({"eval": {"episodes": 3}}, UserError, "takes no eval.episodes"),
        ({"options": {"name": "ars"}}, UserError, "both as an argument and in settings"),
        (QD, UserError, r"must return \(values, measures\)"),
        (QD | {"function": lambda x: (x[:, 0], {"z": x[:, 0]})}, UserError, "lack 'x'"),
        (QD | {"function": lambda x: (x[:, 0], x[:, 0] * np.nan)}, RunError, "no finite value"),
        (QD | {"measures": [(0, 1, 10**5)] * 3}, UserError, "does not fit in memory"),
    ],
)
def test_mistakes_are_named(keys, error, message):
    with pytest.raises(error, match=message):
        optimize(**keys)
