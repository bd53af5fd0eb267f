"""The recipes in examples/olgen under the published protocol, and a plot over published results.

python benchmarks/recipes.py FOLDER [--only NAME...] [--seeds S...] [--out DIR] [--plot FILE.png]

FOLDER holds the NCERL benchmark's decoder.pth and initial-latents.npy. Finished work in --out is
kept, so the script can be stopped, started again, or run several times at once on other seeds.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import workbench
from workbench_olgen.design.protocol import benchmark_run

RECIPES = Path(__file__).parents[1] / "examples" / "olgen"
NAMES = sorted(path.stem for path in RECIPES.glob("*.toml"))
COLUMNS = {
    "mean_return": ".2f",
    "diversity": ",.0f",
    "diversity_any_order": ",.0f",
    "repeat_share": ".1%",
    "kinds": ".0f",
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
Point = tuple[float, float]


def train_and_measure(name: str, seed: int, reference: Path, out: Path) -> dict[str, float]:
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
        result.write_text(json.dumps(asdict(benchmark_run(folder))))
    measured = json.loads(result.read_text())
    return {key: measured[key] for key in COLUMNS}


def summarised(values: list[float], form: str) -> str:
    return f"{fmean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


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
        axes.plot(*zip(*front.values(), strict=True), "o", color="#d1344f", label="ours")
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
    parser.add_argument("--only", nargs="*", choices=NAMES, default=NAMES)
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark-recipes"))
    parser.add_argument("--plot", type=Path)
    flags = parser.parse_args()
    print(f"| Recipe | {' | '.join(COLUMNS)} |\n" + "|---" * (1 + len(COLUMNS)) + "|")
    results = {}
    for name in flags.only:
        rows = [train_and_measure(name, s, flags.reference, flags.out) for s in flags.seeds]
        results[name] = [(row["mean_return"], row["diversity"]) for row in rows]
        cells = (summarised([row[key] for row in rows], form) for key, form in COLUMNS.items())
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    if flags.plot:
        plot(results, flags.plot)


if __name__ == "__main__":
    main()
