"""The agents on Gymnasium's tasks: the median over seeds of best.h5's mean return.

python benchmarks/agents.py [--only TEXT] [--seeds 3] [--jobs 2] [--out DIR]

Finished runs in --out are kept, so the script can be stopped and started again.
"""

import argparse
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import workbench

EPISODES = 100
# Not the seed on which best.h5 was chosen.
EVALUATION_SEED = 1000


class Case(NamedTuple):
    """What to train."""

    env: str
    agent: str
    budget: int


CASES = [
    Case("CartPole-v1", "ppo", 100_000),
    Case("CartPole-v1", "cmaes", 100_000),
    Case("CartPole-v1", "dqn", 50_000),
    Case("CartPole-v1", "sac", 30_000),
    Case("MountainCarContinuous-v0", "cmaes", 500_000),
    Case("Pendulum-v1", "sac", 20_000),
    Case("Pendulum-v1", "td3", 20_000),
    Case("Acrobot-v1", "ppo", 300_000),
    Case("Acrobot-v1", "dqn", 100_000),
    Case("Swimmer-v5", "cmaes", 2_000_000),
    Case("CartPole-v1", "openes", 500_000),
    Case("Swimmer-v5", "ars", 2_000_000),
    Case("HalfCheetah-v5", "ars", 5_000_000),
]


def train_and_score(case: Case, seed: int, root: Path) -> tuple[float, float]:
    folder = root / f"{case.env}-{case.agent}-{seed}"
    if folder.exists():
        summary = workbench.resume(folder)
    else:
        quiet = {"loggers.progress": False}
        summary = workbench.run(*case, seed=seed, workers=0, out=folder, settings=quiet)
    result = workbench.evaluate(folder / "checkpoints/best.h5", EPISODES, seed=EVALUATION_SEED)
    return result.mean_return, summary.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=[""], help="cases whose env/agent holds this")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark-agents"))
    flags = parser.parse_args()
    cases = [
        case for case in CASES if any(text in f"{case.env}/{case.agent}" for text in flags.only)
    ]
    print("| Environment | Agent | Steps | Median | Seeds | Seconds |\n" + "|---" * 6 + "|")
    with ProcessPoolExecutor(flags.jobs) as pool:
        jobs = {
            case: [
                pool.submit(train_and_score, case, seed, flags.out) for seed in range(flags.seeds)
            ]
            for case in cases
        }
        for case, futures in jobs.items():
            returns, seconds = zip(*(future.result() for future in futures), strict=True)
            median = statistics.median(returns)
            each = ", ".join(f"{value:.1f}" for value in returns)
            cells = (*case[:2], f"{case.budget:,}", f"{median:.1f}", each)
            print(f"| {' | '.join(cells)} | {statistics.median(seconds):.0f} |", flush=True)


if __name__ == "__main__":
    main()
