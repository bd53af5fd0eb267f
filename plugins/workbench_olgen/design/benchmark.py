"""The published protocol that measures a level generator."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from PIL.Image import Image

from workbench import Array
from workbench_olgen.decoders.decoder import Decoder, random_latents
from workbench_olgen.platformer.drawing.levels import draw_level, stack
from workbench_olgen.platformer.engine.grid import Grid
from workbench_olgen.platformer.players.threads import on_all_cores
from workbench_olgen.scoring.played import PlayedLevel
from workbench_olgen.scoring.rewards import Reward

PROTOCOL_STEPS = 25
_SURVEYED_LEVELS = 200


@dataclass(frozen=True)
class Benchmark:
    levels: int
    mean_return: float
    std_return: float
    diversity: float  # the mean number of cells in which two levels differ
    playable_share: float  # of the designed segments
    terms: dict[str, float]


def survey(decoder: Decoder) -> tuple[Benchmark, Image]:
    """What a decoder makes of random actions: the protocol's figures, and a sheet of samples."""
    latents = random_latents(np.random.default_rng(0), _SURVEYED_LEVELS, PROTOCOL_STEPS + 1)
    samples = [draw_level(decoder.decode(level[:7])) for level in latents[:5]]
    return measure("multifacet", map(decoder.decode, latents)), stack(samples)


def measure(task: str, levels: Iterable[Grid]) -> Benchmark:
    """Score levels of one width by the task's published reward, whatever a run was trained on."""
    reward = Reward.of(task, {}, {})
    returns, playable = [], []
    terms: dict[str, list[float]] = {name: [] for name in reward.terms}
    counts: dict[int, Array] = {}  # for each character, how many levels have it in each cell
    for level in on_all_cores(PlayedLevel, levels):
        score = reward.score(level)
        returns.append(float(score.rewards.sum()))
        playable.append(1 - len(level.unplayable - {0}) / len(score.rewards))
        for name, values in score.terms.items():
            terms[name].append(float(values.sum()))
        for code in np.unique(level.grid).tolist():
            counts[code] = counts.get(code, 0) + (level.grid == code).astype(np.int64)
    total = len(returns)
    differing = sum(int((count * (total - count)).sum()) for count in counts.values())
    return Benchmark(
        levels=total,
        mean_return=fmean(returns),
        std_return=float(np.std(returns)),
        diversity=differing / max(1, total * (total - 1)),
        playable_share=fmean(playable),
        terms={name: fmean(values) for name, values in terms.items()},
    )
