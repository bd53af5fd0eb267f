"""Crafter as a Gymnasium environment that can caption itself."""

import functools
from typing import Any, ClassVar

import gymnasium
import numpy as np

from workbench import Array
from workbench_ellm.actions import EASIER, HARDER
from workbench_ellm.cache import Cache
from workbench_ellm.embedder import Embedder
from workbench_ellm.game import Game
from workbench_ellm.options import EllmOptions
from workbench_ellm.perception import Perception

_CAPTIONS_IN_MEMORY = 50_000
_PICTURE_SIDE = 288


class CrafterEnv(gymnasium.Env[Array, Any]):
    """The reward is the game's own, or with `count_achievements` 1 for each new achievement."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012
    examples: ClassVar = {
        "You see water, grass, tree, cow. You face grass. You feel thirsty.": [
            *("drink water", "chop tree", "eat cow", "chop grass")
        ],
        "You see grass, stone, table, zombie. You face table. You have sapling, wood. "
        "You feel sleepy.": ["attack zombie", "make wood pickaxe", "place plant", "sleep"],
    }
    fact_examples: ClassVar = {
        "You see skeleton.": ["attack skeleton"],
        "You have iron.": ["make iron pickaxe", "make iron sword", "place furnace"],
    }

    def __init__(
        self, options: EllmOptions, count_achievements: bool, render_mode: str | None
    ) -> None:
        self._count_achievements, self.render_mode = count_achievements, render_mode
        self._actions = HARDER if options.actions == "harder" else EASIER
        self.action_names = list(self._actions)
        self._game = Game(options.rules == "ellm", options.steps)
        self._cache = Cache(options.cache)
        self._embedder, self._caption_size = (
            Embedder(options.embedder, self._cache),
            options.caption_size,
        )
        self._embedded = functools.lru_cache(_CAPTIONS_IN_MEMORY)(self._embed)
        self.action_space = gymnasium.spaces.Discrete(len(self._actions))
        self.observation_space = gymnasium.spaces.Box(-1, 1, self.reset(seed=0)[0].shape)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._game.start(int(self.np_random.integers(2**31)))
        return self._observe(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        name, player = self.action_names[action], self._game.player
        effect, before, slept = self._actions[name], dict(player.achievements), player.sleeping
        reward, over = self._game.play(
            effect.command if effect.faced in (None, self._perception.faced) else "noop"
        )
        risen = [each for each, count in player.achievements.items() if count > before[each]]
        new = [each for each in risen if not before[each]]
        succeeded = effect.achievement in risen or (name == "sleep" and player.sleeping > slept)
        if self._count_achievements:
            reward, terms = float(len(new)), dict.fromkeys(new, 1.0)
        else:
            terms = {"achievements": float(len(new))}
        dead, info = player.health <= 0, {"succeeded": succeeded, "reward_terms": terms}
        return self._observe(), reward, dead, over and not dead, info

    def caption(self) -> str:
        return self._caption

    def facts(self) -> list[str]:
        return self._perception.facts()

    def sensible_actions(self) -> list[str]:
        return self._perception.sensible_actions()

    def render(self) -> Any:
        return self._game.picture(_PICTURE_SIDE) if self.render_mode else None

    def close(self) -> None:
        self._cache.close()

    def _observe(self) -> Array:
        self._perception = Perception(self._game)
        self._caption = self._perception.caption()
        return np.concatenate([self._perception.features(), self._embedded(self._caption)])

    def _embed(self, caption: str) -> Array:
        """The mean over its sentences, of which there are far fewer than captions to compute."""
        if not self._caption_size:
            return np.empty(0, np.float32)
        total = np.sum([self._embedder(part) for part in caption.rstrip(".").split(". ")], axis=0)
        # An embedding spreads its meaning over all its numbers, so the first ones serve.
        kept = total[: self._caption_size]
        return np.array(np.clip(kept / np.linalg.norm(kept), -1, 1), np.float32)
