import csv
import json
import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import workbench
from helpers import cli, cli_json, here, here_json, invoke, refusal, rows
from toys import Counter
from workbench.cli.shared import print_json

RUN = "run --env CartPole-v1 --agent random --budget 30"


@pytest.mark.slow
def test_list_and_help_import_nothing_heavy():
    listed = cli_json("list")
    assert "olgen" in listed["envs"]
    assert {"sac", "td3", "ppo", "dqn", "cmaes", "maml", "random"} <= set(listed["agents"])
    for command in ("list", "--help", "olgen --help"):
        imports = cli(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "click" in modules
        assert not modules & {"torch", "numba", "h5py", "pydantic"}


def test_info_shows_options_and_presets():
    assert "agent.tau = 0.005" in cli("info sac", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "Preset for sac on olgen" in invoke("info olgen")
    assert "eval.episodes = 10" in invoke("info config")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --env olgne --agent sac --budget 1", "Did you mean 'olgen'"),
        ("run --env Cartpole-v1 --agent ppo --budget 1", "Did you mean 'CartPole-v1'"),
        ("run --env nowhere:Id-v0 --agent ppo --budget 1", "Cannot import 'nowhere'"),
        ("run --env CartPole-v1 --agent ppo", "--budget"),
        (f"{RUN} --budget lots", "not a count"),
        (f"{RUN} --set seed", "KEY=VALUE"),
        (f"{RUN} --set env.kwargs.colour=1", "colour"),
        (f"{RUN} --set wrappers=[TimeLimt]", "Did you mean 'TimeLimit'"),
        (f"{RUN} --config missing.toml", "Cannot read missing.toml"),
        (f"{RUN} --out /dev/null/run", "Cannot write"),
        (f"{RUN} --bugdet 3", "--budget"),
        ("resume nothing", "no run in nothing"),
        ("eval nothing.h5", "no checkpoint at nothing.h5"),
        ("inspect .", "no run in ."),
        ("info sax", "Did you mean 'sac'"),
        ("rnu", "Did you mean 'run'"),
    ],
)
def test_a_mistake_gets_a_short_message_and_leaves_nothing(command, message):
    assert message in refusal(command)
    assert not list(Path().iterdir())


def test_a_mistake_ends_a_real_process_the_same_way():
    assert cli("rnu", status=2).stderr == refusal("rnu")


def test_a_folder_that_holds_a_run_is_left_as_it_is():
    first = here_json(f"{RUN} --out run")
    assert "workbench resume run" in refusal(f"{RUN} --out run")
    assert here_json("resume run") == here_json("inspect run") == first


def test_runs_that_start_in_one_second_get_a_folder_each(monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda *_: "now")
    inner = []

    def starts_another():
        if not inner:
            inner.append(None)
            inner.append(workbench.run(starts_another, "random", 1))
        return Counter()

    outer = workbench.run(starts_another, "random", 1)
    assert inner[1].path == f"{outer.path}-2"


NOISY = """
import ctypes, os, gymnasium, toys

class Noisy(toys.Counter):
    def step(self, action):
        print("from Python")
        ctypes.CDLL(None).puts(b"from C")
        os.write(1, b"from a descriptor")
        return *super().step(action)[:4], {"reward_terms": {"broken": float("nan")}}

gymnasium.register("Noisy-v0", Noisy)
"""


@pytest.mark.slow
def test_json_is_valid_whatever_an_environment_prints():
    Path("noisy.py").write_text(NOISY)
    run = "run --env noisy:Noisy-v0 --agent random --budget 3 --out run"
    for command in (run, "eval run --trust"):
        result = cli(f"{command} --json")
        assert json.loads(result.stdout, parse_constant=pytest.fail)
        assert all(f"from {source}" in result.stderr for source in ("Python", "C", "a descriptor"))


def test_json_has_null_for_what_is_not_finite(capsys):
    print_json({"a": [float("nan"), np.float32("inf")], "b": {"c": -float("inf")}})
    assert json.loads(capsys.readouterr().out) == {"a": [None, None], "b": {"c": None}}


def test_export_hands_on_its_flags(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "workbench.runtime.export.exporting.export", lambda *_, **k: calls.append(k) or {}
    )
    invoke("export run --out a.onnx")
    invoke("export run --out a.onnx --opset 15 --steerable")
    assert [(call["opset"], call["steerable"]) for call in calls] == [(None, False), (15, True)]


def test_flags_go_over_the_file():
    Path("c.yaml").write_text("env: CartPole-v1\nagent: random\nbudget: 10\nmax_episodes: 1")
    summary = here_json("run --config c.yaml --budget 99 --set max_episodes=2")
    assert (summary["budget"], summary["episodes"]) == (99, 2)


def test_the_tables_agree_and_hold_the_named_terms():
    result = here(
        "run --env toys:Counter-v0 --agent sac --budget 1100 --out run --set agent.hidden=[4]"
    )
    assert "return 3.00 (=one 3.00)" in result.stderr
    assert "\x1b" not in result.stderr
    with Path("run/metrics.csv").open() as file:
        table = [
            {k: v for k, v in row.items() if v and k != "time"} for row in csv.DictReader(file)
        ]
    assert table == [{key: str(value) for key, value in row.items()} for row in rows("run")]
    assert table[0]["terms/=one"] == "3.0"
    assert "loss/critic" in rows("run", "train")[-1]


@pytest.mark.slow
def test_a_terminal_gets_a_live_bar():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "workbench", *RUN.split()]
    subprocess.run(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    shown = os.read(ours, 1 << 16).decode()
    assert "━━━" in shown
    assert "steps/s" in shown
    assert "left" in shown
