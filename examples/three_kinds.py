"""A gradient, an evolutionary and a hybrid agent, where gradients win and where they are deceived.

python examples/three_kinds.py [--out DIR] [--seeds 3] [--scale 1] [--jobs N]

It draws DIR/figure.png. Stop it at any time: the same command goes on from there.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import workbench

BUDGETS = {"Pendulum-v1": 40_000, "MountainCarContinuous-v0": 500_000}
KINDS = {"td3": "gradient", "cmaes": "evolutionary", "erl": "hybrid"}
# Over the presets. td3 gets the settings of erl's learner, so that only the population differs.
SETTINGS = {
    ("MountainCarContinuous-v0", "td3"): {"hidden": [64, 64], "batch_size": 128, "update_every": 20}
}


def train(
    out: Path, seeds: int, scale: float = 1, jobs: int | None = None, episodes: int = 10
) -> dict[tuple[str, str], list[str]]:
    """The folders of the runs, by environment and agent. An evaluation has `episodes`."""
    variants = [
        {
            "env": env,
            "agent": {"name": agent, **SETTINGS.get((env, agent), {})},
            "budget": round(budget * scale),
        }
        for env, budget in BUDGETS.items()
        for agent in KINDS
    ]
    spec = {"base": {"eval.episodes": episodes}, "runs": variants, "seeds": seeds}
    folders: dict[tuple[str, str], list[str]] = {}
    for run in workbench.sweep(spec, out, jobs=jobs):
        if run.summary is None:
            raise SystemExit(f"{run.path} failed: {run.error}")
        folders.setdefault((run.summary.env, run.summary.agent), []).append(run.path)
    return folders


def draw(folders: dict[tuple[str, str], list[str]], path: Path) -> None:
    """A line for each run, so that a seed that fails shows."""
    figure = Figure((9, 3.4), layout="constrained")
    for axes, env in zip(figure.subplots(1, len(BUDGETS)), BUDGETS, strict=True):
        for index, (agent, kind) in enumerate(KINDS.items()):
            evaluations = workbench.load_metrics(*folders[env, agent], kind="eval")
            for _, run in evaluations.groupby("run"):
                (line,) = axes.plot(run["step"], run["mean_return"], ".-", c=f"C{index}", alpha=0.8)
            line.set_label(f"{agent} ({kind})")
        axes.set(title=env, xlabel="steps", ylabel="evaluation return")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.25)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(KINDS))
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/three-kinds"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the budgets")
    parser.add_argument("--jobs", type=int, help="runs at once; by default one a core")
    flags = parser.parse_args()
    draw(train(flags.out, flags.seeds, flags.scale, flags.jobs), flags.out / "figure.png")
    print(flags.out / "figure.png")
