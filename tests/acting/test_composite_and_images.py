import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from gymnasium.vector.utils import batch_space

import workbench
from helpers import SMALL
from toys import AnySpaces
from workbench.acting.spaces.images import images_of
from workbench.acting.spaces.observations import ObservationCodec
from workbench.config.schema import Config

MIXED = Dict(a=Box(2, 4, (2,)), b=Discrete(3, start=5), c=Box(-1, 0, (1,)), d=MultiBinary(2))
QUICK = {"agent.rollout": 128, "agent.epochs": 4, "agent.learning_rate": 0.01}


class Dials(gymnasium.Env):
    """Dial i pays at position i, of a hundred million combinations. Position 9 is masked."""

    observation_space, action_space = Discrete(1), MultiDiscrete([10] * 8)

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": (np.int8([1] * 9 + [0]),) * 8}

    def step(self, action):
        assert action.max() < 9
        return 0, float((action == np.arange(8)).sum()), True, False, {}


@pytest.mark.slow
def test_ppo_learns_a_large_multidiscrete_as_separate_masked_choices(train):
    path = train(Dials, "ppo", 1280, **QUICK).path
    assert workbench.load_policy(path).act(0).tolist() == [*range(8)]
    assert workbench.export(path, "a.onnx")["action_mask"] == [80]
    with pytest.raises(workbench.UserError, match=r"max_joint_actions.*These agents can: .*ppo"):
        train(Dials, "dqn", 1)


@pytest.mark.slow
def test_mixed_actions_are_in_their_space_and_export_in_its_order(train):
    path = train(AnySpaces(action_space=MIXED), "ppo", 512, agent__gamma=0, **QUICK).path
    policy, seen = workbench.load_policy(path), np.float32([[0.5, -0.5], [0, 1], [1, 0]])
    actions = policy.act_batch(seen)
    assert batch_space(MIXED, 3).contains(actions)
    assert (actions["a"][:, 0] > 3.5).all()  # the toy pays this number
    workbench.export(path, "a.onnx")
    (found,) = onnxruntime.InferenceSession("a.onnx").run(None, {"observation": seen})
    np.testing.assert_allclose(found, np.column_stack(list(actions.values())), atol=1e-5)


def test_a_batch_is_a_list_or_as_a_vector_environment_gives_it(train):
    space = Dict(x=Box(-1, 1, (2,)), y=Discrete(3), seed=0)
    policy = workbench.load_policy(train(AnySpaces(space, Box(0, 1, (2,))), "cmaes", 100).path)
    samples = [space.sample() for _ in range(3)]
    expected = np.array([policy.act(each) for each in samples])
    as_vector = {key: np.array([each[key] for each in samples]) for key in space}
    for batch in (samples, as_vector):
        np.testing.assert_allclose(policy.act_batch(batch), expected, atol=1e-6)
    assert policy.act_batch([]).shape == (0, 2)
    for wrong in (samples[0], 3, {"x": as_vector["x"]}):
        with pytest.raises(workbench.UserError, match="batch"):
            policy.act_batch(wrong)


@pytest.mark.parametrize(
    ("space", "frames", "images"),
    [
        (Box(0, 255, (7, 7, 3), np.uint8), 1, [(0, (7, 7, 3), 0)]),
        (Box(0, 1, (20, 8, 8), bool), 1, [(0, (20, 8, 8), 1)]),
        (Box(-1, 1, (6, 7)), 1, [(0, (6, 7), 0)]),
        (MultiDiscrete(np.full((3, 3), 4)), 1, [(0, (3, 3, 4), 0)]),
        (Dict(a=Discrete(5), b=MultiBinary((4, 4)), c=Box(0, 1, (9,))), 1, [(5, (4, 4), 0)]),
        (Box(0, 1, (4, 3, 3)), 4, [(0, (4, 3, 3), 1)]),
        (Box(0, 1, (4, 17)), 4, []),
        (Box(-np.inf, np.inf, (5, 5)), 1, []),
        (Box(0, 1, (2, 30)), 1, []),
    ],
)
def test_what_counts_as_an_image(space, frames, images):
    assert list(images_of(ObservationCodec(space), Config(budget=1, frame_stack=frames))) == images


class Beacon(AnySpaces):
    """Pays a half each for naming the side of a board's mark, and a flag."""

    def __init__(self):
        camera = Box(0, 255, (10, 10, 3), np.uint8)
        super().__init__(
            Dict(board=MultiBinary((4, 4)), camera=camera, flag=Box(-1, 1, (1,))), MultiBinary(2)
        )

    def reset(self, *, seed=None, options=None):
        side, flag, row = seed % 2, seed // 2 % 2, seed // 4 % 4
        self.seen = {key: np.zeros(each.shape) for key, each in self.observation_space.items()}
        self.seen["board"][row, 3 * side], self.seen["flag"][0] = 1, 2 * flag - 1
        self.answer = side, flag
        return self.seen, {}

    def step(self, action):
        return self.seen, np.mean(action == self.answer), True, False, {}


@pytest.mark.slow
def test_images_in_a_dict_get_convolutions_beside_its_numbers(train):
    keys = SMALL | {"agent.learning_rate": 0.003, "agent.update_every": 1, "eval.episodes": 30}
    path = train(Beacon, "dqn", 400, **keys).path
    assert workbench.evaluate(path, env=Beacon).mean_return == 1
    kernels = [each.shape for each in workbench.load_policy(path).actor.state().values()]
    assert {(16, 1, 3, 3), (16, 3, 3, 3)} <= set(kernels)
    assert workbench.export(path, "a.onnx")["observation"] == [317]
