"""Values are checked against their declared spaces, and scaled by them."""

import re
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatten

import workbench
from toys import AnySpaces, Fixed, Still, spy
from workbench import RunError, UserError
from workbench.acting.spaces.observations import ObservationCodec
from workbench.core.checksum import sha256
from workbench.storage.checkpoint import Checkpoint
from workbench.testing import Match

BYTES, BOARD = Box(0, 255, (2, 3), np.uint8), Box(0, 1, (4, 4), np.uint8)
CAMERA = Dict(camera=Box(0, 255, (8, 8, 3), np.uint8), goal=Box(-1, 1, (1,)))


def seen(train, env, **keys):
    agent, batches = spy()
    train(env, agent, 6, agent__warmup=5, agent__batch_size=1, **keys)
    return batches[0].observations[0].ravel().tolist()


@pytest.mark.parametrize(
    ("space", "value", "expected"),
    [
        (BOARD, np.ones((4, 4)), [1] * 16),
        (Box(2, 6, (1, 2), np.uint8), [[3, 6]], [0.25, 1]),
        (Box(0, 255, (2,), np.uint8), [255, 0], [1, 0]),
        (Box(0, 9, (2,), np.uint8), [9, 4], [9, 4]),
        (CAMERA, {"camera": np.full((8, 8, 3), 255), "goal": [-1]}, [1] * 192 + [-1]),
        (Tuple([BYTES, Discrete(2)]), (np.full((2, 3), 255), 0), [1] * 7 + [0]),
    ],
)
def test_each_part_is_scaled_by_its_bounds(train, space, value, expected):
    assert seen(train, Fixed(space, value)) == expected


class Board(AnySpaces):
    """Pays for naming the first square of a board of 0 and 1."""

    def __init__(self, dtype):
        super().__init__(Box(0, 1, (4, 4), dtype))

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.board = self.np_random.integers(2, size=(4, 4)).astype(self.observation_space.dtype)
        return self.board, {}

    def step(self, action):
        return self.board, float(action == self.board[0, 0]), True, False, {}


@pytest.mark.slow
@pytest.mark.parametrize("normalise", [False, True])
def test_a_board_of_bytes_is_learned_as_its_float_twin(train, normalise):
    options = {"agent__rollout": 100, "agent__hidden": [], "agent__learning_rate": 0.02}
    options |= {"normalize__observations": normalise, "eval__every": 600, "eval__episodes": 50}
    runs = [train(Board(dtype), "ppo", 600, **options) for dtype in (np.uint8, np.float32)]
    assert runs[0].eval_return == runs[1].eval_return > 0.9


def test_normalising_is_not_dropped_for_images(train):
    assert seen(train, Fixed(BYTES, np.full((2, 3), 51)), normalize__observations=True) == [0] * 6


def test_a_policy_stored_without_bounds_keeps_its_scaling(train):
    class Echo(Still):
        def act(self, observations, rng, deterministic):
            return observations[:, 0, :1]

    (agent, batches), env = spy(Echo), Fixed(BOARD, np.ones((4, 4)))
    path = Path(train(env, agent, 2, agent__warmup=2).path, "checkpoints/last.h5")
    assert workbench.load_policy(path, agent=agent).act(env.observation) == [1]
    stored = replace(
        Checkpoint.read(path), training=workbench.read_state(path, "checkpoint")["training"]
    )
    del stored.policy["bounds"]
    replace(stored, summary=replace(stored.summary, policy_sha256=sha256(stored.policy))).write(
        path
    )
    workbench.resume(path, 3, env=env, agent=agent)
    assert batches[0].observations == pytest.approx(1 / 255)
    assert workbench.load_policy(path, agent=agent).act(env.observation) == pytest.approx(1 / 255)


