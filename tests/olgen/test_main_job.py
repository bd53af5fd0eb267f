"""What `--env olgen --agent sac` trains."""

import json
import os
from pathlib import Path

import pytest

import workbench
from helpers import cli_json, rows
from workbench_olgen import load_game
from workbench_olgen.design.benchmark import measure
from workbench_olgen.design.sampling import design_levels

QUICK = {"loggers__levels": False, "env__steps": 8}


def test_it_learns_to_beat_even_choices_from_its_repertoire_and_stays_varied(designer_run, train):
    def measured(path):
        grids = list(design_levels(workbench.load_run(path), 20, 25, 0))
        return measure(load_game(), "multifacet", grids, grids)

    learned, even = measured(designer_run), measured(train("olgen", "sac", 1, **QUICK).path)
    assert learned.mean_return > even.mean_return + 5
    assert learned.repeat_share < 0.1
    assert learned.diversity_any_order > 400


def test_its_spaces_are_those_of_the_task_and_its_actions_are_the_repertoires(designer_run):
    run = workbench.load_run(designer_run)
    observation, _ = run.make_env().reset(seed=0)
    action = run.policy.act(observation, deterministic=False)
    assert (observation.shape, action.shape) == ((100,), (20,))
    assert None not in run.environment.repertoire.find(action)


@pytest.mark.slow
def test_workers_and_a_stop_in_mid_episode_change_no_bit(train):
    options = QUICK | {"lag": 3, "horizon": 300, "agent__warmup": 50, "agent__update_every": 8}
    straight = train("olgen", "sac", 300, **options)
    resumed = workbench.resume(train("olgen", "sac", 203, **options).path, 300, workers=1)
    assert straight.updates > 20
    assert resumed.policy_sha256 == straight.policy_sha256


@pytest.mark.parametrize(
    "setting",
    [
        {"agent__target_entropy": -30},
        {"agent__hidden": [8]},
        {"env__padding": "start"},
        {"frame_stack": 2},
    ],
    ids=json.dumps,
)
def test_a_setting_of_the_gaussian_policy_is_refused_unless_that_policy_is_named(train, setting):
    key = next(iter(setting)).replace("__", ".")
    for policy in ({}, {"agent__policy": "categorical"}):
        with pytest.raises(workbench.UserError, match=f"cannot honour this {key}.*policy=gaussian"):
            train("olgen", "sac", 1, **QUICK, **setting, **policy)
    summary = train("olgen", "sac", 1, agent__policy="gaussian", **QUICK, **setting)
    run = workbench.load_run(summary.path)
    assert run.environment.repertoire is None
    assert run.config["agent"]["target_entropy"] == setting.get("agent__target_entropy", -38)


def test_a_warm_start_keeps_the_policy(designer_run, train):
    started = train("olgen", "sac", 1, init_from=str(designer_run), **QUICK)
    assert started.policy_sha256 == workbench.inspect(designer_run).policy_sha256


@pytest.mark.parametrize("agent", ["sac", "random"])
def test_variety_is_logged_with_each_evaluation_and_compared(train, agent):
    summary = train("olgen", agent, 16, eval__every=8, eval__episodes=1, **QUICK)
    evaluations = rows(summary.path, "eval")
    assert len(evaluations) >= 2
    for row in evaluations:
        assert row["kinds"] > 100
        assert row["repeat_share"] < 0.2
    assert summary.policy_metrics["diversity_any_order"] > 400


@pytest.mark.slow
def test_it_needs_only_what_make_run_installs():
    absent = "torch", "cma", "ribs", "scipy", "pandas", "matplotlib", "jinja2", "httpx"
    for name in absent:
        Path(f"{name}.py").write_text("raise ModuleNotFoundError")
    flags = "--set lag=0 --set agent.warmup=0 --set eval.episodes=1 --set loggers.levels.steps=2"
    command = f"run --env olgen --agent sac --budget 200 --workers 0 {flags}"
    folders = os.pathsep.join(filter(None, [str(Path.cwd()), os.environ.get("PYTHONPATH")]))
    assert cli_json(command, env={"PYTHONPATH": folders})["updates"] == 1
