"""The return and variety of trained designers, alone and with look-ahead.

python benchmarks/designer.py RUN... [--lookahead K] [--levels N]

Each RUN is a finished run of the main job. Times are processor time.
"""

import argparse
import time
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import numpy as np
from threadpoolctl import threadpool_limits

from workbench_olgen import Designer
from workbench_olgen.design.benchmark import PROTOCOL_STEPS, Benchmark
from workbench_olgen.design.protocol import benchmark_run

CONTENT = ("platforms", "power_ups", "cannons")
TIMED_LEVELS = 20


def figures(result: Benchmark) -> dict[str, float]:
    row = {
        "return": result.mean_return,
        "other runner": result.other_runner_return,
        "diversity": result.diversity,
        "in any order": result.diversity_any_order,
        "repeats %": 100 * (result.repeat_share or 0),
        "kinds": result.kinds,
        "playable %": 100 * result.playable_share,
    }
    return {name: value for name, value in row.items() if value is not None}


def content_and_time(run: Path, lookahead: int) -> dict[str, float]:
    designer, seconds, measures = Designer(run), [], []
    for seed in range(TIMED_LEVELS):
        stream = designer.stream(seed=seed, lookahead=lookahead)
        next(stream)
        start = time.process_time()
        for segment in islice(stream, PROTOCOL_STEPS):
            seconds.append(time.process_time() - start)
            measures.append(segment.measures)
            start = time.process_time()
    shares = {
        f"with {name} %": 100 * fmean(getattr(each, name) > 0 for each in measures)
        for name in CONTENT
    }
    return shares | {"median ms": 1000 * median(seconds)}


def report(title: str, rows: list[dict[str, float]]) -> None:
    print(title)
    for name in rows[0]:
        values = [row[name] for row in rows]
        each = ", ".join(f"{value:.2f}" for value in values)
        print(f"  {name:<18} {np.mean(values):8.2f}   ({each})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--lookahead", type=int, default=8)
    parser.add_argument("--levels", type=int, default=100, help="for look-ahead")
    flags = parser.parse_args()

    def measured(run: Path, levels: int | None, lookahead: int | None) -> dict[str, float]:
        return figures(benchmark_run(run, levels=levels, lookahead=lookahead))

    with threadpool_limits(1):
        report("The policy alone", [measured(run, None, None) for run in flags.runs])
        rows = [
            measured(run, flags.levels, flags.lookahead) | content_and_time(run, flags.lookahead)
            for run in flags.runs
        ]
        report(f"With a look-ahead of {flags.lookahead}", rows)


if __name__ == "__main__":
    main()
