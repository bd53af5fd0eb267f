import shutil

import pytest

import workbench
from helpers import ROOT, made_once
from workbench_olgen import Designer

QUIET = {"workers": 0, "eval.every": 0, "loggers": {"progress": False, "levels": False}}


def trained_once(tmp_path_factory, name, env, agent, budget, settings):
    def make(folder):
        workbench.run(env, agent, budget, out=folder, settings=settings)

    return str(made_once(tmp_path_factory, name, make))


@pytest.fixture(scope="session")
def designer_run(tmp_path_factory):
    """The main job, cut short."""
    settings = QUIET | {"agent.update_every": 16, "agent.learning_rate": 0.01, "agent.gamma": 0}
    return trained_once(tmp_path_factory, "designer", "olgen", "sac", 5000, settings)


@pytest.fixture(scope="session")
def designer(designer_run):
    return Designer(designer_run)


@pytest.fixture(scope="session")
def gaussian_run(tmp_path_factory):
    """An untrained run with no repertoire."""
    settings = QUIET | {"agent.policy": "gaussian", "agent.hidden": [8]}
    return trained_once(tmp_path_factory, "gaussian", "olgen", "sac", 1, settings)


@pytest.fixture(scope="session")
def player_run(tmp_path_factory):
    """A player that has learned to run and jump, and little more."""
    settings = QUIET | {"env.segments": 3, "num_envs": 64, "eval.sample": True}
    settings["agent"] = {"hidden": [64], "batch_size": 256, "gamma": 0.9, "learning_rate": 5e-3}
    return trained_once(tmp_path_factory, "player", "platformer", "ppo", 400_000, settings)


@pytest.fixture(scope="session")
def keyhole_run(tmp_path_factory):
    """The main job on a game file, cut short. The game's own files are gone by now."""

    def make(folder):
        project = shutil.copytree(ROOT / "tests/data/keyhole", folder / "project")
        settings = QUIET | {"env.game": str(project / "game.toml"), "agent.update_every": 16}
        workbench.run("olgen", "sac", 4000, out=folder / "run", settings=settings)
        shutil.rmtree(project)

    return str(made_once(tmp_path_factory, "keyhole", make) / "run")
