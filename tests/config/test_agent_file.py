"""`--agent file.py:Name`."""

import json
import shutil
from pathlib import Path

import pytest

import workbench
from helpers import invoke
from workbench import UserError

SOURCE = """
from __future__ import annotations
import numpy as np, pydantic, workbench
from next_door import FIRST

open("ran", "w").close()

class Lever(workbench.Actor):
    value = FIRST

    def act(self, observations, rng, deterministic):
        return np.full((len(observations), 1), self.value)

    def state(self):
        return {"value": self.value}

    def load_state(self, state):
        self.value = state["value"]

class Pair(workbench.EvolutionAgent):
    class Options(workbench.EvolutionOptions):
        stride: float = pydantic.Field(0.1, description="How far it looks.")

    def __init__(self, options, context):
        super().__init__(options, context)
        self.actor = Lever()

    def ask(self):
        return [{"value": self.actor.value + way * self.options.stride} for way in (-1, 1)]

    def tell(self, returns, progress):
        self.actor.load_state(self.ask()[returns.argmax()])
        return {}

if __name__ == "__main__":
    raise SystemExit("é")
"""
NAME = "my agents/random.py:Pair"
BASE = {"env": "Pendulum-v1", "env.max_episode_steps": 5, "agent": NAME, "eval.episodes": 1}


@pytest.fixture(autouse=True)
def file(in_a_scratch_folder):
    Path("my agents").mkdir()
    Path("my agents/next_door.py").write_text("FIRST = 0.0")
    path = Path("my agents/random.py")
    # Unlike any other test's, since a text runs once in a process.
    path.write_text(f"# {Path.cwd()}\n{SOURCE}", encoding="utf-8-sig", newline="\r\n")
    return path


def trained(budget, out, **keys):
    return workbench.run(budget=budget, out=out, settings=BASE | {"workers": 0} | keys)


@pytest.mark.slow
def test_it_runs_on_workers_and_opens_again_when_trusted_or_named(monkeypatch):
    straight, part = trained(30, "straight"), trained(10, "run", workers=1)
    assert part.agent == str(Path(NAME).absolute())
    assert "agent.stride" in invoke(["info", NAME])
    for command in ("eval run", "fork run --budget 30 --workers 0", "resume run --budget 30"):
        words = [*command.split(), "--set", "workers=0"]
        with pytest.raises(UserError, match=r"--trust.*--agent '.*/my agents/random\.py:Pair'"):
            invoke(words)
        result = json.loads(invoke([*words, "--agent", NAME, "--json"]))
        assert result.get("policy_sha256", straight.policy_sha256) == straight.policy_sha256
    monkeypatch.chdir("my agents")
    assert workbench.evaluate("../run", trust=True).mean_return == straight.eval_return
    with pytest.raises(UserError, match="Lever cannot be exported"):
        workbench.export("../run", "policy.onnx", agent="random.py:Pair")


@pytest.mark.parametrize("place", ["checkpoint", "config.toml"])
def test_a_stored_name_runs_no_file_unasked(train, place, caplog):
    run = Path(train("Pendulum-v1", "random", 1).path)
    if place == "config.toml":
        (run / place).write_text((run / place).read_text().replace('"random"', f'"{NAME}"'))
    else:
        state = workbench.read_state(run / "checkpoints/last.h5", "checkpoint")
        state["config"]["agent"] = {"name": NAME}
        workbench.write_state(run / "checkpoints/last.h5", "checkpoint", state)
        for opening in (workbench.load_policy, workbench.load_run, workbench.fork):
            with pytest.raises(UserError, match="--trust"):
                opening(run)
        workbench.fork(run, 2, agent="random")
        train("Pendulum-v1", "random", 1, init_from=run)
        assert "cannot check that the policy acts as it did" in caplog.text
    for named in (None, "random"):
        with pytest.raises(UserError, match="--trust"):
            workbench.resume(run, 2, agent=named)
    assert not Path("ran").exists()


