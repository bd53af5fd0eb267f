"""The settings of the `olgen` environment."""

from typing import Literal

from pydantic import Field

import workbench
from workbench import Count, FilePath
from workbench_olgen.scoring.terms import USUAL_NOVELTY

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
