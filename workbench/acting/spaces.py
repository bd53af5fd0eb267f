"""Translating between an environment's spaces and the two simple forms that agents see."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces as gym

from workbench.core.errors import UserError
from workbench.core.state import Array, State, in_order, numbered

Space: TypeAlias = gym.Space[Any]

# Several discrete choices become one choice among all their combinations.
MAX_COMBINATIONS = 1 << 16
# A bound beyond this stands for no bound.
_LARGEST_BOUND = 1e30
_BASIC = (gym.Box, gym.Discrete, gym.MultiDiscrete, gym.MultiBinary)


class Spaces:
    def __init__(self, observation: Space, action: Space, action_limit: float | None) -> None:
        self.observation, self.action, self._action_limit = observation, action, action_limit
        for space in (*_parts(observation), *_parts(action)):
            if not isinstance(space, _BASIC):
                raise UserError(
                    f"No agent handles the space {space}. Turn it into Box or Discrete spaces "
                    "with a wrapper (--set wrappers=[module:Class])."
                )
        self._lay_out_observations()
        self._lay_out_actions()

    def _lay_out_observations(self) -> None:
        space = self.observation
        self._is_box = isinstance(space, gym.Box)
        self.is_image = self._is_box and space.dtype == np.uint8 and len(space.shape or ()) >= 2
        shape = space.shape if self.is_image else None
        self.observation_shape: tuple[int, ...] = shape or (gym.flatdim(space),)
        fits_bytes = all(not isinstance(p, gym.Box) or p.dtype == np.uint8 for p in _parts(space))
        self.observation_dtype = np.dtype(np.uint8 if fits_bytes else np.float32)

    def _lay_out_actions(self) -> None:
        parts = list(_parts(self.action))
        boxes = [part for part in parts if isinstance(part, gym.Box)]
        self.discrete = not boxes
        if self.discrete:
            ranges = [each for part in parts for each in _choices(part)]
            self.firsts, self.counts = np.array(ranges).T
            self.action_size = math.prod(self.counts.tolist())
            if self.action_size > MAX_COMBINATIONS:
                raise UserError(
                    f"The action space {self.action} has more than {MAX_COMBINATIONS:,} "
                    "combinations, which no agent handles. Reduce it with a wrapper."
                )
            return
        if len(boxes) < len(parts):
            raise UserError(
                f"No agent handles {self.action}, which mixes discrete and continuous actions. "
                "Turn it into one kind with a wrapper."
            )
        limit = self._action_limit or np.inf
        low = np.concatenate([box.low.ravel() for box in boxes]).astype(np.float64)
        high = np.concatenate([box.high.ravel() for box in boxes]).astype(np.float64)
        self.low, self.high = np.clip(-limit, low, high), np.clip(limit, low, high)
        if max(np.abs(self.low).max(), np.abs(self.high).max()) > _LARGEST_BOUND:
            raise UserError(
                "The action space is unbounded, and every agent needs bounds. "
                "Give some, as in --set action_limit=10."
            )
        self._middle, self._reach = (self.high + self.low) / 2, (self.high - self.low) / 2
        self.action_size = len(low)

    def encode(self, observation: Any) -> Array:
        """A copy of an observation, in the form that is stored."""
        flat = observation if self._is_box else gym.flatten(self.observation, observation)
        return np.array(flat, self.observation_dtype).reshape(self.observation_shape)

    def decode(self, action: Array) -> Any:
        """The environment's action for an agent's."""
        if not self.discrete:
            return _rebuild(self.action, self.scale(action))[0]
        if isinstance(self.action, gym.Discrete):
            return int(action) + int(self.action.start)
        return _rebuild(self.action, self.firsts + np.unravel_index(int(action), self.counts))[0]

    def scale(self, actions: Array) -> Array:
        """From [-1, 1] to the environment's bounds."""
        scaled = self._middle + self._reach * actions
        clipped: Array = np.minimum(np.maximum(scaled, self.low), self.high)
        return clipped

    def random_actions(self, count: int, rng: np.random.Generator) -> Array:
        if self.discrete:
            return rng.integers(self.action_size, size=count)
        return rng.uniform(-1, 1, (count, self.action_size)).astype(np.float32)

    def describe(self) -> str:
        kind = "discrete" if self.discrete else "continuous"
        return (
            f"observations of shape {self.observation_shape} and {self.action_size} {kind} actions"
        )

    def state(self) -> State:
        return {
            "observation": _space_state(self.observation),
            "action": _space_state(self.action),
            "action_limit": self._action_limit,
        }

    @classmethod
    def from_state(cls, state: State) -> "Spaces":
        return cls(_space(state["observation"]), _space(state["action"]), state["action_limit"])


def _parts(space: Space) -> Iterator[Space]:
    if isinstance(space, gym.Dict | gym.Tuple):
        for child in space.values() if isinstance(space, gym.Dict) else space:
            yield from _parts(child)
    else:
        yield space


def _choices(space: Space) -> list[tuple[int, int]]:
    """The first value and the number of values of each choice in a discrete space."""
    if isinstance(space, gym.Discrete):
        return [(int(space.start), int(space.n))]
    if isinstance(space, gym.MultiDiscrete):
        return list(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    return [(0, 2)] * gym.flatdim(space)


def _rebuild(space: Space, values: Array) -> tuple[Any, Array]:
    """An element of the space from the first of these values, and the values left over."""
    if (shape := space.shape) is not None:
        size = math.prod(shape)
        own = values[:size].reshape(shape)
        if isinstance(space, gym.Discrete):
            return int(own), values[size:]
        is_float = np.dtype(space.dtype).kind == "f"
        return np.asarray(own if is_float else np.rint(own), space.dtype), values[size:]
    assert isinstance(space, gym.Dict | gym.Tuple)
    elements = []
    for child in space.values() if isinstance(space, gym.Dict) else space:
        element, values = _rebuild(child, values)
        elements.append(element)
    if isinstance(space, gym.Dict):
        return dict(zip(space, elements, strict=True)), values
    return tuple(elements), values


def _space_state(space: Space) -> State:
    if isinstance(space, gym.Box):
        return {"type": "Box", "low": space.low, "high": space.high}
    if isinstance(space, gym.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, gym.MultiDiscrete):
        return {"type": "MultiDiscrete", "nvec": space.nvec, "start": space.start}
    if isinstance(space, gym.MultiBinary):
        return {"type": "MultiBinary", "n": np.array(space.n).tolist()}
    if isinstance(space, gym.Dict):
        parts = numbered([_space_state(child) for child in space.values()])
        return {"type": "Dict", "keys": list(space), "parts": parts}
    assert isinstance(space, gym.Tuple)
    return {"type": "Tuple", "parts": numbered([_space_state(child) for child in space])}


def _space(state: State) -> Space:
    match state["type"]:
        case "Box":
            return gym.Box(state["low"], state["high"], state["low"].shape, state["low"].dtype)
        case "Discrete":
            return gym.Discrete(state["n"], start=state["start"])
        case "MultiDiscrete":
            return gym.MultiDiscrete(state["nvec"], state["nvec"].dtype, start=state["start"])
        case "MultiBinary":
            return gym.MultiBinary(state["n"])
    parts = [_space(part) for part in in_order(state["parts"])]
    if state["type"] == "Dict":
        return gym.Dict(list(zip(state["keys"], parts, strict=True)))
    return gym.Tuple(parts)
