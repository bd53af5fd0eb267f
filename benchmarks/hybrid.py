"""erl beside td3 and cmaes: the runs of examples/three_kinds.py, scored on fresh episodes.

python benchmarks/hybrid.py [--seeds 3] [--jobs 2] [--out DIR]

Finished runs in --out are kept, so the script can be stopped and started again.
"""

import argparse
import runpy
import statistics
from pathlib import Path

import workbench

EPISODES = 100
# Not the seed on which best.h5 was chosen.
EVALUATION_SEED = 1000


def score(path: Path) -> float:
    return workbench.evaluate(path, EPISODES, seed=EVALUATION_SEED).mean_return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/three-kinds"))
    flags = parser.parse_args()
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/three_kinds.py"))
    folders = example["train"](flags.out, flags.seeds, jobs=flags.jobs)
    example["draw"](folders, flags.out / "figure.png")
    print("| Environment | Agent | Median | Seeds | Last policy | Seconds |\n" + "|---" * 6 + "|")
    for (env, agent), runs in folders.items():
        best, last = (
            [score(Path(run, "checkpoints", name)) for run in runs]
            for name in ("best.h5", "last.h5")
        )
        seconds = statistics.median(workbench.inspect(run).seconds for run in runs)
        each = ", ".join(f"{value:.1f}" for value in best)
        print(
            f"| {env} | `{agent}` | {statistics.median(best):.1f} | {each} | "
            f"{statistics.median(last):.1f} | {seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
