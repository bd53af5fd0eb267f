"""Time and memory at ten times the usual size, and what the main job's checkpoints cost.

python benchmarks/growth.py RUN

RUN is a finished run of the main job. Times are a process's processor seconds, less its start.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workbench

SIZES = {
    "level length, scored": ("olgen score {scratch}/levels-{n}", 260),
    "level length, trained on": (
        "run {olgen} --agent random --max-episodes 8 --set env.steps={n}",
        50,
    ),
    "number of levels": ("olgen benchmark {run} --levels {n}", 50),
    "run length": ("run {olgen} --agent sac --set agent.warmup=100 --budget {n}", 5000),
}
OLGEN = "--env olgen --budget 1e9 --workers 0 --eval-every 0 --set loggers.levels=false"


def cost(command: str) -> tuple[float, float]:
    """Seconds and MB."""
    words = [sys.executable, "-m", "workbench", *command.split()]
    quiet = subprocess.DEVNULL
    _, status, usage = os.wait4(subprocess.Popen(words, stdout=quiet, stderr=quiet).pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def report_checkpoints(run: Path, scratch: str) -> None:
    summary, state = (
        workbench.inspect(run),
        workbench.read_state(run / "checkpoints/last.h5", "checkpoint"),
    )
    start = time.perf_counter()
    workbench.write_state(f"{scratch}/last.h5", "checkpoint", state)
    seconds = time.perf_counter() - start
    # As if the timer's saves came on top of the others, and every save were of the full size.
    saves = 2 * len(list(run.glob("checkpoints/*.h5"))) + summary.seconds // 120 + 10
    megabytes = sum(path.stat().st_size for path in run.rglob("*")) / 1e6
    share = saves * seconds / summary.seconds
    print(f"a save takes {seconds:.2f} s, and all of them under {share:.1%} of the run's time")
    print(f"the run folder holds {megabytes:.0f} MB")


def main() -> None:
    run = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        report_checkpoints(run, scratch)
        for steps in (2, 260, 2600):
            cost(f"olgen generate {run} --levels 4 --steps {steps} --out levels-{steps}")
        print("| What | Size | Seconds | MB | At 10 times | Seconds | MB |\n" + "|---" * 7 + "|")
        for name, (command, usual) in SIZES.items():
            start, small, large = (
                cost(command.format(n=n, run=run, olgen=OLGEN, scratch=scratch))
                for n in (2, usual, 10 * usual)
            )
            cells = (
                f"{n:,} | {seconds - start[0]:.1f} | {megabytes:.0f}"
                for n, (seconds, megabytes) in ((usual, small), (10 * usual, large))
            )
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
