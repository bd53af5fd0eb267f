from pathlib import Path

import click

from workbench_olgen.cli import shared


@click.command("score")
@click.argument("paths", metavar="LEVEL...", nargs=-1, required=True, type=shared.PATH)
@click.option("--task", type=click.Choice(["multifacet", "puzzle"]), default="multifacet")
@shared.json_flag
def command(paths: tuple[Path, ...], task: str, as_json: bool) -> None:
    """Play level files, or folders of them, and give their rewards."""
    from workbench_olgen.cli.score_report import print_table, report_levels
    from workbench_olgen.formats.text import read_levels

    reports = report_levels(list(read_levels(paths)), task)
    if as_json:
        shared.print_json(reports)
    else:
        print_table(reports, task)
