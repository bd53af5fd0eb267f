"""A policy's endless level, as an iterator of segments that the runner has passed."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import workbench
from workbench import RunView, UserError
from workbench_olgen.design.checker import FLAT, Checker
from workbench_olgen.design.sampling import factory_of
from workbench_olgen.formats.text import level_text
from workbench_olgen.platformer.engine.grid import Grid

TRIES = 4
# Each further try strays this much more from the policy, which may have no chance of its own.
_STRAY = 0.15


@dataclass(frozen=True, eq=False)
class Segment:
    tiles: Grid  # 16 rows of 16 ASCII codes, the top row first
    rejected: int  # the designs that the runner failed before this one

    @property
    def text(self) -> str:
        return level_text(self.tiles)


def stream_segments(run: str | Path, *, seed: int = 0, trust: bool = False) -> Iterator[Segment]:
    """Segments without end from a run of olgen, each checked by the runner after those before it.

    One that fails is designed again. After four failures, the segment is flat ground.
    """
    view = workbench.load_run(run, trust=trust)
    if view.policy.action_space != factory_of(view).make("eval").action_space:
        raise UserError(f"The run in {run} has a wrapper that changes its actions.")
    return _segments(view, seed)


def _segments(view: RunView, seed: int) -> Iterator[Segment]:
    factory, checker, rng = factory_of(view), Checker(), np.random.default_rng(seed)
    view.policy.seed(seed)
    observation = None
    with closing(view.make_env()) as env:
        while True:
            for rejected in range(TRIES):
                if observation is None:
                    latent = rng.choice(factory.starts)
                else:
                    latent = view.policy.act(observation, deterministic=False)
                    latent = np.clip(latent + rng.normal(0, _STRAY * rejected, latent.shape), -1, 1)
                segment = Segment(factory.decoder.decode(latent), rejected)
                if checker.passes(segment.tiles):
                    break
            else:
                segment = Segment(FLAT.copy(), TRIES)
                checker.add_flat()
            if observation is None:
                observation = env.reset(seed=seed, options={"start": latent, "steps": None})[0]
            else:
                observation = env.step(latent.astype(np.float32))[0]
            yield segment
