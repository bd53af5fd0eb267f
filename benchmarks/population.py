"""Population-based training against a random search of the same total steps.

python benchmarks/population.py [--seeds 3] [--out DIR]

The random search is the study with one round: the same first members train to the end, and the best
is picked. Finished work in --out is kept, so the script can be stopped and started again.
"""

import argparse
import statistics
import tomllib
from pathlib import Path

import workbench

SPEC = tomllib.loads((Path(__file__).parents[1] / "examples/pbt-ppo.toml").read_text())
METHODS = {"pbt": {}, "random": {"interval": SPEC["base"]["budget"]}}
EPISODES = 100
# Not the seed on which the members were ranked.
EVALUATION_SEED = 1000


def scores(method: str, seed: int, root: Path) -> tuple[float, float]:
    """Of the winning policy, and of its schedule on one fresh seed."""
    spec = SPEC | METHODS[method] | {"seed": seed, "rescore": 1}
    # A study's trials take consecutive seeds, and no two studies should share one.
    settings = {"seed": 10_000 * seed, "workers": 0}
    result = workbench.tune(spec, root / f"{method}-{seed}", settings=settings)
    winner = workbench.evaluate(result.trial, EPISODES, seed=EVALUATION_SEED)
    return winner.mean_return, result.mean_return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark-population"))
    flags = parser.parse_args()
    print("| Method | Winner | Seeds | Trained again | Seeds |\n" + "|---" * 5 + "|")
    for method in METHODS:
        results = [scores(method, seed, flags.out) for seed in range(flags.seeds)]
        cells = (
            f"{statistics.median(column):.0f} | {', '.join(f'{each:.0f}' for each in column)}"
            for column in zip(*results, strict=True)
        )
        print(f"| {method} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
