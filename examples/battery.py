"""SAC learns to run a grid battery through a server, and is compared with two simple rules.

python examples/battery.py [STEPS]
"""

import shlex
import socket
import sys
from collections.abc import Callable
from contextlib import closing
from statistics import fmean

import numpy as np

import workbench

UNSEEN_SEEDS = range(1000, 1005)


def idle(observation: workbench.Array) -> workbench.Array:
    return np.zeros(3)


def price_rule(observation: workbench.Array) -> workbench.Array:
    """Buy at a tenth below the day's mean price, and sell at a tenth above it."""
    ratio = observation[2] / observation[3]
    return np.array([0, int(ratio > 1.1) - int(ratio < 0.9), 0])


def play(env: workbench.Env, act: Callable[[workbench.Array], workbench.Array], seed: int) -> float:
    observation, total, over = env.reset(seed=seed)[0], 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(act(observation))
        total, over = total + float(reward), terminated or truncated
    return total


with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
server = {
    "env.url": f"http://127.0.0.1:{port}",
    "env.command": f"{shlex.quote(sys.executable)} -m workbench serve --env battery --port {port}",
    "env.task": "hard",
}
learning = {
    "agent": {"hidden": [64, 64], "gamma": 0.95, "learning_rate": 1e-3, "temperature": 0.1},
    "normalize.observations": True,
    "eval": {"every": 4000, "episodes": 2},
}
summary = workbench.run(
    "remote", "sac", sys.argv[1] if sys.argv[1:] else "20k", settings=server | learning
)
best = workbench.load_policy(f"{summary.path}/checkpoints/best.h5")

with closing(workbench.make_env("remote", server)) as battery:
    for name, act in {"idle": idle, "price rule": price_rule, "sac": best.act}.items():
        print(f"{name}: {fmean(play(battery, act, seed) for seed in UNSEEN_SEEDS):.1f}")
