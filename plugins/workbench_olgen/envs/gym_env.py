"""`OlGen-v0`: the designer's process as an ordinary environment, which pays at every step."""

from typing import Any

from workbench import Array, EnvContext, UserError, validated
from workbench_olgen.envs.design_env import DesignEnv
from workbench_olgen.envs.factory import OlGen
from workbench_olgen.envs.options import OlGenOptions
from workbench_olgen.platformer.engine.grid import SEGMENT
from workbench_olgen.platformer.engine.state import TILE
from workbench_olgen.platformer.players.runner.playthrough import GrowingLevel
from workbench_olgen.scoring.patterns import Patterns
from workbench_olgen.scoring.played import PlayedLevel


class OlGenEnv(DesignEnv):
    """Takes olgen's options. A step pays the change in the score of the level so far."""

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self._factory = OlGen(validated(OlGenOptions, options), EnvContext())
        super().__init__(self._factory.options, self._factory.decoder, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        result = super().reset(seed=seed, options=options)
        if self._steps is None:
            raise UserError("OlGen-v0 scores the whole level, so its steps cannot be None.")
        self._growing = GrowingLevel()
        self._patterns = Patterns(self._growing.grid)
        self._paid: dict[str, list[float]] = {name: [] for name in self._factory.reward.terms}
        self._level = self._grow()
        return result

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, _ = super().step(action)
        # The runner looks ahead, so a new segment can change its path through the last few.
        level = self._grow()
        first, self._level = max(1, _first_changed_segment(self._level, level)), level
        terms = {}
        for name, values in self._factory.reward.score(level, self._novelty, first).terms.items():
            paid, owed = self._paid[name], values.tolist()
            terms[name] = sum(owed) - sum(paid[first - 1 :])
            paid[first - 1 :] = owed
        return (
            observation,
            float(sum(terms.values())),
            terminated,
            truncated,
            {"reward_terms": terms},
        )

    def _grow(self) -> PlayedLevel:
        playthrough = self._growing.extend(self._factory.decoder.decode(self._latents[-1]))
        self._patterns.grid = self._growing.grid
        return PlayedLevel(self._growing.grid, playthrough, self._patterns)


def _first_changed_segment(old: PlayedLevel, new: PlayedLevel) -> int:
    frames = min(len(old.path), len(new.path))
    # Flat, with x and y for each frame, because numpy is slow along an axis of two.
    same = (old.path[:frames] == new.path[:frames]).ravel()
    same_frames = frames if same.all() else int(same.argmin()) // 2
    reached = int(new.path[:same_frames, 0].max(initial=0)) // (TILE * SEGMENT)
    return min(reached, old.segments - 1, *(old.unplayable ^ new.unplayable))
