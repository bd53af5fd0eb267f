"""The time of a training step once a run is going, beside Stable-Baselines3's on equal settings.

python benchmarks/steady_speed.py [kit] [atari] [atari-memory]

Times are CPU time on one thread. The libraries take turns, and each figure is the median turn.
"""

import argparse
import resource
import runpy
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
from threadpoolctl import threadpool_limits

import workbench

TURNS = 5
QUIET = {"workers": 0, "loggers.progress": False, "eval.every": 0, "checkpoint.every": 0}
ATARI = "ALE/Breakout-v5"
ATARI_FRAMES = 100_000


def race(env: str, agent: Any, settings: dict[str, Any], rival: Any, steps: int) -> str:
    """The first turn holds the warm-up, and is not counted."""
    times: list[tuple[float, float]] = []

    class Turns(workbench.Logger):
        started = time.process_time()

        def handle(self, event: workbench.Event) -> None:
            if isinstance(event, workbench.Trained):
                handed_over = time.process_time()
                rival.learn(steps, reset_num_timesteps=False)
                times.append((handed_over - self.started, time.process_time() - handed_over))
                self.started = time.process_time()

    with tempfile.TemporaryDirectory() as folder:
        given = QUIET | {"log_every": steps, "checkpoint.interval": 0} | settings
        budget, out = steps * (TURNS + 1), Path(folder, "run")
        workbench.run(env, agent, budget, out=out, settings=given, loggers=[Turns])
    ours, theirs = (1000 * statistics.median(each) / steps for each in zip(*times[1:], strict=True))
    return f"{ours:.2f} ms a step against {theirs:.2f}: {theirs / ours:.2f} times its speed"


def kit() -> str:
    """The tutorial's SAC, at 256 x 256 with minibatches of 256."""
    from stable_baselines3 import SAC

    tutorial = runpy.run_path(str(Path(__file__).parents[1] / "examples/sac_plugin/my_sac.py"))
    rival = SAC("MlpPolicy", "Pendulum-v1", learning_starts=100, seed=0, device="cpu")
    return race("Pendulum-v1", tutorial["SAC"], {"agent.warmup": 100}, rival, 200)


def atari() -> str:
    """The preset's dqn, less the double targets and dueling head that the other lacks."""
    from stable_baselines3 import DQN

    settings = {"agent": {"warmup": 100, "double": False, "dueling": False}}
    workbench.make_env(ATARI).close()  # which registers the id
    raw = gymnasium.make(ATARI, frameskip=1, obs_type="grayscale")
    env = gymnasium.wrappers.FrameStackObservation(gymnasium.wrappers.AtariPreprocessing(raw), 4)
    rival = DQN("CnnPolicy", env, buffer_size=10_000, learning_starts=100, seed=0, device="cpu")
    return race(ATARI, "dqn", settings | {"agent.exploration": 0.01}, rival, 300)


def atari_memory() -> str:
    """The peak of this process, through a full replay buffer, updates, a save and a resume."""
    with tempfile.TemporaryDirectory() as folder:
        settings = QUIET | {"agent": {"buffer_size": ATARI_FRAMES, "warmup": ATARI_FRAMES}}
        out = Path(folder, "run")
        workbench.run(ATARI, "dqn", ATARI_FRAMES + 200, out=out, settings=settings)
        workbench.resume(out, ATARI_FRAMES + 400)
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB"


# Memory first, before another case has raised the peak.
CASES: dict[str, Callable[[], str]] = {"atari-memory": atari_memory, "kit": kit, "atari": atari}


def results(names: list[str]) -> Iterator[str]:
    import torch

    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield from (f"{name}: {case()}" for name, case in CASES.items() if name in names)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    for line in results(parser.parse_args().cases):
        print(line, flush=True)
