import re
from pathlib import Path

import numpy as np
import pytest

import workbench
from helpers import ROOT, rows
from toys import Counter
from workbench import RunError, UserError
from workbench.testing import Match, check_agent
from workbench.testing.fakes import Patience

SMALL = {
    "agent__hidden": [16],
    "agent__batch_size": 32,
    "agent__warmup": 50,
    "agent__population": 4,
}


@pytest.mark.slow
def test_gradients_alone_teach_erl_a_task_that_needs_bootstrapping(train):
    def score(**keys):
        keys |= {"agent__sigma": 1e-9, "agent__tau": 0.05, "agent__noise": 0.5}
        return train(Patience, "erl", 2000, eval__every=2000, **SMALL | keys).eval_return

    assert score() > 7 > score(agent__warmup=2000)


def test_selection_alone_teaches_erl(train):
    summary = train(Match, "erl", 1500, eval__every=1500, **SMALL | {"agent__warmup": 1500})
    assert summary.updates == 0
    assert summary.eval_return > 9


class Constant(workbench.Actor):
    action = 0.0

    def act(self, observations, rng, deterministic):
        return np.full((len(observations), 1), self.action if deterministic else -self.action)

    def state(self):
        return {"action": self.action}

    def load_state(self, state):
        self.action = state["action"]


def test_every_episode_reaches_replay_with_its_late_rewards_and_earns_updates(train):
    told, batches = [], []

    class Spy(workbench.HybridAgent):
        def __init__(self, options, context):
            super().__init__(options, context)
            self.actor = Constant()

        def ask(self):
            return [{"action": 1.0}, lambda state: {"action": state["action"] - 1}]

        def explorers(self):
            return [{"action": 0.5}]

        def tell(self, returns, progress):
            told.append(returns)
            return {}

        def update(self, batch, progress):
            batches.append(batch)
            return {}

    keys = {"agent__episodes": 2, "agent__warmup": 30, "agent__update_every": 4}
    summary = train(Match, Spy, 150, env__late=True, **keys)
    # The last generation's updates could not have changed the policy.
    assert (summary.episodes, summary.updates) == (15, (100 - 30) // 4)
    # On the same seeds, opposite answers share the ten points of an episode.
    assert [each.sum() for each in told] == [10] * 3
    batch = batches[-1]
    assert set(batch.actions.flat) == {1, -1, -0.5}
    assert np.array_equal(batch.rewards, (1 + (batch.observations * batch.actions)[:, 0]) / 2)


def test_a_run_that_stops_amid_its_updates_resumes_to_the_same_bits(train, monkeypatch):
    from workbench_agents.evolution.erl import ERL

    keys, usual, views = (
        SMALL | {"agent__priority": 0.5, "normalize__rewards": True},
        ERL.update,
        [],
    )
    straight = train(Match, "erl", 200, **keys)

    class Remote(workbench.Logger):
        def handle(self, event):
            views.append(self.run)

    def update(self, batch, progress):
        if self.learner.updates == 20:
            views[0].stop()
        return usual(self, batch, progress)

    monkeypatch.setattr(ERL, "update", update)
    stopped = train(Match, "erl", 150, loggers=[Remote], horizon=200, **keys)
    assert stopped.updates == 21
    resumed = workbench.resume(stopped.path, 200, env=Match, loggers=[Remote])
    assert (resumed.policy_sha256, resumed.updates) == (straight.policy_sha256, straight.updates)
    assert state_of(resumed) == state_of(straight)


def state_of(summary):
    state = workbench.read_state(f"{summary.path}/checkpoints/last.h5", "checkpoint")
    return state["training"]["agent"]["learner"]["policy"]["weights"]["weight0"].tolist()


def test_a_generation_that_is_lost_is_drawn_again(train):
    class Flaky(Match):
        calls = 0

        def score(self, job):
            Flaky.calls += 1
            if Flaky.calls == 13:
                raise workbench.EnvironmentLostError("the scorer went away")
            return super().score(job)

    with pytest.raises(RunError, match="the scorer went away"):
        train(Flaky, "erl", 200, env__late=True, **SMALL)
    resumed = workbench.resume("run0", env=Flaky)
    straight = train(Flaky, "erl", 200, env__late=True, **SMALL)
    assert (resumed.policy_sha256, state_of(resumed)) == (
        straight.policy_sha256,
        state_of(straight),
    )


def test_a_fork_may_change_the_population(train):
    source = train(Match, "erl", 100, log_every=1, **SMALL | {"agent__population": 9})
    settings = {"agent.population": 3, "agent.elites": 1}
    fork = workbench.fork(source.path, 101, out="fork", env=Match, settings=settings)
    assert fork.episodes == source.episodes + 4
    assert {"candidates/best", "learner/return", "loss/critic"} <= rows("fork", "train")[0].keys()


def test_erl_starts_from_the_policy_of_td3(train):
    keys = {"agent__hidden": [16], "agent__warmup": 50, "eval__every": 300}
    source = train(Match, "td3", 300, agent__learning_rate=0.01, agent__batch_size=32, **keys)
    keys = SMALL | {"agent__sigma": 1e-9, "eval__every": 1, "normalize__observations": False}
    started = train(Match, "erl", 1, init_from=source.path, **keys)
    assert started.eval_return == pytest.approx(source.eval_return)
    assert source.eval_return > 9


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("population", 1e12, "does not fit in memory. Lower agent.population"),
        ("episodes", 1e12, "does not fit in memory. Lower agent.population or agent.episodes"),
        ("population", 3, "population must hold the elites"),
    ],
)
def test_a_population_that_cannot_work_is_refused_at_the_start(train, key, value, message):
    with pytest.raises(UserError, match=message):
        train(Counter, "erl", 100, **{f"agent__{key}": value})
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_the_hybrid_in_the_docs_keeps_the_contract():
    page, names = (ROOT / "docs/plugins.md").read_text(), {"__name__": "page"}
    exec(re.search(r"(?s)### Hybrids.*?```python\n(.*?)```", page)[1], names)
    check_agent(names["Climber"], {"agent.warmup": 0, "agent.update_every": 10}, 600)
