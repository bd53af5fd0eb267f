"""The `olgen` environment: its game, its source of segments and its scorer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

import workbench
from workbench import ActionSet, Array, Env, EnvContext, Measure, Purpose, Score, State, validated
from workbench_olgen.game.played import Played
from workbench_olgen.game.repertoire import Repertoire
from workbench_olgen.game.tiles import Grid
from workbench_olgen.loading import load_game
from workbench_olgen.scoring.rewards import Reward
from workbench_olgen.scoring.terms import Term
from workbench_olgen.training.assets import Materials, stored_scale, stored_source
from workbench_olgen.training.critic.distance_critic import DistanceCritic, compile_critic_ahead
from workbench_olgen.training.design_env import DesignEnv
from workbench_olgen.training.options import OlGenOptions
from workbench_olgen.training.segment_measures import segment_measures, usual_axes

if TYPE_CHECKING:
    import torch


class OlGen(workbench.Environment):
    """An action is a latent vector, which stands for the level's next segment.

    When an episode ends, the game's simulated player plays the level and each segment gets its
    reward.
    """

    Options = OlGenOptions
    late_rewards = True

    def __init__(self, options: OlGenOptions, context: EnvContext) -> None:
        super().__init__(options, context)
        if not 0 < options.task_novelty[0] <= options.task_novelty[1]:
            raise workbench.UserError("env.task_novelty must be [low, high], both above 0.")
        if options.repertoire:
            compile_critic_ahead()
        self._materials = materials = Materials(options, context)
        self.game, self._trust = materials.game, context.trust
        added = {
            "cleanliness": lambda: self._cleanliness,
            "player_failure": lambda: self._player_failure(context.needs_rewards),
            **context.extensions("olgen.terms"),
        }
        # A stored run can design levels without a script's reward term.
        self.reward = Reward.of(options.task, options.weights, added, not context.needs_rewards)
        if options.player and context.needs_rewards and "player_failure" not in self.reward.weights:
            raise workbench.UserError(
                "env.player needs a weight: env.weights.player_failure=-1 asks for levels "
                "that the player survives, and 1 for those that it fails in."
            )
        self.source, self.repertoire = materials.source_and_repertoire()
        self.starts = self.source.playable_starts()

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        return DesignEnv(self.options, self.game, self.source, render_mode)

    def score(self, job: State) -> Score:
        level = self.decode(job["latents"])
        score = self.reward.score(self.game.play(level), job["novelty"])
        return replace(score, measures=segment_measures(self.game, level))

    @classmethod
    def measures_under(cls, options: OlGenOptions) -> Sequence[Measure]:
        # Settings are checked before they are trusted, so no other game may be loaded here.
        return [] if options.has_own_game else usual_axes(load_game())

    def _cleanliness(self, level: Played, segment: int) -> float:
        return self.source.cleanliness(level.tiles(segment))

    def _player_failure(self, check: bool) -> Term:
        if self._materials.player is None:
            raise workbench.UserError("The reward term player_failure needs env.player=RUN.")
        run, name = self._materials.player, str(self.options.player)
        return self.game.player_failure(run, name, self._trust, check)

    def decode(self, latents: Array) -> Grid:
        """The level of these float32 latent vectors. A repertoire's are looked up."""
        if self.repertoire and None not in (found := self.repertoire.find(latents)):
            return self.game.geometry.join(self.repertoire.tiles[np.array(found)])
        return self.game.geometry.join(self.source.segments(latents))

    def sample_task(self, rng: np.random.Generator) -> dict[str, float]:
        low, high = self.options.task_novelty
        return {"novelty": float(rng.uniform(low, high))}

    def assets(self) -> State:
        assets = self._materials.state() | self.source.state()
        if self.repertoire:
            task = {"name": self.options.task, "history": self.options.observed_segments}
            assets |= {"repertoire": self.repertoire.state(), "task": task}
        return assets

    @classmethod
    def action_set(cls, assets: State) -> ActionSet | None:
        if "task" not in assets:
            return None
        repertoire = Repertoire.from_state(assets["repertoire"])
        offered = None if repertoire.follows is None else float(repertoire.follows.sum(1).mean())
        actions = repertoire.latents[: repertoire.size]
        return ActionSet(actions, lambda _: new_critic(assets), offered)

    @classmethod
    def export_outputs(cls, assets: State) -> dict[str, "torch.nn.Module"]:
        return {"segment": stored_source(assets).to_torch()}


def new_critic(assets: State) -> DistanceCritic:
    """An untrained critic for the repertoire in a run's assets."""
    repertoire, task = Repertoire.from_state(assets["repertoire"]), assets["task"]
    history = validated(OlGenOptions, {"history": task["history"]}).observed_segments
    return DistanceCritic(
        repertoire, stored_source(assets), task["name"], history, stored_scale(assets)
    )
