"""Stops runs at random moments, across the four kinds of loop. No result may change.

python benchmarks/kills.py [--kills 200] [--seed 0]

Half of the kills are SIGKILL, some of them aimed at a save or at a run's start. The others are
signals that must save the run, some after its output's reader has gone. Each command runs in a
fork of this process, which has paid for the imports once. It needs Linux.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

import workbench
from workbench.cli.main import main as command_line

LOOPS = {
    "off-policy": "env=olgen agent=sac budget=1000 env.steps=10 loggers.levels=false "
    "agent={warmup=200,update_every=16,batch_size=32}",
    "on-policy": "env=CartPole-v1 agent=ppo budget=10k num_envs=2 agent.epochs=2",
    "evolution": "env=Pendulum-v1 agent=cmaes budget=20k agent.hidden=[4]",
    "meta": "env=navigation2d agent=maml budget=40k agent={tasks=2,episodes=5,hidden=[16]}",
}
SETTINGS = "workers=0 checkpoint.interval=0.1 eval.episodes=1 loggers.progress.interval=0"
# Starting workers is most of the cost, and where jobs run may change on a resume.
WITH_WORKERS, SHARE_WITH_WORKERS = "workers=2 vector=subprocess", 0.15
KILLS_PER_RUN = 10
EXIT_SECONDS = 60


@dataclass(frozen=True)
class Kill:
    """A way to stop a run. `aim` is "start", "save" or "any"."""

    signal: signal.Signals
    aim: str = "any"
    closes_pipe: bool = False


KILLS = [
    Kill(signal.SIGKILL, "start"),
    Kill(signal.SIGHUP, closes_pipe=True),
    Kill(signal.SIGKILL, "save"),
    Kill(signal.SIGINT, closes_pipe=True),
    Kill(signal.SIGKILL),
    Kill(signal.SIGHUP),
    Kill(signal.SIGKILL, "save"),
    Kill(signal.SIGTERM),
    Kill(signal.SIGKILL),
    Kill(signal.SIGINT, "save"),
]


class Command:
    """`workbench WORDS --set SETTING...` in a session of its own, with its output in a pipe."""

    def __init__(self, words: str, settings: str) -> None:
        flags = [word for setting in settings.split() for word in ("--set", setting)]
        reader, writer = os.pipe()
        self._output = os.fdopen(reader, "rb", buffering=0)
        self._process = multiprocessing.get_context("fork").Process(
            target=self._run, args=([*words.split(), *flags], writer)
        )
        self._process.start()
        os.close(writer)
        os.set_blocking(reader, False)
        self._printed = b""

    def _run(self, words: list[str], writer: int) -> None:
        os.setsid()
        self._output.close()
        for descriptor in (1, 2):
            os.dup2(writer, descriptor)
        # The parent's streams may take themselves for files that can seek.
        sys.stdout, sys.stderr = (os.fdopen(each, "w", 1, closefd=False) for each in (1, 2))
        # A shell's background job, and nohup, ignore these.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        sys.argv = ["workbench", *words]
        command_line()

    def wait_until(self, condition: Callable[[], object]) -> bool:
        """False if the command ended first."""
        while self._process.is_alive():
            if condition():
                return True
            self._read()
            time.sleep(0.001)
        return False

    def close_pipe(self) -> None:
        self._output.close()

    def send(self, number: int) -> None:
        """SIGKILL goes to the parent alone, and the others to its group, as from a terminal."""
        assert self._process.pid
        (os.kill if number == signal.SIGKILL else os.killpg)(self._process.pid, number)

    def finish(self, *statuses: int) -> int:
        self.wait_until(lambda: False)
        self._read()
        self.close_pipe()
        status = self._process.exitcode
        assert status in statuses, f"exit status {status}:\n{self._printed.decode()[-2000:]}"
        deadline = time.monotonic() + EXIT_SECONDS
        while self._process.pid in set(live_sessions()):
            assert time.monotonic() < deadline, "a worker outlived its parent"
            time.sleep(0.05)
        return status

    def _read(self) -> None:
        if not self._output.closed:
            self._printed += self._output.read() or b""


def live_sessions() -> Iterator[int]:
    for process in psutil.process_iter():
        try:
            if process.status() != psutil.STATUS_ZOMBIE:
                yield os.getsid(process.pid)
        except (psutil.Error, OSError):
            continue


def version(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def stop(launch: Callable[[], Command], folder: Path, kill: Kill, delay: float) -> str | None:
    """Says what stopped the run, or None if it ended before that."""
    last, partial = folder / "checkpoints/last.h5", folder / "checkpoints/.partial-last.h5"
    before = version(last)
    command = launch()
    # A run writes its configuration, and then last.h5, just before it starts to train.
    if kill.aim == "start":
        command.wait_until((folder / "config.toml").exists)
    else:
        command.wait_until(lambda: version(last) != before)
        if kill.closes_pipe:
            command.close_pipe()
        moment = time.monotonic() + delay
        command.wait_until(lambda: time.monotonic() >= moment)
    if command.wait_until(lambda: kill.aim != "save" or partial.exists()):
        command.send(kill.signal)
    # A signal that comes after the last save may find its usual handler again.
    status = command.finish(0, -kill.signal, 128 + kill.signal)
    summary = workbench.inspect(folder)
    if status == 0 or summary.status == "finished":
        return None
    if kill.signal != signal.SIGKILL:
        assert (status, summary.stopped_by) == (128 + kill.signal, "signal"), "it was not saved"
        return kill.signal.name + " with a closed pipe" * kill.closes_pipe
    if not last.exists():
        return "SIGKILL before the first checkpoint"
    return "SIGKILL during a save" if partial.exists() else "SIGKILL"


def result(folder: Path) -> dict[str, Any]:
    """A stop reports episodes with late rewards early, so each kind of row has its own order."""
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    rows = [json.loads(line) | {"time": None} for line in lines]
    return {
        "policy": workbench.inspect(folder).policy_sha256,
        "best policy": workbench.inspect(folder / "checkpoints/best.h5").policy_sha256,
        "metrics.jsonl": sorted(rows, key=lambda row: row["kind"]),
        "metrics.csv": len((folder / "metrics.csv").read_text().splitlines()),
    }


def torment(settings: str, count: int, kills: Iterator[Kill], rng: random.Random) -> Counter[str]:
    # In this process, so that the forks find all imported and compiled.
    quiet = workbench.parse_settings([*settings.split(), "loggers.progress=false"])
    seconds = workbench.run(out="straight", settings=quiet).seconds
    expected, stops = result(Path("straight")), Counter[str]()
    kill = next(kills)
    for number in itertools.count():
        if stops.total() == count:
            break
        folder = Path(f"killed-{number}")

        def launch(folder: Path = folder) -> Command:
            place = WITH_WORKERS if rng.random() < SHARE_WITH_WORKERS else "workers=0 vector=inline"
            if folder.exists():
                return Command(f"resume {folder}", place)
            return Command(f"run --out {folder}", f"{settings} {place}")

        # A kill that is aimed at the start needs a new run.
        while stops.total() < count and not (kill.aim == "start" and folder.exists()):
            if not (how := stop(launch, folder, kill, rng.uniform(0, seconds / KILLS_PER_RUN))):
                break
            stops[how] += 1
            kill = next(kills) if stops.total() < count else kill
        Command(f"resume {folder}", "workers=0 vector=inline").finish(0)
        for name, found in result(folder).items():
            assert found == expected[name], f"{name} differs after {dict(stops)}"
        summary = workbench.inspect(folder)
        assert workbench.resume(folder) == summary, "a finished run was changed"
    return stops


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    rng, kills, total = random.Random(flags.seed), itertools.cycle(KILLS), Counter[str]()
    for index, (name, settings) in enumerate(LOOPS.items()):
        count = len(range(index, flags.kills, len(LOOPS)))
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            stops = torment(f"{settings} {SETTINGS}", count, kills, rng)
        total += stops
        print(f"{name}: the same policy and metrics after {stops.total()} kills", flush=True)
    for how, count in total.most_common():
        print(f"{count:4} {how}")


if __name__ == "__main__":
    main()
