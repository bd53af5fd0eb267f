from dataclasses import replace

import numpy as np
import pytest

import workbench
from workbench.testing import check_agent


class Table(workbench.Actor):
    def __init__(self):
        self.q = np.zeros((2, 2))

    def act(self, observations, rng, deterministic):
        if deterministic:
            return self.q[states(observations)].argmax(1)
        return rng.integers(2, size=len(observations))

    def state(self):
        return {"q": self.q}

    def load_state(self, state):
        self.q = state["q"]


def states(observations):
    return (observations[:, 0] > 0).astype(int)


def q_learner(mistake):
    class QLearning(workbench.OffPolicyAgent):
        action_kinds = ("discrete",)

        def __init__(self, options, context):
            super().__init__(options, context)
            self.actor = Table()

        def update(self, batch, progress):
            batch, q = replace(batch, **mistake(batch)), self.actor.q
            targets = batch.rewards + batch.discounts * q[states(batch.next_observations)].max(1)
            cells = states(batch.observations), batch.actions
            q[cells] += 0.2 * (targets - q[cells])
            return {}

    return QLearning


SETTINGS = {"agent.warmup": 20, "agent.batch_size": 8, "agent.gamma": 0.9, "lag": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "mistake",
    [
        lambda batch: {"next_observations": batch.observations},
        lambda batch: {"discounts": np.full(8, 0.9)},
        lambda batch: {"discounts": np.zeros(8)},
    ],
    ids=["the same state", "past a termination", "not at all"],
)
def test_wrong_bootstrapping_is_found(mistake):
    with pytest.raises(AssertionError, match="bootstrap"):
        check_agent(q_learner(mistake), SETTINGS, 200)


@pytest.mark.slow
def test_right_bootstrapping_passes_with_no_warning(caplog):
    check_agent(q_learner(lambda batch: {}), SETTINGS, 200)
    assert "no update" not in caplog.text
