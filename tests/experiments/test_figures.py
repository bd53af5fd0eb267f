"""Comparisons at equal steps and across tasks, and `plot`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import trim_mean

import workbench
from helpers import invoke
from toys import Counter, Still


class Dial(Counter):
    """One step, which pays the action."""

    def step(self, action):
        return self.array, float(action[0]), True, False, {}


class OtherDial(Dial):
    pass


class Climber(workbench.OnPolicyAgent):
    """Its action rises by `rate` with each step, and by a thousandth with each seed."""

    class Options(workbench.OnPolicyOptions):
        rollout: int = 1
        rate: float = 0.01

    class Level(Still):
        def act(self, observations, rng, deterministic):
            return np.full((len(observations), 1), self.value)

        def state(self):
            return {"value": self.value}

    def __init__(self, options, context):
        super().__init__(options, context)
        self.actor = self.Level()
        self.actor.value = context.rng.random() / 1000

    def update(self, rollout, progress):
        self.actor.value += self.options.rate
        return [{"loss/$x_1$": -self.actor.value}]


def climb(train, env, rate, budget, seeds=2):
    for seed in range(seeds):
        keys = {"agent__rate": rate, "eval__every": 8, "eval__episodes": 1, "log_every": 4}
        train(env, Climber, budget, seed=seed, **keys)


@pytest.mark.slow
def test_runs_of_unequal_length_are_ranked_at_equal_steps(train, tmp_path):
    climb(train, Dial, 0.02, 20)
    climb(train, Dial, 0.01, 80)
    quick, long = workbench.compare(tmp_path)
    assert (quick.equal_steps, quick.settings["agent.rate"]) == (20, 0.02)
    figures = quick.equal_iqm, quick.iqm, long.equal_iqm, long.iqm
    assert figures == pytest.approx((0.4, 0.4, 0.2, 0.8), abs=0.002)
    assert re.match(r"script:Dial +runs +at 20 steps.*at the end", invoke(f"compare {tmp_path}"))


@pytest.fixture
def two_tasks(train, tmp_path):
    for env, rates in ((Dial, (0.01, 0.02)), (OtherDial, (0.01, 0.02))):
        for rate in rates:
            climb(train, env, rate, 16 if env is Dial else 40)
    return tmp_path


@pytest.mark.slow
def test_tasks_are_kept_apart_and_then_summed_up(two_tasks):
    result = json.loads(invoke(f"compare {two_tasks} --json"))
    assert [each["task"] for each in result["groups"]] == ["script:Dial"] * 2 + [
        "script:OtherDial"
    ] * 2
    better, worse = result["across_tasks"]
    assert better["method"] == "script:Climber agent.rate=0.02"
    assert (better["iqm"][0], worse["iqm"][0]) == pytest.approx((1, 0), abs=0.01)
    assert better["improvement"] == {worse["method"]: [1, 1, 1]}
    assert "Performance profiles" in Path("report.html").read_text()
    ranges = "--range script:Dial=0:0.64 --range script:OtherDial=0:1.6"
    assert re.search(
        r"rate=0.02 +0.50 .*\n.*rate=0.01 +0.25 ", invoke(f"compare {two_tasks} {ranges}")
    )
    with pytest.raises(workbench.UserError, match="every task a range"):
        invoke(f"compare {two_tasks} --range script:Dial=0:1")


def group(method, task, scores):
    empty = workbench.Group("", {}, [], 0, [], 0, None, None, 0, 0)
    return workbench.Group(**vars(empty) | {"method": method, "task": task, "equal_scores": scores})


@pytest.mark.parametrize(("runs", "tasks"), [(3, 2), (5, 3), (1, 3), (4, 2)])
def test_the_iqm_across_tasks_is_the_trimmed_mean_that_rliable_takes(runs, tasks):
    scores = dict(zip("xyz", np.random.default_rng(0).random((tasks, runs)), strict=False))
    groups = [group("a", task, list(each)) for task, each in scores.items()]
    (result,) = workbench.aggregate(groups, dict.fromkeys(scores, (0, 1)))
    assert result.iqm.value == pytest.approx(trim_mean([*scores.values()], 0.25, axis=None))


def test_the_aggregates_on_a_worked_example():
    groups = [group("a", "x", [0, 2, 4, 10]), group("a", "y", [6, 8]), group("b", "x", [2, 3])]
    a, b = workbench.aggregate([*groups, group("b", "y", [0, 7])], {"x": (0, 10), "y": (0, 10)})
    # With y's runs counted twice, the middle half of a's is 4, 6, 6 and 8.
    assert a.iqm.value == pytest.approx(0.6)
    # With so few runs, the ends are those of each task's worst run and of its best.
    assert (a.iqm.low, a.iqm.high) == pytest.approx((0.3, 0.9))
    assert a.improvement["b"][1:] == (0, 1)
    assert a.improvement["b"].value == pytest.approx((4.5 / 8 + 3 / 4) / 2)
    assert a.improvement["b"].value + b.improvement["a"].value == pytest.approx(1)
    assert (a.thresholds[50], a.profile[50].value) == (0.5, (1 / 4 + 1) / 2)


@pytest.mark.slow
def test_plot_draws_any_metric_in_each_format(two_tasks):
    invoke(f"plot {two_tasks} --out figures/a.png --width 5")
    assert Image.open("figures/a.png").width == 1000
    invoke(f"plot {two_tasks} --profile --out a.pdf")
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    invoke(f"plot {two_tasks} --metric loss/$x_1$ --x time --out a.svg")
    drawing = Path("a.svg").read_text()
    for text in ("loss/$x 1$ (train)", "script:OtherDial", "agent.rate=0.02", "PolyCollection"):
        assert text in drawing
    for flags, message in (
        ("--metric mean_retrun --out b.png", "mean_return"),
        ("--out b.jpg", ".svg"),
    ):
        with pytest.raises(workbench.UserError, match=message):
            invoke(f"plot {two_tasks} {flags}")
    assert not list(Path().glob("*b.*"))
