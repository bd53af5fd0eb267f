"""The `olgen` environment: its options, decoder and scorer."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

import workbench
from workbench import Count, Env, EnvContext, Exhibit, FilePath, Purpose, RunView, Score, State
from workbench_olgen.decoders.decoder import Decoder, load_decoder, read_starts
from workbench_olgen.envs.design_env import DesignEnv
from workbench_olgen.platformer.players.runner.playthrough import compile_runner
from workbench_olgen.scoring.played import PlayedLevel
from workbench_olgen.scoring.rewards import Reward
from workbench_olgen.scoring.terms import TASKS, USUAL_NOVELTY

if TYPE_CHECKING:
    import torch

MAX_STEPS = 5000


class OlGenOptions(workbench.Options):
    task: Literal["multifacet", "puzzle"] = Field("multifacet", description="Which reward.")
    weights: dict[str, float] = Field({}, description="Weights of terms, over those of the task.")
    decoder: FilePath | None = Field(
        None,
        description="From train-decoder, or the published decoder.pth; unset, the bundled one.",
    )
    starts: FilePath | None = Field(
        None, description="A .npy of first latent vectors; unset, playable ones found by sampling."
    )
    steps: Count = Field(50, ge=1, le=MAX_STEPS, description="Segments designed in an episode.")
    history: Count | None = Field(
        None, ge=1, le=100, description="Latent vectors observed; unset, 5, or 11 for puzzle."
    )
    padding: Literal["zeros", "start"] = Field(
        "zeros", description="What fills the history at first: zeros, or rotations of the start."
    )
    novelty: float = Field(USUAL_NOVELTY, gt=0, le=1, description="The target of level_novelty.")
    task_novelty: tuple[float, float] = Field(
        (0.05, 0.3), description="The range of that target over a meta agent's tasks."
    )


class OlGen(workbench.Environment):
    """An action is a latent vector, which a decoder turns into the level's next 16 columns.

    When an episode ends, the runner plays the level and each segment gets its reward.
    """

    Options = OlGenOptions
    late_rewards = True

    def __init__(self, options: OlGenOptions, context: EnvContext) -> None:
        super().__init__(options, context)
        if not 0 < options.task_novelty[0] <= options.task_novelty[1]:
            raise workbench.UserError("env.task_novelty must be [low, high], both above 0.")
        self.history = options.history or TASKS[options.task].history
        self.reward = Reward.of(options.task, options.weights, context.extensions("olgen.terms"))
        self._sources = options.model_dump(mode="json", include={"decoder", "starts"})
        saved = context.assets or {}
        same = {
            key for key, source in saved.get("sources", {}).items() if source == self._sources[key]
        }
        if "decoder" in same:
            self.decoder = Decoder.from_state(saved["decoder"])
        else:
            self.decoder = load_decoder(options.decoder)
        if options.starts and same != {"decoder", "starts"}:
            self.decoder.starts = read_starts(options.starts)
        # Here, once, and not in every worker at the same time.
        compile_runner()
        self.starts = self.decoder.playable_starts()

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        return DesignEnv(self, render_mode)

    def score(self, job: State) -> Score:
        return self.reward.score(PlayedLevel(self.decoder.decode(job["latents"])), job["novelty"])

    def sample_task(self, rng: np.random.Generator) -> dict[str, float]:
        low, high = self.options.task_novelty
        return {"novelty": float(rng.uniform(low, high))}

    def assets(self) -> State:
        return {"sources": self._sources, "decoder": self.decoder.state()}

    def exhibit(self, run: RunView) -> Exhibit:
        from workbench_olgen.design.benchmark import exhibit

        return exhibit(run)

    @classmethod
    def export_outputs(cls, assets: State) -> dict[str, "torch.nn.Module"]:
        from workbench_olgen.decoders.module import DecoderModule

        return {"segment": DecoderModule(Decoder.from_state(assets["decoder"]))}
