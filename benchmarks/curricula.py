"""The share of unseen tasks that ppo wins, after equal steps with each curriculum and with none.

python benchmarks/curricula.py [lava] [platformer] [--methods random plr accel] [--seeds 1 2 3]
"""

import argparse
import runpy
import tempfile
from pathlib import Path
from typing import Any

import workbench

EPISODES, EVALUATION_SEED = 500, 1000
LAVA = runpy.run_path(str(Path(__file__).parents[1] / "examples/lava.py"))
TASKS: dict[str, tuple[Any, str, dict[str, Any]]] = {
    "lava": (LAVA["LavaFields"], "300k", LAVA["SETTINGS"]),
    "platformer": ("platformer", "3M", {}),
}
QUIET = {"workers": 0, "eval.every": 0, "loggers.progress": False}


def win_rate(task: str, method: str, seed: int, given: dict[str, Any]) -> float:
    env, budget, own = TASKS[task]
    settings = QUIET | own | {"curriculum.method": None if method == "random" else method} | given
    with tempfile.TemporaryDirectory() as out:
        workbench.run(env, "ppo", budget, seed=seed, out=out, settings=settings)
        last = Path(out, "checkpoints/last.h5")
        result = workbench.evaluate(last, EPISODES, seed=EVALUATION_SEED, env=env, sample=True)
    return result.success_rate or 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--methods", nargs="+", default=["random", "plr", "accel"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    flags = parser.parse_args()
    given = workbench.parse_settings(flags.set)
    for task in flags.tasks:
        for method in flags.methods:
            rates = ", ".join(f"{win_rate(task, method, seed, given):.1%}" for seed in flags.seeds)
            print(f"| {task} | {method} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
