import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import workbench
from helpers import ROOT, cli, cli_json, here_json, rows

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples"


def python(*words, **variables):
    command = [sys.executable, *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip_install(folder):
    """Into a folder of its own. Gives the variables with which to use it."""
    python("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", "site", folder)
    return {"PYTHONPATH": str(Path("site").absolute())}


def test_the_example_plugin_installs_conforms_and_learns():
    shutil.copytree(EXAMPLES / "plugin", "plugin")
    site = pip_install("./plugin")
    assert cli_json("list", env=site)["sources"]["agents"]["cem"] == "skyline (workbench-skyline)"
    shutil.copy("plugin/test_skyline.py", ".")
    assert "3 passed" in python("-m", "pytest", "test_skyline.py", **site)

    summary = cli_json("run --env skyline --agent cem --budget 5k --workers 1 --out run", env=site)
    assert summary["eval_return"] > -5 > -20 > rows("run", "episode")[0]["return"]
    assert Path("run/records.txt").read_text()
    flags = "--set env.weights.coins=0.5 --set loggers.levels=false --eval-every 0 --workers 1"
    cli(f"run --env olgen --agent random --budget 50 --out coins {flags}", env=site)
    assert 0 < rows("coins", "episode")[0]["terms/coins"] <= 25


def test_the_tutorial_works_as_it_is_written():
    page = (ROOT / "docs/first-plugin.md").read_text()
    for name, text in re.findall(r"```\w+\n# (guess/\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    site = pip_install("./guess")
    info, run = re.findall(r"^workbench (.*guess.*)$", page, re.MULTILINE)
    assert "env.numbers = 3" in cli(info, env=site).stdout
    assert cli_json(run, env=site)["eval_return"] == 20
    python("-c", re.search(r"python -c '(.*)'", page)[1], **site)


def test_the_tutorials_agent_is_the_documented_one_and_conforms_once_installed():
    source, page = EXAMPLES / "sac_plugin", (ROOT / "docs/writing-agents.md").read_text()
    assert (source / "my_sac.py").read_text() in page
    shutil.copytree(source, "plugin")
    python("-c", re.search(r"python -c '(.*?)'", page, re.DOTALL)[1], **pip_install("./plugin"))


def test_the_sweep_and_its_report():
    small = "--set budget=40 --set env.steps=4 --set eval.episodes=1 --set loggers.levels=false"
    runs = here_json(f"sweep {EXAMPLES}/sac-vs-cmaes.toml --jobs 1 {small}")
    assert [run["status"] for run in runs] == ["finished"] * 6
    groups = here_json(["compare", runs[0]["path"], runs[-1]["path"], "--out", "r.html"])["groups"]
    assert sorted(group["label"] for group in groups) == ["cmaes", "sac"]
    page = Path("r.html").read_text()
    assert "against diversity" in page
    assert page.count("data:image/png") == 2


def test_the_tuning_file():
    small = "--set budget=256 --set eval.every=128 --set eval.episodes=1"
    assert sum(here_json(f"tune {EXAMPLES}/tune-ppo.yaml {small}")["trials"].values()) == 20


@pytest.mark.parametrize(
    ("script", "steps", "printed"),
    [("stable_baselines.py", 120, "Mean return after 120"), ("own_components.py", 100, "Height")],
)
def test_the_scripts(script, steps, printed):
    assert printed in python(EXAMPLES / script, steps)


def test_the_three_kinds_give_a_figure():
    example = runpy.run_path(str(EXAMPLES / "three_kinds.py"))
    folders = example["train"](Path("out"), seeds=1, scale=1e-4, jobs=1, episodes=1)
    example["draw"](folders, Path("figure.png"))
    assert len(folders) == 6
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")


def test_the_population_file():
    spec = tomllib.loads((EXAMPLES / "pbt-ppo.toml").read_text()) | {"population": 2, "rescore": 1}
    assert workbench.tune(spec, "out", settings={"budget": 8, "eval.episodes": 1}).schedule
