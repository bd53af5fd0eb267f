"""What `olgen score` says about levels."""

from functools import partial
from statistics import fmean
from typing import Any

import click

import workbench
from workbench_olgen.cli.shared import with_progress
from workbench_olgen.game.game import NamedLevel
from workbench_olgen.games.platformer.players.clumsy import clumsy_deaths
from workbench_olgen.games.platformer.players.solver import solve
from workbench_olgen.games.platformer.playing.learned_player import LearnedPlayer
from workbench_olgen.games.platformer.scoring.failures import (
    SOLVER_LIMIT,
    play_named,
    restarts_of,
    runner_verdict,
)
from workbench_olgen.games.platformer.scoring.played import PlayedLevel
from workbench_olgen.scoring.rewards import term_values
from workbench_olgen.scoring.terms import BENCHMARK_TERMS, TASKS
from workbench_olgen.threads import on_all_cores

Report = dict[str, Any]


def report_levels(
    levels: list[NamedLevel], task: str, clumsy_tries: int = 0, player: LearnedPlayer | None = None
) -> list[Report]:
    played = on_all_cores(partial(_report, task=task), levels)
    reports = list(with_progress(played, len(levels), "Playing"))
    # One at a time, so that the solver's bound on memory holds for the command.
    for report, level in zip(reports, with_progress(levels, len(levels), "Solving"), strict=True):
        solution = solve(level.grid, SOLVER_LIMIT)
        report["solved"], report["exhausted"] = solution.solved, solution.exhausted
        report["furthest_column"], report["verdict"] = solution.furthest_column, solution.verdict
        if clumsy_tries:
            deaths = (len(clumsy_deaths(level.grid, seed)) for seed in range(clumsy_tries))
            report["clumsy_deaths"] = fmean(deaths)
        if player:
            report["player_restarts"] = list(player.attempt(level.grid).playthrough.restarts)
    return reports


def _report(named: NamedLevel, task: str) -> Report:
    level = PlayedLevel(named.grid, play_named(named))
    segments = range(1, level.segments)
    terms = {k: term_values(term, level, segments).tolist() for k, term in BENCHMARK_TERMS.items()}
    total = sum(weight * sum(terms[key]) for key, weight in TASKS[task].weights.items())
    return {
        "path": named.name,
        "columns": named.grid.shape[1],
        "playable": not level.restarts,
        "restarts": restarts_of(level),
        "return": float(total),
        "terms": terms,
    }


def print_table(reports: list[Report], task: str) -> None:
    weights = TASKS[task].weights
    has_deaths, has_player = (key in reports[0] for key in ("clumsy_deaths", "player_restarts"))
    numbers = ["columns", "return", *weights, *["clumsy deaths"] * has_deaths]
    rows = [["level", *numbers, "the runner", "the solver", *["the player"] * has_player]]
    for report in reports:
        parts = (weight * sum(report["terms"][name]) for name, weight in weights.items())
        deaths = [report["clumsy_deaths"]] if has_deaths else []
        cells = (f"{value:.2f}" for value in (report["return"], *parts, *deaths))
        verdicts = [runner_verdict(report["restarts"]), report["verdict"]]
        if has_player:
            verdicts.append(runner_verdict(report["player_restarts"]))
        rows.append([report["path"], str(report["columns"]), *cells, *verdicts])
    workbench.print_table(rows, wrap=True)
    playable, solved = (sum(each[key] for each in reports) for key in ("playable", "solved"))
    click.echo(f"{playable} of {len(reports)} playable by the runner, and {solved} solved.")
    if has_player:
        click.echo(f"The player wins {sum(not each['player_restarts'] for each in reports)}.")
