"""Making levels with a run's policy, and the published protocol that measures them."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import TypeVar

import numpy as np
from PIL.Image import Image

from workbench import Array, Exhibit, RunView, UserError
from workbench_olgen.decoders.decoder import Decoder, random_latents
from workbench_olgen.envs.design_env import DesignEnv
from workbench_olgen.envs.factory import OlGen
from workbench_olgen.scoring.patterns import SEGMENT
from workbench_olgen.platformer.drawing.levels import draw_level, stack
from workbench_olgen.formats.text import Grid
from workbench_olgen.scoring.played import PlayedLevel
from workbench_olgen.scoring.rewards import Reward

Level = TypeVar("Level")
Result = TypeVar("Result")

PROTOCOL_STEPS = 25
_LEVELS_AT_ONCE = 64
_SURVEYED_LEVELS = 200
_EXHIBITED_LEVELS = 30


@dataclass(frozen=True)
class Benchmark:
    levels: int
    mean_return: float
    std_return: float
    diversity: float  # the mean number of cells in which two levels differ
    playable_share: float  # of the designed segments
    terms: dict[str, float]


def factory_of(run: RunView) -> OlGen:
    if isinstance(run.environment, OlGen):
        return run.environment
    raise UserError(f"This needs a run of olgen, and this one is of {run.config['env']['name']}.")


def design_levels(
    run: RunView, count: int, steps: int, seed: int, starts: Array | None = None
) -> Iterator[Grid]:
    """Levels sampled from the policy, from each of `starts` in turn, or else from random ones."""
    factory_of(run)
    run.policy.seed(seed)
    with closing(run.make_env()) as env:
        design = env.unwrapped
        assert isinstance(design, DesignEnv)
        for index in range(count):
            start = {} if starts is None else {"start": starts[index % len(starts)]}
            observation, _ = env.reset(
                seed=None if index else seed, options={"steps": steps} | start
            )
            for _ in range(steps):
                observation = env.step(run.policy.act(observation, deterministic=False))[0]
            yield design.level()


def exhibit(run: RunView) -> Exhibit:
    """The protocol on a few levels, and the beginnings of three of them."""
    factory = factory_of(run)
    grids = list(design_levels(run, _EXHIBITED_LEVELS, PROTOCOL_STEPS, 0, factory.starts))
    result = measure(factory.options.task, grids)
    picture = np.array(stack([draw_level(grid[:, : 8 * SEGMENT]) for grid in grids[:3]]))
    label = f"return over {PROTOCOL_STEPS} segments"
    return Exhibit("diversity", result.diversity, label, result.mean_return, picture)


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


def on_all_cores(play: Callable[[Level], Result], levels: Iterable[Level]) -> Iterator[Result]:
    """In order, in threads: the compiled runner does not hold the interpreter's lock."""
    remaining = iter(levels)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        while batch := list(islice(remaining, _LEVELS_AT_ONCE)):
            yield from pool.map(play, batch)
