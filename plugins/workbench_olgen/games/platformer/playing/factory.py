"""The `platformer` environment: its options, its levels as tasks, and `Platformer-v0`."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from gymnasium.vector import AutoresetMode
from pydantic import Field, field_validator

import workbench
from workbench import Count, EnvContext, FilePath, Purpose, State, UserError, validated
from workbench_olgen.game.repertoire import Repertoire
from workbench_olgen.games.platformer.engine.grid import SEGMENT, Grid
from workbench_olgen.games.platformer.players.batch.games import Observation
from workbench_olgen.games.platformer.playing.env import (
    PlatformerEnv,
    PlatformerVector,
    Rewards,
    Rules,
)
from workbench_olgen.games.platformer.playing.supplies import (
    ENDLESS,
    Designed,
    Listed,
    Shuffled,
    Supply,
)
from workbench_olgen.games.platformer.repertoire.building import BUNDLED
from workbench_olgen.training.carried import is_run, read_run

_NO_FILES = Listed([], np.zeros(0, bool))


class PlatformerOptions(workbench.Options):
    """The options of `platformer`."""

    levels: list[FilePath] = Field(
        [],
        description="Level files and folders, or one designer's run; unset, random sequences of "
        "the bundled repertoire's segments.",
    )
    segments: Count = Field(
        8, ge=2, le=500, description="Length of a generated level, in segments."
    )
    courses: float = Field(
        0,
        ge=0,
        le=1,
        description="With no env.levels: the share of levels that are obstacle courses.",
    )
    pool: Count | None = Field(
        None, ge=1, le=ENDLESS, description="Number of generated training levels; unset, no end."
    )
    controls: dict[str, float | list[float]] = Field(
        {}, description="For a designer: a value or a ramp for each control, such as difficulty."
    )
    without: list[Annotated[str, workbench.Harmless]] = Field(
        [], description="For a designer: content to leave out."
    )
    held_out: float = Field(
        0.2, ge=0, lt=1, description="Share of the level files' levels that only evaluation plays."
    )
    observation: Observation = Field(
        "compact", description="What the player sees: compact, grid or predictive."
    )
    frames: Count = Field(3, ge=1, le=10, description="Frame skip: frames that an action is held.")
    retries: Count = Field(
        0,
        le=100,
        description="In a batch of training games: how often a level goes on from shortly before "
        "a failure.",
    )
    rewards: Rewards = Rewards()

    def rules(self, purpose: Purpose) -> Rules:
        retries = self.retries if purpose == "train" else 0
        return Rules(self.observation, self.frames, retries, self.rewards)

    @field_validator("levels", "without", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else [] if value is None else [value]


class Platformer(workbench.Environment):
    """Play the game. A step holds one of six sets of buttons for a few frames.

    The reward is progress to the right, with 1 for a win and -1 for a death. A task is a level.
    """

    Options = PlatformerOptions

    def __init__(self, options: PlatformerOptions, context: EnvContext) -> None:
        super().__init__(options, context)
        saved, sources = context.assets or {}, options.model_dump(mode="json", include={"levels"})
        self._assets = saved if saved.get("sources") == sources else _read(options, saved)
        self._assets = self._assets | {"sources": sources}
        self._segments = self._assets["segments"]
        self._supply: Supply
        if "designer" in self._assets:
            order = options.model_dump(include={"controls", "without"})
            order["steps"] = options.segments - 1
            self._supply = Designed(self._assets["designer"], order, options.pool, context.trust)
            if context.needs_rewards:
                self._supply.level(0)  # which checks the order
        elif options.controls or options.without:
            raise UserError("env.controls and env.without need a designer's run as env.levels.")
        elif "files" in self._assets:
            self._supply = Listed.from_state(self._assets["files"])
        else:
            self._supply = Shuffled(self._segments, options.segments, options.courses, options.pool)

    def make(self, purpose: Purpose, render_mode: str | None = None) -> PlatformerEnv:
        rules = self.options.rules(purpose)
        return PlatformerEnv(partial(self.level_of, purpose), rules, render_mode)

    def make_vector(self, count: int) -> PlatformerVector:
        level_of, rules = partial(self.level_of, "train"), self.options.rules("train")
        return PlatformerVector(count, level_of, rules, AutoresetMode.DISABLED)

    def sample_task(self, rng: np.random.Generator) -> State:
        return {"level": self._supply.draw("train", rng), "edits": {}}

    def mutate_task(self, task: State, rng: np.random.Generator) -> State:
        """One segment between the first and the last becomes one from the bundled repertoire."""
        if (segments := self._supply.level(task["level"]).shape[1] // SEGMENT) < 3:
            return task
        edit = {str(rng.integers(1, segments - 1)): int(rng.integers(len(self._segments)))}
        return task | {"edits": task["edits"] | edit}

    def level_of(self, purpose: Purpose, task: State | None, rng: np.random.Generator) -> Grid:
        if task is None:
            return self._supply.level(self._supply.draw(purpose, rng))
        grid = self._supply.level(task["level"]).copy()
        for place, segment in task.get("edits", {}).items():
            grid[:, SEGMENT * int(place) :][:, :SEGMENT] = self._segments[segment]
        return grid

    def assets(self) -> State:
        return self._assets


def _read(options: PlatformerOptions, trained: State) -> State:
    """The data behind these options. `trained` is that of a run that is now evaluated on them."""
    repertoire = Repertoire.from_state(workbench.read_state(BUNDLED, "repertoire"))
    assets = {"segments": repertoire.tiles[: repertoire.size]}
    if not options.levels:
        return assets
    if not any(map(is_run, options.levels)):
        before = Listed.from_state(trained["files"]) if "files" in trained else _NO_FILES
        listed = Listed.read(options.levels, options.held_out, before if trained else None)
        return assets | {"files": listed.state()}
    if len(options.levels) > 1:
        raise UserError("env.levels takes level files and folders, or else one designer's run.")
    if (env := workbench.inspect(options.levels[0]).env) != "olgen":
        raise UserError(f"{options.levels[0]} is a run of {env}, and designs no levels.")
    if "game" in (designer := read_run(options.levels[0])).get("assets", {}):
        raise UserError(f"{options.levels[0]} designs for another game than the platformer.")
    return assets | {"designer": designer}


def make_single(
    render_mode: str | None = None, purpose: Purpose = "train", **options: Any
) -> PlatformerEnv:
    return _factory(purpose, options).make(purpose, render_mode)


def make_vector(
    num_envs: int = 1,
    render_mode: str | None = None,
    purpose: Purpose = "train",
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> PlatformerVector:
    factory = _factory(purpose, options)
    level_of, rules = partial(factory.level_of, purpose), factory.options.rules(purpose)
    return PlatformerVector(num_envs, level_of, rules, autoreset_mode, render_mode)


def _factory(purpose: str, options: State) -> Platformer:
    if purpose not in ("train", "eval"):
        raise UserError(f"purpose is 'train' or 'eval', not {purpose!r}.")
    return Platformer(validated(PlatformerOptions, options), EnvContext())
