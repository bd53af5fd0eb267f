"""The goal reward of Du et al. (2023), for any environment that can caption itself."""

import functools
from typing import Any

import gymnasium
import numpy as np

from workbench import Env, UserError, validated
from workbench_ellm.cache import Cache
from workbench_ellm.embedder import Embedder
from workbench_ellm.goals import Scene, make_generator
from workbench_ellm.options import GoalOptions

_EMBEDDINGS_IN_MEMORY = 4096


class GoalReward(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Replaces the reward with an action's cosine similarity to the previous state's goals.

    `env` has discrete actions, `action_names` and `caption()`. It may also have
    `sensible_actions()` for the oracle, `examples` for a language model (captions, each with its
    goals), `facts()` with `fact_examples` likewise, and `info["succeeded"]`. The options are ellm's
    own, from `goals` to `cache`.
    """

    def __init__(self, env: Env, **options: Any) -> None:
        super().__init__(env)
        self._options = validated(GoalOptions, options)
        can_caption = all(map(env.has_wrapper_attr, ("caption", "action_names")))
        if not (can_caption and isinstance(env.action_space, gymnasium.spaces.Discrete)):
            raise UserError("GoalReward needs discrete actions, action_names and caption().")
        self._names = dict(
            enumerate(env.get_wrapper_attr("action_names"), int(env.action_space.start))
        )
        self._cache = Cache(self._options.cache)
        self._embed = functools.lru_cache(_EMBEDDINGS_IN_MEMORY)(
            Embedder(self._options.embedder, self._cache)
        )
        self._generate = make_generator(self._options, env, self._cache)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options)
        if seed is not None or not hasattr(self, "_rng"):
            self._rng = np.random.default_rng(seed).spawn(1)[0]
        self._achieved: set[str] = set()
        return result

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        own = self.env.get_wrapper_attr
        sensible = own("sensible_actions")() if self._options.goals == "oracle" else ()
        by_fact = (self._options.goals, self._options.ask_about) == ("language_model", "facts")
        scene = Scene(list(own("facts")()) if by_fact else [own("caption")()], sensible)
        observation, _, terminated, truncated, info = self.env.step(action)
        name, reward = self._names[int(action)], 0.0
        counts = info.get("succeeded", True) or not self._options.require_success
        # Goals are made only when one could be rewarded, which spares a language model most scenes.
        if counts and name not in self._achieved:
            reward = self._goal_reward(name, scene)
        terms = info.get("reward_terms", {}) | {"goals": reward}
        return observation, reward, terminated, truncated, info | {"reward_terms": terms}

    def _goal_reward(self, name: str, scene: Scene) -> float:
        goals = [goal for goal in self._generate(scene, self._rng) if goal not in self._achieved]
        similarities = ((float(self._embed(goal) @ self._embed(name)), goal) for goal in goals)
        similarity, goal = max(similarities, default=(0.0, ""))
        if similarity <= self._options.threshold:
            return 0.0
        if self._options.novelty_bias:
            self._achieved |= {goal, name}
        return min(similarity, 1.0)

    def close(self) -> None:
        self._cache.close()
        super().close()
