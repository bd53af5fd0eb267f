"""kill -9 at random moments, across the four kinds of loop. No result may change.

python benchmarks/kills.py [--kills 50] [--seed 0]

A third of the kills are aimed at a save, and one of each loop's comes before its first checkpoint.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

LOOPS = {
    "off-policy": "--env olgen --agent sac --budget 6000 --set agent.warmup=500 --set env.steps=20",
    "on-policy": "--env CartPole-v1 --agent ppo --budget 20k --set num_envs=2 "
    "--set vector=subprocess",
    "evolution": "--env Pendulum-v1 --agent cmaes --budget 80k",
    "meta": "--env navigation2d --agent maml --budget 200k --set agent={tasks=4,episodes=10}",
}
OFTEN = (
    "--workers 2 --set checkpoint.interval=0.3 --set eval.episodes=1 --set loggers.progress=false"
)
WORKER_EXIT_SECONDS = 20


def start(command: str) -> "subprocess.Popen[bytes]":
    # Workers inherit the session, so it finds them after their parent has gone.
    words = [sys.executable, "-m", "workbench", *command.split(), "--json"]
    return subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True)


def finish(process: "subprocess.Popen[bytes]") -> dict[str, Any]:
    printed = process.communicate()[0]
    assert process.returncode == 0, "a run failed"
    return dict(json.loads(printed))


def wait_until(condition: Callable[[], object], process: "subprocess.Popen[bytes]") -> bool:
    """False if the process ended first."""
    while process.poll() is None:
        if condition():
            return True
        time.sleep(0.001)
    assert process.returncode == 0, "a resume failed"
    return False


def kill(process: "subprocess.Popen[bytes]", folder: Path, aim: str, delay: float) -> str | None:
    """Says when the kill came, or None if the run ended before it."""
    last, partial = folder / "checkpoints/last.h5", folder / "checkpoints/.partial-last.h5"
    config, began = folder / "config.toml", time.time()
    # A run writes its configuration just before it starts to train.
    if not wait_until(lambda: config.exists() and config.stat().st_mtime > began, process):
        return None
    moment = time.time() + (0 if aim == "start" else delay)
    if not wait_until(
        lambda: time.time() >= moment and (aim != "save" or partial.exists()), process
    ):
        return None
    os.kill(process.pid, signal.SIGKILL)
    process.communicate()
    deadline = time.time() + WORKER_EXIT_SECONDS
    listing = ["ps", "-o", "stat=", "--sid", str(process.pid)]
    while any(
        s[0] != "Z" for s in subprocess.run(listing, capture_output=True, text=True).stdout.split()
    ):
        assert time.time() < deadline, "a worker outlived its parent"
        time.sleep(0.05)
    if not last.exists():
        return "before the first checkpoint"
    return "during a save" if partial.exists() else "between saves"


def rows(folder: Path) -> tuple[list[Any], int]:
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    count = len((folder / "metrics.csv").read_text().splitlines())
    return [json.loads(line) | {"time": None} for line in lines], count


def torment(flags: str, kills: int, rng: random.Random) -> Counter[str]:
    straight, moments = Path("straight"), Counter[str]()
    expected = finish(start(f"run {flags} {OFTEN} --out {straight}"))
    while moments.total() < kills:
        folder = Path(f"killed-{moments.total()}")
        process = start(f"run {flags} {OFTEN} --out {folder}")
        while moments.total() < kills:
            aim = rng.choice(["save", "any", "any"]) if moments else "start"
            delay = rng.uniform(0, 1.5 * expected["seconds"] / kills + 1)
            if not (moment := kill(process, folder, aim, delay)):
                break
            moments[moment] += 1
            process = start(f"resume {folder}")
        summary = finish(process)
        assert summary["policy_sha256"] == expected["policy_sha256"], "the policy differs"
        assert rows(folder) == rows(straight), "the metrics differ"
        assert finish(start(f"resume {folder}")) == summary, "a finished run was changed"
    return moments


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    rng = random.Random(flags.seed)
    for index, (name, command) in enumerate(LOOPS.items()):
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            moments = torment(command, len(range(index, flags.kills, len(LOOPS))), rng)
        print(f"{name}: the same policy and metrics after kills {dict(moments)}", flush=True)


if __name__ == "__main__":
    main()
