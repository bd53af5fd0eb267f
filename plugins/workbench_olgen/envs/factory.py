"""The `olgen` environment: its options, decoder and scorer."""

from typing import TYPE_CHECKING

import numpy as np

import workbench
from workbench import Env, EnvContext, Purpose, Score, State
from workbench_olgen.decoders.decoder import Decoder, load_decoder, read_starts
from workbench_olgen.envs.design_env import DesignEnv
from workbench_olgen.envs.options import OlGenOptions
from workbench_olgen.platformer.players.runner.playthrough import compile_runner
from workbench_olgen.scoring.played import PlayedLevel
from workbench_olgen.scoring.rewards import Reward

if TYPE_CHECKING:
    import torch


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
        return DesignEnv(self.options, self.decoder, render_mode)

    def score(self, job: State) -> Score:
        return self.reward.score(PlayedLevel(self.decoder.decode(job["latents"])), job["novelty"])

    def sample_task(self, rng: np.random.Generator) -> dict[str, float]:
        low, high = self.options.task_novelty
        return {"novelty": float(rng.uniform(low, high))}

    def assets(self) -> State:
        return {"sources": self._sources, "decoder": self.decoder.state()}

    @classmethod
    def export_outputs(cls, assets: State) -> dict[str, "torch.nn.Module"]:
        from workbench_olgen.decoders.module import DecoderModule

        return {"segment": DecoderModule(Decoder.from_state(assets["decoder"]))}
