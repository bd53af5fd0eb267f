from dataclasses import asdict
from typing import Any

import click

from workbench.cli import shared
from workbench.cli.tables import print_table

_HEADER = ["run", "environment", "agent", "seed", "status", "steps", "progress", "score"]


@click.command("runs")
@click.argument("path", metavar="[DIR]", default="runs")
@shared.json_flag
def command(path: str, as_json: bool) -> None:
    """List the runs in a folder, live ones included.  [default: runs]"""
    from workbench.experiments.listing import list_runs

    runs = [
        asdict(each.summary) | {"seed": each.seed, "score": each.score} for each in list_runs(path)
    ]
    if as_json:
        shared.print_json(runs)
    elif runs:
        print_table([_HEADER, *map(_row, runs)])
    else:
        click.echo(f"There is no run in {path}.")


def _row(run: dict[str, Any]) -> list[str]:
    progress = f"{run['steps']:,}", f"{min(100 * run['steps'] // run['budget'], 100)}%"
    score = "" if run["score"] is None else f"{run['score']:.2f}"
    return [
        *(str(run[key]) for key in ("path", "env", "agent", "seed", "status")),
        *progress,
        score,
    ]
