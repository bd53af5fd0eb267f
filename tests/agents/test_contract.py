import pytest

from workbench.testing import check_agent
from workbench_agents import PPO, SAC

pytestmark = pytest.mark.slow


class DiscretePPO(PPO):
    action_kinds = ("discrete",)


OFF_POLICY = {"agent.hidden": [32], "agent.batch_size": 32, "agent.warmup": 200, "lag": 4}
# High rates, so that few steps are needed.
QUICK = OFF_POLICY | {"agent.learning_rate": 5e-3, "agent.warmup": 100}
SOFT = QUICK | {"agent.temperature": 0.1}
DDPG = {"agent.critics": 1, "agent.policy_delay": 1, "agent.target_noise": 0}
QUANTILES = {"agent.quantiles": 5, "agent.dropped_quantiles": 1}
FAST_TARGETS = {"agent.tau": 0.05}
DQN = QUICK | {"agent.target_every": 20}
CASES = {
    "sac": ("sac", SOFT | FAST_TARGETS, 500),
    "ncerl": ("ncerl", OFF_POLICY | {"agent.learning_rate": 3e-3, "agent.diversity": 0.01}, 1500),
    "crossq": ("crossq", SOFT | {"agent.policy_delay": 1}, 400),
    "tqc": ("tqc", SOFT | FAST_TARGETS | QUANTILES, 400),
    "td3": ("td3", OFF_POLICY | FAST_TARGETS, 800),
    "ddpg": ("td3", OFF_POLICY | DDPG, 1500),
    "dqn": ("dqn", DQN, 500),
    "prioritised": ("dqn", DQN | {"agent.priority": 0.6, "agent.n_step": 3}, 800),
    "ppo": ("ppo", {"agent.rollout": 128, "agent.epochs": 4, "agent.learning_rate": 3e-3}, 1000),
    "recurrent": (
        DiscretePPO,
        {"num_envs": 4, "agent": {"memory": 8, "rollout": 32, "epochs": 4, "learning_rate": 0.01}},
        600,
    ),
    "a2c": (
        PPO,
        {
            "num_envs": 4,
            "agent.rollout": 5,
            "agent.epochs": 1,
            "agent.batch_size": 0,
            "agent.gae_lambda": 1,
            "agent.normalize_advantages": False,
            "agent.learning_rate": 5e-3,
        },
        2000,
    ),
    "cmaes": ("cmaes", {}, 2000),
    "ars": ("ars", {"agent.learning_rate": 0.2, "agent.sigma": 0.2}, 2000),
    "openes": ("openes", {"agent.population": 16, "agent.learning_rate": 0.15}, 2000),
    "ga": ("ga", {"agent.population": 16}, 2000),
    "map-elites": ("map-elites", {"agent.population": 20}, 2000),
    "cma-mae": ("cma-mae", {"agent.emitters": 2, "agent.batch_size": 8}, 2000),
    "erl": ("erl", OFF_POLICY | {"agent.population": 4, "agent.update_every": 2}, 1000),
    "maml": ("maml", {"agent.tasks": 2, "agent.episodes": 5, "agent.hidden": [8]}, 6000),
}


@pytest.mark.parametrize("case", CASES)
def test_an_agent_learns_repeats_resumes_saves_and_loads(case):
    check_agent(*CASES[case])


def test_random_keeps_the_contract_but_does_not_learn():
    check_agent("random", budget=300, learns=False)
    with pytest.raises(AssertionError, match="scores"):
        check_agent("random", budget=300)


def test_the_check_finds_state_that_is_not_saved():
    class Forgetful(SAC):
        def load_state(self, state):
            pass

    with pytest.raises(AssertionError, match="resumed run differs"):
        check_agent(Forgetful, QUICK | {"agent.warmup": 20}, 200, learns=False)
