from pathlib import Path

import pytest

import workbench
from helpers import here_json, refusal, rows
from workbench.testing import check_environment

SOURCE = """
from __future__ import annotations
import dataclasses, gymnasium
from neighbour import PAY

@dataclasses.dataclass
class Corridor(gymnasium.Env):
    length: int = 4
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, PAY * action, self.steps == self.length, False, {}

def make():
    return Corridor(2)

if __name__ == "__main__":
    raise SystemExit("é")
"""


@pytest.fixture(autouse=True)
def file(in_a_scratch_folder):
    Path("my envs").mkdir()
    Path("my envs/neighbour.py").write_text("PAY = 2")
    path = Path("my envs/random.py")
    path.write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    return path


@pytest.mark.slow
def test_it_runs_on_workers_and_opens_again_only_when_trusted_or_named(file, monkeypatch):
    name, command = f"{file}:Corridor", "--agent cmaes --budget 200 --workers 1 --out run"
    summary = here_json(["run", "--env", name, "--set", "env.kwargs.length=3", *command.split()])
    assert summary["eval_return"] == 6
    assert "--trust" in refusal("eval run")
    assert workbench.evaluate("run", env=name).mean_return == 6
    assert workbench.resume("run", 250, env=name, workers=0).steps >= 250
    monkeypatch.chdir("my envs")
    assert workbench.evaluate("../run", trust=True).mean_return == 6


def test_a_function_will_do_and_a_changed_file_is_told(train, file, caplog):
    path = train(f"{file}:make", "random", 4, env__max_episode_steps=1).path
    assert [row["length"] for row in rows(path, "episode")] == [1] * 4
    file.write_text(SOURCE.replace("PAY * action", "7"), encoding="utf-8")
    assert workbench.evaluate(path, trust=True).mean_return == 7
    assert "has changed since" in caplog.text
    check_environment(f"{file}:make", steps=40)


@pytest.mark.slow
def test_a_sweeps_runs_keep_the_text_that_it_began_with(file):
    file.write_text(
        SOURCE + "\nimport os\nif os.path.exists(__file__): os.remove(__file__)", "utf8"
    )
    spec = {"base": {"env": f"{file}:make", "agent": "random", "budget": 4}, "seeds": 2}
    assert [run.status for run in workbench.sweep(spec, "out", jobs=2)] == ["finished"] * 2


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("my envs/random.py:Coridor", None, "Did you mean 'Corridor'"),
        ("my envs/random.py", None, "Corridor, make"),
        ("absent.py:make", None, "no file"),
        ("a.py:make", "def make(:", "a.py, line 1"),
        ("a.py:make", "\n1 / 0", r"ZeroDivisionError.*a\.py, line 2"),
        ("a.py:make", "def make(): pass", "must make a gymnasium.Env"),
        ("a.py:Match", "from workbench.testing import Match", "needs a plugin or a script"),
    ],
)
def test_mistakes_are_named(train, name, text, problem):
    if text:
        Path("a.py").write_text(text)
    with pytest.raises(workbench.UserError, match=problem):
        train(name, "random", 1)


@pytest.mark.parametrize("name", ["workbench_envs.py:make", "script:a.py:make", "a.py"])
def test_no_stored_name_of_a_file_passes_for_a_trusted_one(train, name):
    Path(name.partition(".py")[0] + ".py").write_text("open('ran', 'w')")
    checkpoint = Path(train("CartPole-v1", "random", 1).path, "checkpoints/last.h5")
    state = workbench.read_state(checkpoint, "checkpoint")
    state["config"]["env"] = {"name": name}
    workbench.write_state(checkpoint, "checkpoint", state)
    with pytest.raises(workbench.UserError, match="--trust"):
        workbench.evaluate(checkpoint)
    assert not Path("ran").exists()
