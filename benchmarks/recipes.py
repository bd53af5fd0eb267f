"""The recipes in examples/olgen under the published protocol, and a plot over published results.

python benchmarks/recipes.py FOLDER [--only NAME...] [--seeds S...] [--out DIR] [--plot FILE.png]

FOLDER holds the NCERL benchmark's decoder.pth and initial-latents.npy. Finished work in --out is
kept, so the script can be stopped, started again, or run several times at once on other seeds.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import numpy as np

import workbench
from workbench_olgen.decoders.decoder import load_decoder, random_latents
from workbench_olgen.design.benchmark import PROTOCOL_STEPS, measure
from workbench_olgen.design.sampling import design_levels, factory_of
from workbench_olgen.platformer.engine.grid import Grid

RECIPES = Path(__file__).parents[1] / "examples" / "olgen"
TARGETS = {
    "multifacet-best": (47.0, 600),
    "multifacet-diverse": (45.0, 1100),
    "puzzle-best": (61.0, 1000),
    "puzzle-diverse": (56.0, 2000),
}
# Return and diversity on multifacet and on puzzle: the means of five runs of 1e6 steps, from the
# result files of Wang, Hu, Liu and Yao (PneuC/NCERL-Diverse-PCG).
PUBLISHED = {
    "SAC": [(46.93, 250), (56.21, 629)],
    "async SAC": [(46.83, 213), (57.22, 761)],
    "EGSAC": [(44.35, 452), (54.86, 810)],
    "SUNRISE": [(46.53, 389), (60.43, 985)],
    "DvD": [(45.68, 394), (58.78, 760)],
    "PMOE": [(37.40, 974), (46.39, 1714)],
    "NCERL 0": [(46.39, 402), (55.24, 1342)],
    "NCERL 0.1": [(46.16, 492), (51.42, 1570)],
    "NCERL 0.2": [(45.35, 620), (53.78, 1940)],
    "NCERL 0.3": [(37.87, 1024), (53.22, 1688)],
    "NCERL 0.5": [(35.77, 1142), (53.26, 1967)],
}
PAIRS = 100
Point = tuple[float, float]


def train_and_measure(name: str, seed: int, reference: Path, out: Path) -> Point:
    folder = out / f"{name}-{seed}"
    result = folder / "benchmark.json"
    if not result.exists():
        if folder.exists():
            workbench.resume(folder)
        else:
            published = {
                "decoder": reference / "decoder.pth",
                "starts": reference / "initial-latents.npy",
            }
            settings = {"env": published, "workers": 0, "eval.every": 0, "seed": seed}
            workbench.run(config=RECIPES / f"{name}.toml", out=folder, settings=settings)
        command = [sys.executable, "-m", "workbench", "olgen", "benchmark", str(folder), "--json"]
        result.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    measured = json.loads(result.read_text())
    return measured["mean_return"], measured["diversity"]


def diversity_in_any_order(levels: Iterable[Grid]) -> float:
    """Diversity with each segment held against the nearest one anywhere in the other level.

    One loop of segments, begun at different points, has a high diversity but none of this.
    """
    cut = [np.array(np.hsplit(level, PROTOCOL_STEPS + 1)) for level in levels]
    return fmean(
        (one[:, None] != other).sum((2, 3)).min(1).sum()
        for one, other in zip(cut[:PAIRS], cut[PAIRS:], strict=True)
    )


def policy_in_any_order(folder: Path) -> float:
    result = folder / "in-any-order.json"
    if not result.exists():
        run = workbench.load_run(folder)
        levels = design_levels(run, 2 * PAIRS, PROTOCOL_STEPS, 0, factory_of(run).starts)
        result.write_text(json.dumps(diversity_in_any_order(levels)))
    return float(result.read_text())


def random_row(reference: Path) -> str:
    decoder = load_decoder(reference / "decoder.pth")
    latents = random_latents(np.random.default_rng(0), 2 * PAIRS, PROTOCOL_STEPS + 1)
    levels = [decoder.decode(each) for each in latents]
    diversity = measure("multifacet", levels).diversity
    return f"| random actions | | {diversity:,.0f} | {diversity_in_any_order(levels):,.0f} | | |"


def mean(points: list[Point]) -> Point:
    return fmean(each[0] for each in points), fmean(each[1] for each in points)


def plot(results: dict[str, list[Point]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 4.2), layout="constrained")
    for index, task in enumerate(("multifacet", "puzzle")):
        axes = figure.add_subplot(1, 2, index + 1, title=task, xlabel="diversity", ylabel="return")
        for label, points in PUBLISHED.items():
            style = (
                ("^", "#5b7fb5", "NCERL, λ 0 to 0.5")
                if "NCERL" in label
                else ("o", "gray", "other published methods")
            )
            first = label in ("SAC", "NCERL 0")
            axes.plot(
                *points[index][::-1], style[0], color=style[1], label=style[2] if first else None
            )
        ours = {name: points for name, points in results.items() if name.startswith(task)}
        seeds = [point[::-1] for points in ours.values() for point in points]
        front = {name: mean(points)[::-1] for name, points in ours.items()}
        axes.plot(*zip(*front.values(), strict=True), "o-", color="#d1344f", label="ours")
        axes.plot(
            *zip(*seeds, strict=True), "x", color="#d1344f", alpha=0.5, label="ours, each seed"
        )
        for name, point in front.items():
            axes.annotate(name.partition("-")[2], point, (6, 7), textcoords="offset points")
        axes.margins(0.12)
        axes.grid(alpha=0.25)
        axes.legend(loc="lower left")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--only", nargs="*", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark-recipes"))
    parser.add_argument("--plot", type=Path)
    flags = parser.parse_args()
    print("| Recipe | Return | Diversity | In any order | Seeds | Target |\n" + "|---" * 6 + "|")
    results = {}
    for name in flags.only:
        points = [train_and_measure(name, s, flags.reference, flags.out) for s in flags.seeds]
        results[name], (score, diversity), target = points, mean(points), TARGETS[name]
        each = "; ".join(f"{point[0]:.1f} with {point[1]:,.0f}" for point in points)
        met = "met" if score >= target[0] and diversity >= target[1] else "missed"
        verdict = f"{target[0]} with {target[1]:,}, {met}"
        unordered = fmean(policy_in_any_order(flags.out / f"{name}-{s}") for s in flags.seeds)
        figures = f"{score:.2f} | {diversity:,.0f} | {unordered:,.0f}"
        print(f"| `{name}` | {figures} | {each} | {verdict} |", flush=True)
    if set(flags.only) == set(TARGETS):
        print(random_row(flags.reference))
    if flags.plot:
        plot(results, flags.plot)


if __name__ == "__main__":
    main()