def test_an_edit_is_told_and_keeps_runs_apart_and_a_moved_file_can_be_named(file, caplog):
    trained(10, "runs/a")
    file.write_text(file.read_text("utf-8-sig") + "# only a comment", "utf-8")
    trained(10, "runs/b", seed=1)
    workbench.evaluate("runs/a", trust=True)
    assert "has changed" not in caplog.text
    file.write_text(SOURCE.replace("argmax", "argmin"), "utf-8")
    trained(10, "runs/c", seed=2)
    assert sorted(len(group.runs) for group in workbench.compare("runs")) == [1, 2]
    workbench.evaluate("runs/a", trust=True)
    assert "random.py:Pair has changed since" in caplog.text

    shutil.move("my agents", "moved")
    with pytest.raises(UserError, match="There is no file"):
        workbench.evaluate("runs/c", trust=True)
    assert workbench.evaluate("runs/c", agent="moved/random.py:Pair").returns


@pytest.mark.slow
def test_a_sweeps_runs_keep_the_text_that_it_began_with(file):
    alone = trained(10, "alone")
    spec = {"base": BASE | {"budget": 10}, "grid": {"agent.stride": [0.1, 0.2]}}
    first, _ = workbench.sweep(spec, "out", jobs=1)
    assert (first.summary.policy_sha256, first.summary.code) == (alone.policy_sha256, alone.code)
    file.write_text(
        SOURCE + "\nimport os\nif os.path.exists(__file__): os.remove(__file__)", "utf8"
    )
    assert [run.status for run in workbench.sweep(spec, "other", jobs=1)] == ["finished"] * 2


def test_a_study_forks_it():
    base = BASE | {"budget": 20, "workers": 0, "eval.every": 10}
    spec = {"base": base, "space": {"agent.stride": [0.1, 0.2]}, "method": "pbt", "population": 2}
    assert workbench.tune(spec | {"rescore": 1}, "out").trials["pruned"] == 1


def test_a_subclass_keeps_its_presets_and_can_take_over_its_bases_run(train):
    Path("mine.py").write_text(
        "from workbench_agents.evolution.cmaes import CMAES\n"
        "class Mine(CMAES):\n"
        "    class Options(CMAES.Options):\n"
        "        extra: int = 1\n"
    )
    env, keys = "MountainCarContinuous-v0", {"env__max_episode_steps": 2}
    base, mine = (train(env, each, 1, **keys) for each in ("cmaes", "mine.py:Mine"))
    assert mine.policy_sha256 == base.policy_sha256
    assert mine.episodes == 16 != train(env, "cmaes", 1, preset=False, **keys).episodes

    total = base.steps + 1
    there = workbench.fork(base, total, agent="mine.py:Mine", settings={"agent.extra": 2})
    back = workbench.fork(mine, total, agent="cmaes")
    assert there.policy_sha256 == back.policy_sha256 == workbench.resume(base, total).policy_sha256
    assert (there.code, back.code) == (mine.code, {})
    with pytest.raises(UserError, match=r"agent\.name cannot change"):
        workbench.fork(mine, total, agent="openes")


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("my agents/random.py:Piar", None, "Did you mean 'Pair'"),
        ("my agents/random.py", None, "Lever, Pair"),
        ("my agents/random.py:Lever", None, "not a complete workbench.Agent"),
        ("absent.py:Mine", None, "no file"),
        ("mine:Mine", None, r"by its file, as in my_agents\.py:MySAC"),
        ("a.py:Mine", "x = 1".encode("utf-16-le").decode(), "a.py: save it as UTF-8"),
        ("a.py:Mine", "class Mine(:", "a.py, line 1"),
        ("a.py:Mine", "\n1 / 0", r"ZeroDivisionError.*a\.py, line 2"),
        ("a.py:Mine", "import workbench as w\nclass Mine(w.OffPolicyAgent): pass", "lacks update"),
    ],
)
def test_mistakes_are_named(train, name, text, problem):
    if text:
        Path("a.py").write_text(text)
    with pytest.raises(UserError, match=problem):
        train("Pendulum-v1", name, 1)
