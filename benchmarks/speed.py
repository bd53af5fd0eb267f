"""Our speed beside Stable-Baselines3's, on the same settings and one thread, as ratios.

python benchmarks/speed.py [--only TEXT...] [--out DIR]

Each time is that of a whole process, from its start to its exit.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from workbench_olgen.platformer.players.runner.playthrough import compile_runner

ONE_THREAD = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
RIVAL = Path(__file__).with_name("stable_baselines_run.py")
# What differs in name between the two libraries, and means the same.
THEIR_NAMES = {
    "warmup": "learning_starts",
    "update_every": "train_freq",
    "rollout": "n_steps",
    "epochs": "n_epochs",
}
SHARED = {"batch_size": 256, "update_every": 1, "warmup": 100, "learning_rate": 1e-3, "tau": 0.005}
DQN = {
    "hidden": [64, 64],
    "batch_size": 32,
    "update_every": 4,
    "warmup": 100,
    "learning_rate": 1e-4,
}
PLAIN_DQN = {"double": False, "dueling": False, "target_every": 2500, "exploration": 0.1}
PPO = {"hidden": [64, 64], "rollout": 2048, "batch_size": 64, "epochs": 10}


class Row(NamedTuple):
    """Two times, and the ratio of the other to ours."""

    ours: str
    other: str
    ratio: float


def timed(command: list[Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = subprocess.run(
        [sys.executable, *map(str, command)], env=ONE_THREAD, stdout=subprocess.PIPE, check=True
    )
    return time.perf_counter() - start, json.loads(result.stdout)


def run_ours(
    out: Path, env: str, agent: str, steps: object, settings: dict[str, Any]
) -> tuple[float, Any]:
    command = ["-m", "workbench", "run", "--env", env, "--agent", agent, "--budget", steps]
    sets = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    return timed([*command, "--out", out, "--json", "--set=loggers.progress=false", *sets])


def run_theirs(env: str, agent: str, steps: int, options: dict[str, Any]) -> tuple[float, Any]:
    renamed = {THEIR_NAMES.get(key, key): value for key, value in options.items()}
    return timed([RIVAL, env, agent, steps, json.dumps(renamed)])


def race(env: str, agent: str, steps: int, options: dict[str, Any], out: Path) -> Row:
    own = options | (PLAIN_DQN if agent == "dqn" else {})
    ours, _ = run_ours(out, env, agent, steps, {"preset": False, "eval.every": 0, "agent": own})
    theirs, _ = run_theirs(env, agent, steps, options)
    return Row(f"{ours:.1f} s", f"{theirs:.1f} s", theirs / ours)


def cmaes_workers(out: Path) -> Row:
    compile_runner()
    two, one = (
        run_ours(out / str(count), "olgen", "cmaes", "100k", {"workers": count, "eval.every": 0})[0]
        for count in (2, 1)
    )
    return Row(f"{two:.1f} s", f"{one:.1f} s", one / two)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=[""], help="rows whose name holds this")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    flags = parser.parse_args()
    cases: dict[str, Callable[[Path], Row]] = {
        f"{agent}-{width}": partial(
            race, "Pendulum-v1", agent, steps, SHARED | {"hidden": [width] * 2}
        )
        for agent in ("sac", "td3")
        for width, steps in ((256, 4000), (64, 8000))
    }
    cases["ppo"] = partial(race, "CartPole-v1", "ppo", 51_200, PPO)
    cases["dqn"] = partial(race, "CartPole-v1", "dqn", 50_000, DQN)
    cases["cmaes-workers"] = cmaes_workers
    print("| Work | Ours | The other | Ratio |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        # The first run after an install compiles a few loops.
        for agent in ("sac", "ppo"):
            run_ours(Path(scratch, agent), "Pendulum-v1", agent, 2100, {"agent.hidden": [4]})
        for name, case in cases.items():
            if any(text in name for text in flags.only):
                row = case(Path(flags.out or scratch, f"speed-{name}"))
                print(f"| {name} | {row.ours} | {row.other} | {row.ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
