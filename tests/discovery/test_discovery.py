import json
import random
import sys
from pathlib import Path

import pytest

import workbench
from helpers import cli
from toys import Counter
from workbench.discovery.registry import import_target
from workbench.testing import check_environment, check_logger

pytestmark = pytest.mark.slow

GOOD = """
import workbench

@workbench.hookimpl
def register_envs(register):
    register("{name}", "workbench.testing:Match")
"""


def install(name, source):
    """What pip leaves behind, in a folder that the tests put on the path."""
    info = Path(f"site/{name}_dist-1.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}-dist\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[workbench]\n{name} = {name}_module\n")
    Path(f"site/{name}_module.py").write_text(source)


def listed(**variables):
    result = cli("list --json", env={"PYTHONPATH": "site"} | variables)
    return json.loads(result.stdout), result.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import missing_library", "No module named 'missing_library'"),
        ("raise SystemExit(3)", "SystemExit"),
        ("WORKBENCH_API = 2" + GOOD.format(name="new"), "wants plugin API 2"),
        (GOOD.format(name="new").replace("register_envs", "register_env"), "register_env"),
        (GOOD.format(name="new") + "    1 / 0", "ZeroDivisionError"),
        (GOOD.format(name="olgen"), "'olgen': olgen (rl-workbench) has that name"),
    ],
    ids=["import", "exit", "version", "misspelt", "raises", "clash"],
)
def test_a_faulty_plugin_is_named_and_breaks_nothing_else(source, message):
    install("bad", source)
    install("good", GOOD.format(name="fine"))
    components, warnings = listed()
    assert "Plugin bad (bad-dist)" in warnings
    assert message in warnings
    assert "new" not in components["envs"]
    assert components["sources"]["envs"]["fine"] == "good (good-dist)"
    assert components["sources"]["envs"]["olgen"] == "olgen (rl-workbench)"
    assert listed(WORKBENCH_DISABLE="bad")[1] == ""


def test_a_target_that_cannot_be_imported_fails_only_when_it_is_used():
    install("lazy", GOOD.format(name="lazy").replace("workbench.testing", "absent"))
    assert listed()[1] == ""
    result = cli("run --env lazy --agent random --budget 1", status=2, env={"PYTHONPATH": "site"})
    assert "Cannot import 'absent:Match'" in result.stderr


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        ("CartPole-v1", {}),
        ("navigation2d", {}),
        ("halfcheetah-direction", {}),
        ("halfcheetah-velocity", {}),
        ("olgen", {"env.steps": 7, "loggers.levels": False}),
    ],
)
def test_our_environments_conform(env, settings):
    check_environment(env, settings, steps=64)


@pytest.mark.parametrize("logger", ["progress", "jsonl", "csv", "tensorboard", "mlflow"])
def test_our_loggers_conform(logger):
    check_logger(logger)


def test_our_loggers_of_pictures_conform():
    check_logger("video", {"loggers.video.max_frames": 3}, env="CartPole-v1")
    small = {"env.steps": 25, "eval.every": 0, "loggers.levels": {"count": 1, "steps": 2}}
    check_logger("levels", small, env="olgen")


def test_the_check_finds_an_environment_that_ignores_its_seed():
    class Noisy(Counter):
        def step(self, action):
            self.reward = random.SystemRandom().random()
            return super().step(action)

    with pytest.raises(AssertionError, match="same seed gave another"):
        check_environment(Noisy)


def test_a_dependency_that_make_run_leaves_out_comes_with_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cma", None)
    with pytest.raises(workbench.UserError, match="make install"):
        import_target("cma:fmin")
