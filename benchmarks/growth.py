"""Time and memory at ten times the usual size, and what the main job's checkpoints cost.

python benchmarks/growth.py RUN

RUN is a finished run of the main job. Times are processor seconds.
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
TIMER = """
import resource, sys, time
from workbench.cli.main import workbench
for command in sys.argv[1:]:
    start = time.process_time()
    workbench.main(command.split(), standalone_mode=False)
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def cost(warm_up: str, command: str) -> tuple[float, float]:
    """Seconds and MB of a command, in a new process that has loaded all that it needs."""
    words = [sys.executable, "-c", TIMER, warm_up, command]
    seconds, kilobytes = subprocess.run(words, capture_output=True, check=True).stdout.split()[-2:]
    return float(seconds), int(kilobytes) / 1024


def save_seconds(checkpoint: Path) -> float:
    state = workbench.read_state(checkpoint, "checkpoint")
    start = time.perf_counter()
    workbench.write_state("copy.h5", "checkpoint", state)
    return time.perf_counter() - start


def report_checkpoints(run: Path) -> None:
    seconds, count = workbench.inspect(run).seconds, len(list(run.glob("checkpoints/step-*.h5")))
    last, small = (save_seconds(run / "checkpoints" / name) for name in ("last.h5", "best.h5"))
    # As if replay were always full, timed saves came on top, and each evaluation were the best.
    share = ((count + 2 + seconds // 120) * last + 2 * count * small) / seconds
    megabytes = sum(path.stat().st_size for path in run.rglob("*")) / 1e6
    print(f"a save takes {last:.2f} s, and all of them under {share:.1%} of the run's time")
    print(f"the run folder holds {megabytes:.0f} MB")


def main() -> None:
    run = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        report_checkpoints(run)
        for steps in (2, 260, 2600):
            cost(
                "list",
                f"olgen generate {run} --levels 4 --steps {steps} --raw --out levels-{steps}",
            )
        print("| What | Size | Seconds | MB | At 10 times | Seconds | MB |\n" + "|---" * 7 + "|")
        for name, (command, usual) in SIZES.items():
            short, *sized = (
                command.format(n=n, run=run, olgen=OLGEN, scratch=scratch)
                for n in (2, usual, 10 * usual)
            )
            cells = (
                "{:,} | {:.2f} | {:.0f}".format(n, *cost(short, each))
                for n, each in zip((usual, 10 * usual), sized, strict=True)
            )
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
