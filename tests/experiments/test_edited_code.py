"""Sweeps, studies and comparisons across an edit to the user's environment."""

from pathlib import Path

import pytest

import workbench
from toys import Counter

BASE = {"env": "mine.py:make", "agent": "random", "budget": 2, "eval.episodes": 1, "workers": 0}


def write_env(length, comment=""):
    Path("mine.py").write_text(
        f"import toys  # {comment}\ndef make():\n    return toys.Counter({length})\n"
    )


@pytest.mark.slow
def test_other_code_is_another_group_and_the_sweep_says_so(caplog):
    write_env(3)
    workbench.sweep({"base": BASE, "seeds": 2}, "out", jobs=1)
    write_env(3, "only a comment")
    workbench.sweep({"base": BASE, "seeds": 2}, "out")
    assert "code has changed" not in caplog.text
    write_env(50)
    workbench.sweep({"base": BASE, "seeds": 4}, "out", jobs=1)
    assert "code has changed since 2 of these runs" in caplog.text
    groups = workbench.compare("out")
    assert [group.scores for group in groups] == [[50, 50], [3, 3]]
    assert all(group.method.startswith("random code.env=") for group in groups)
    assert workbench.load_metrics("out")["code.env"].nunique() == 2


@pytest.mark.slow
def test_a_study_does_not_go_on_with_other_code():
    spec = {"base": BASE, "space": {"window": [1, 2]}, "rescore": 1}
    write_env(3)
    workbench.tune(spec | {"trials": 1}, "out")
    write_env(50)
    with pytest.raises(workbench.UserError, match="code of your env has changed"):
        workbench.tune(spec, "out")
    write_env(3)
    assert workbench.tune(spec, "out").trials["complete"] == 2


class FromFile(workbench.Environment):
    """Its episodes are as long as its file says."""

    def make(self, purpose, render_mode=None):
        return Counter(self.assets()["length"])

    def assets(self):
        return {"sources": {"file": "length.txt"}, "length": int(Path("length.txt").read_text())}


def test_other_data_under_one_path_is_another_group(train):
    for seed, length in enumerate("2244"):
        Path("length.txt").write_text(length)
        train(FromFile, "random", 4, seed=seed)
    assert [group.scores for group in workbench.compare(".")] == [[4, 4], [2, 2]]


def test_a_patched_or_edited_built_in_is_another_group(train, monkeypatch):
    from workbench_agents import DQN
    from workbench_agents.fast import choice

    def run(seed):
        return train("CartPole-v1", "dqn", 2, seed=seed, eval__every=2, eval__episodes=1)

    def halved(self, batch):
        return self.q_values(self.policy(batch.observations)).mean() / 2

    assert not (plain := run(0)).code
    with monkeypatch.context() as patch:
        patch.setattr(DQN, "critic_loss", halved)
        patched = run(1)
    monkeypatch.setitem(choice.CHECKSUMS, "DQN", "as it was before an edit")
    assert run(2).code["agent"] != patched.code["agent"]
    assert len(workbench.compare(".")) == 3
    assert workbench.resume(plain.path, 4).code["agent"].startswith("built-in+")


def test_packages_of_another_environment_are_not_the_users_code(train, monkeypatch):
    Path("site/big-1.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(Path("site").absolute())
    Path("mine.py").write_text("import big, toys\nmake = lambda: toys.Counter(3)\n")
    checksums = set()
    for version in "12":
        Path("site/big.py").write_text(f"VERSION = {version}")
        checksums.add(train("mine.py:make", "random", 2).code["env"])
    assert len(checksums) == 1
