"""A plugin brings a kind of agent, with a loop of its own."""

import re
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest

import workbench
from helpers import ROOT, rows
from toys import Still
from workbench.testing import Match, check_agent


@pytest.mark.slow
def test_the_manuals_loop_learns_repeats_and_resumes_on_workers_and_with_late_rewards():
    page, names = (ROOT / "docs/plugins.md").read_text(), {"__name__": "page"}
    for title in ("Hybrids", "Loops"):
        exec(re.search(rf"(?s)### {title}.*?```python\n(.*?)```", page)[1], names)
    check_agent(names["CrossEntropy"], budget=2000)


class Total(Still):
    total = 0.0

    def state(self):
        return {"total": self.total}

    def load_state(self, state):
        self.total = state["total"]


class FromAFile(workbench.Loop):
    def __init__(self, context):
        super().__init__(context)
        self.rng, self.numbers = context.random_stream("rows"), None

    def start(self):
        self.numbers = np.loadtxt(self.context.agent.options.file)

    def advance(self):
        self.context.agent.actor.total += self.rng.choice(self.numbers).sum()
        self.context.record_update({"progress": self.context.progress}, steps=1)

    def state(self):
        # Under the name that the host's buffer has, whose arrays stay in the file.
        return {"replay": {"numbers": self.numbers}, "rng": self.rng.bit_generator.state}

    def load_state(self, state):
        self.numbers, self.rng.bit_generator.state = state["replay"]["numbers"], state["rng"]


class Reader(workbench.Agent):
    Loop = FromAFile

    class Options(workbench.Options):
        file: Annotated[workbench.FilePath, workbench.ReadAtStart]

    def __init__(self, options, context):
        super().__init__(options, context)
        self.actor = Total()


def test_a_loop_that_plays_nothing_counts_updates_and_needs_its_file_only_to_start(train, caplog):
    np.savetxt("numbers.txt", np.arange(40).reshape(20, 2))
    keys = {"agent.file": "numbers.txt", "horizon": 30, "log_every": 10, "eval.every": 10}
    straight, part = (train(Match, Reader, steps, **keys) for steps in (30, 10))
    assert (straight.steps, straight.updates, straight.episodes) == (30, 30, 0)
    assert [row["step"] for row in rows(straight.path, "eval")] == [10, 20, 30]
    assert rows(straight.path, "train")[0]["progress"] == pytest.approx(4.5 / 30)
    assert "Warning" not in caplog.text

    own, best = {"env": Match, "agent": Reader}, f"{part.path}/checkpoints/best.h5"
    with pytest.raises(workbench.UserError, match=r"agent\.file.*\n.*--trust"):
        workbench.fork(best, 30, out="refused", **own)
    assert workbench.fork(best, 30, out="again", trust=True, **own).updates == 20

    Path("numbers.txt").unlink()
    assert workbench.evaluate(part.path, **own).mean_return == 5
    assert workbench.fork(part.path, 30, out="fork", **own).policy_sha256 == straight.policy_sha256
    reseeded = workbench.fork(part.path, 30, out="other", seed=1, **own)
    resumed = workbench.resume(part.path, 30, **own)
    assert resumed.policy_sha256 == straight.policy_sha256 != reseeded.policy_sha256


@pytest.mark.parametrize("loop", [None, lambda context: None])
def test_an_agent_with_no_loop_is_refused(train, loop):
    agent = type("Lost", (workbench.Agent,), {"actor": Still(), "Loop": loop})
    with pytest.raises(workbench.UserError, match=r"Lost must subclass.*workbench\.Loop"):
        train(Match, agent, 10)
