"""The share of levels that trained players win at the first try, in sets that they never saw.

python benchmarks/player.py RUN... [--designer RUN] [--published FOLDER] [--generated FOLDER...]

Of a folder of generated levels, it takes the first 100 by name that the solver wins.
"""

import argparse
from itertools import islice
from pathlib import Path

import workbench
from workbench import Array
from workbench_olgen import Designer, read_level, read_levels, solve

DESIGNED, SEGMENTS, GENERATED = 200, 8, 100
SOLVER_LIMIT = 100_000


def solvable(folder: Path) -> list[Array]:
    levels = map(read_level, sorted(folder.glob("*.txt")))
    return list(islice((each for each in levels if solve(each, SOLVER_LIMIT).solved), GENERATED))


def win_rate(run: workbench.RunView, levels: list[Array]) -> float:
    env, wins = run.make_env(), 0
    for level in levels:
        observation, ends = env.reset(options={"level": level})[0], [False]
        while not any(ends):
            observation, _, *ends, info = env.step(run.policy.act(observation, deterministic=True))
        wins += info["is_success"]
    return wins / len(levels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", nargs="+", type=Path)
    parser.add_argument("--designer", type=Path, help="a run of the main job")
    parser.add_argument("--published", type=Path, help="a folder of levels, all of which count")
    parser.add_argument("--generated", nargs="+", type=Path, default=[])
    flags = parser.parse_args()
    sets = {folder.name: solvable(folder) for folder in flags.generated}
    if flags.published:
        sets["published"] = [level.grid for level in read_levels(flags.published)]
    if flags.designer:
        design = Designer(flags.designer).design
        sets["designer"] = [design(SEGMENTS - 1, seed=seed).tiles for seed in range(DESIGNED)]
    runs = [workbench.load_run(each) for each in flags.players]
    for name, levels in sets.items():
        rates = ", ".join(f"{win_rate(run, levels):.1%}" for run in runs)
        print(f"| {name} | {len(levels)} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
