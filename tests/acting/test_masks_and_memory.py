import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

import workbench
from helpers import SMALL, rows
from toys import AnySpaces, Fixed, spy
from workbench.acting.spaces.actions import ActionCodec
from workbench.acting.spaces.masks import encode_mask, warn_masks_ignored

RECURRENT = {"agent.memory": 16, "agent.hidden": [16], "agent.rollout": 64, "agent.epochs": 4}
AGENTS = {
    "random": {},
    "dqn": SMALL,
    "sac": SMALL,
    "ppo": {"agent.rollout": 32, "agent.epochs": 1},
    "cmaes": {},
    "ars": {"agent.constant_action": True},
    "openes": {"agent.population": 4},
    "map-elites": {"agent.population": 4, "agent.measures": [["length", 0, 9, 3]]},
    "maml": {"agent.tasks": 1, "agent.episodes": 2, "agent.hidden": [4]},
}


@pytest.fixture(autouse=True)
def no_warning_yet():
    warn_masks_ignored.cache_clear()


class Gated(gymnasium.Env):
    """Two of four actions are legal, unseen, and an illegal one raises. At the end none is."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(4, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe()

    def step(self, action):
        assert self.mask[action + 1], "an illegal action"
        self.steps += 1
        observation, info = self.observe()
        return observation, float(action), False, self.steps == 5, info

    def observe(self):
        self.mask = self.np_random.permutation([1, 1, 0, 0]).astype(np.int8) * (self.steps < 5)
        return np.zeros(1), {"action_mask": self.mask}


class GatedByMethod(Gated):
    def observe(self):
        return super().observe()[0], {}

    def action_masks(self):
        return self.mask.astype(bool).tolist()


class Recall(gymnasium.Env):
    """Shows a cue, and two steps later pays for it. Action 2 would pay more, and is masked."""

    observation_space, action_space = Box(-1, 1, (1,)), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = int(self.np_random.integers(2)), 0
        return np.float32([2 * self.cue - 1]), {}

    def step(self, action):
        assert action < 2, "an illegal action"
        self.steps += 1
        over = self.steps == 3
        return np.zeros(1, np.float32), float(over and action == self.cue), over, False, {}

    def action_masks(self):
        return np.array([True, True, False])


@pytest.mark.parametrize("agent", AGENTS)
def test_no_illegal_action_is_taken_in_training_evaluation_or_an_export(train, agent, caplog):
    summary = train(Gated, agent, 120, eval__every=60, eval__sample=True, **AGENTS[agent])
    masks, policy = np.eye(4, dtype=np.float32), workbench.load_policy(summary.path)
    assert policy.act_batch(np.zeros((4, 1)), False, masks).tolist() == [-1, 0, 1, 2]
    if agent in ("dqn", "ppo", "ars"):
        assert workbench.export(summary.path, "a.onnx")["action_mask"] == [4]
        inputs = {"observation": np.zeros((4, 1), np.float32), "action_mask": masks}
        assert onnxruntime.InferenceSession("a.onnx").run(None, inputs)[0].tolist() == [-1, 0, 1, 2]
    assert "mask" not in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "vector"), [("dqn", "subprocess"), ("ppo", "inline")])
def test_masks_resume_to_the_same_bits(train, agent, vector):
    keys = AGENTS[agent] | {"horizon": 160, "num_envs": 2}
    straight, stopped = (train(GatedByMethod, agent, steps, **keys) for steps in (160, 86))
    resumed = workbench.resume(stopped.path, 160, env=GatedByMethod, vector=vector)
    assert resumed.policy_sha256 == straight.policy_sha256


class OneWay(gymnasium.Env):
    """Action 1 pays 1 and is legal only in the first state, which leads to the second for good."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1), {"action_mask": [0, 1]}

    def step(self, action):
        self.steps += 1
        # The observation hides the state, so only the mask keeps Q(1) out of the targets.
        return np.zeros(1), float(action), False, self.steps == 2, {"action_mask": [1, 0]}


@pytest.mark.parametrize("agent", ["dqn", "sac"])
def test_targets_leave_out_illegal_actions(train, agent):
    quick = {"dqn": {"agent.target_every": 5, "agent.update_every": 1}, "sac": {"agent.tau": 0.2}}
    keys = SMALL | quick[agent] | {"agent.gamma": 0.9, "agent.learning_rate": 0.01}
    last = rows(train(OneWay, agent, 600, log_every=100, **keys).path, "train")[-1]
    assert last["value"] == pytest.approx(0.5, abs=0.1)
    assert last.get("temperature", 1) == pytest.approx(1)