@pytest.mark.parametrize(
    ("space", "value", "named"),
    [
        (BYTES, np.full((2, 3), 300), "300"),
        (BYTES, np.full((2, 3), -1), "-1"),
        (BYTES, np.full((2, 3), np.nan), "nan"),
        (BYTES, np.full((2, 3), 0.25), "0.25"),
        (BOARD, np.full((4, 4), 255, np.uint8), "255"),
        (Box(-1, 1, (2, 3)), np.zeros((3, 2)), "(3, 2)"),
        (Box(-1, 1, (2,)), [0, np.inf], "inf"),
        (Box(-1, 1, (2,)), "up", "'up'"),
        (Discrete(4), -1, "-1"),
        (Discrete(4), 4, "4"),
        (Discrete(4), None, "None"),
        (MultiDiscrete([2, 3]), [2, 0], "2"),
        (MultiBinary(2), [0, 7], "7"),
        (Dict(a=Discrete(2)), {"b": 0}, "{'b': 0}"),
        (Tuple([Discrete(2)]), (0, 1), "(0, 1)"),
    ],
)
def test_a_misfit_observation_is_named_with_its_space(train, space, value, named):
    message = f"{re.escape(named)}, .*{re.escape(str(space))}"
    with pytest.raises(RunError, match=message):
        train(Fixed(space, value), "random", 1)
    policy = workbench.load_policy(train(AnySpaces(space), "random", 1).path)
    with pytest.raises(UserError, match=message):
        policy.act(value)


def test_encoding_agrees_with_gymnasiums_flatten():
    choices = MultiDiscrete([[2, 3], [4, 1]], start=[[1, -2], [0, 5]])
    space = Dict(a=Tuple([choices, MultiBinary((2, 2))]), b=Discrete(3, start=-1), c=CAMERA, seed=0)
    for sample in [space.sample() for _ in range(20)]:
        assert np.array_equal(ObservationCodec(space).encode(sample), flatten(space, sample))


@pytest.mark.parametrize(
    ("space", "actions", "message"),
    [
        (Box(-1, 1, (3,)), [[0.5]], r"shape \(1, 1\).*\(1, 3\)"),
        (Box(-1, 1, (3,)), 0.5, r"shape \(\)"),
        (Box(-1, 1, (1,)), [[np.nan]], "NaN"),
        (Discrete(4), [-1], r"-1.*Discrete\(4\)"),
        (Discrete(4), [1.5], "1.5"),
        (MultiDiscrete([2, 2]), [4], "0 to 3"),
    ],
)
def test_an_actors_misfit_action_is_refused(train, space, actions, message):
    agent, _ = spy(type("Wrong", (Still,), {"act": lambda *_, **__: actions}))
    for keys in ({"agent__warmup": 0}, {"eval__every": 1}):
        with pytest.raises(RunError, match=message):
            train(AnySpaces(None, space), agent, 1, **keys)


def test_an_actor_may_reuse_its_buffer(train):
    class Thrifty(Still):
        buffer = np.zeros((1, 1), np.float32)

        def act(self, observations, rng, deterministic):
            self.buffer += 0.0625
            return self.buffer

    agent, batches = spy(Thrifty)
    train(Match, agent, 10, env__late=True, lag=0, agent__warmup=0)
    assert len(set(batches[0].actions.ravel())) == 10


def meet(train, first, second):
    """A policy for the first spaces meets the second, in each place where it can."""
    path = train(AnySpaces(*first), "cmaes", 1).path
    yield lambda: workbench.evaluate(path, 1, env=AnySpaces(*second))
    yield lambda: train(AnySpaces(*second), "cmaes", 1, init_from=path)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([Box(-1, 1, (2, 3))], [Box(-1, 1, (3, 2))]),
        ([MultiDiscrete([2, 3])], [Discrete(5)]),
        ([None, MultiDiscrete([2, 3])], [None, MultiDiscrete([3, 2])]),
    ],
    ids=str,
)
def test_spaces_of_one_size_and_another_layout_are_refused(train, first, second):
    for use in meet(train, first, second):
        with pytest.raises(UserError, match=re.escape(f"has {second[-1]}")):
            use()


@pytest.mark.parametrize(
    ("first", "second", "warnings"),
    [
        ([None, Box(-1, 1, (1,))], [None, Box(0, 10, (1,))], 2),
        ([None, Discrete(3)], [None, Discrete(3, start=-1)], 2),
        ([BOARD], [Box(0, 255, (4, 4), np.uint8)], 2),
        ([Discrete(4)], [Box(0, 1, (4,))], 2),
        ([Box(-1, 1, (2,))], [Box(-5, 5, (1, 2), np.float64)], 0),
    ],
    ids=str,
)
def test_spaces_with_other_ranges_get_a_warning(train, caplog, first, second, warnings):
    for use in meet(train, first, second):
        use()
    assert caplog.text.count("may not carry over") == warnings