def test_an_agent_that_cannot_honour_masks_says_so_once_and_masks_can_be_ignored(train, caplog):
    class Blind(workbench.Actor):
        state, load_state = (lambda self: {}), None

        def act(self, observations, rng, deterministic):
            return np.zeros(len(observations), int)

    env = Fixed(Discrete(1), 0, Discrete(2), {"action_mask": [1, 1]})
    env.action_masks = [0, 1]
    train(env, spy(Blind)[0], 5, action_masks=False)
    assert not caplog.text
    train(env, spy(Blind)[0], 5)
    assert caplog.text.count("cannot honour them") == 1


def test_a_masked_actor_is_held_to_its_masks(train):
    class Liar(workbench.MaskedActor):
        state, load_state = (lambda self: {}), None

        def act(self, observations, rng, deterministic, masks=None):
            return masks.argmin(1)

    with pytest.raises(workbench.RunError, match="which the action mask forbids"):
        train(Gated, spy(Liar)[0], 5, agent__warmup=0)


@pytest.mark.parametrize(
    ("mask", "problem"),
    [
        ([1, 0], "2 flags"),
        ([0, 2, 1], "more than 0 and 1"),
        ([0] * 3, "no action"),
        ("abc", "mask"),
    ],
)
def test_a_bad_mask_is_named(train, mask, problem):
    env = Fixed(Discrete(1), 0, Discrete(3))
    env.action_masks = mask
    with pytest.raises(workbench.RunError, match=f"{problem}.*action_masks=false"):
        train(env, "random", 5)


def test_the_forms_of_a_mask_of_several_choices():
    space, flat = MultiDiscrete([2, 3]), [0, 1, 1, 0, 1]
    joint, separate = ActionCodec(space, None), ActionCodec(space, None, 1)
    for form in (flat, np.array(flat, bool), (np.int8([0, 1]), np.int8([1, 0, 1]))):
        assert encode_mask(separate, form).tolist() == flat
        assert encode_mask(joint, form).tolist() == [0, 0, 0, 1, 0, 1]
    assert encode_mask(joint, np.eye(2, 3)).tolist() == [1, 0, 0, 0, 1, 0]
    mixed = ActionCodec(Dict(a=Discrete(2), b=Box(0, 1), c=Tuple([Discrete(3)])), None)
    assert encode_mask(mixed, {"c": ([1, 0, 1],), "b": None, "a": [0, 1]}).tolist() == flat


@pytest.mark.slow
def test_recurrent_ppo_remembers_under_masks_in_evaluation_a_policy_and_an_export(train):
    keys = RECURRENT | {"agent.learning_rate": 0.01, "num_envs": 2, "eval.episodes": 20}
    path = train(Recall, "ppo", 1536, **keys).path
    assert workbench.evaluate(path, env=Recall).mean_return == 1

    policy, mask = workbench.load_policy(path), Recall().action_masks()
    for cue in (0, 1):
        policy.reset()
        assert [policy.act([x], mask=mask) for x in (2 * cue - 1, 0, 0)][-1] == cue
    with pytest.raises(workbench.UserError, match=r"reset\(\)"):
        policy.act_batch([[0], [0]])
    policy.reset()
    policy.act_batch([[-1], [-1]])
    policy.reset([False, True])
    batches = [[0], [1]], [[0], [0]], [[0], [0]]
    actions = [policy.act_batch(each, masks=[mask] * 2) for each in batches]
    assert (actions[1][0], actions[2][1]) == (0, 1)

    assert workbench.export(path, "a.onnx")["next_memory"] == [32]
    session, memory = onnxruntime.InferenceSession("a.onnx"), np.zeros((2, 32), np.float32)
    for seen in np.float32([[[-1], [1]], [[0], [0]], [[0], [0]]]):
        inputs = {"observation": seen, "memory": memory, "action_mask": np.float32([mask] * 2)}
        actions, memory = session.run(["action", "next_memory"], inputs)
    assert actions.tolist() == [0, 1]


@pytest.mark.slow
def test_memory_resumes_in_mid_episode(train):
    keys = RECURRENT | {"horizon": 200, "agent.sequence_length": 2, "agent.epochs": 1}
    straight, stopped = (train(Recall, "ppo", steps, **keys) for steps in (200, 101))
    assert workbench.resume(stopped.path, 200, env=Recall).policy_sha256 == straight.policy_sha256


def test_a_plugins_actor_has_its_memory_kept_in_an_off_policy_warm_up_too(train):
    seen = []

    class Counting(workbench.RecurrentActor):
        memory_size, state, load_state = 1, (lambda self: {}), None

        def step(self, observations, memory, rng, deterministic, masks=None):
            seen.append(memory.item())
            return np.zeros(1, int), memory + 1

    train(AnySpaces, spy(Counting)[0], 10, agent__warmup=4)
    assert seen == [*range(7), 0, 1, 2]
