from dataclasses import asdict
from pathlib import Path

import click

from workbench.cli import shared
from workbench.cli.tables import print_table
from workbench.core.paths import user_path


@click.command("compare")
@click.argument("paths", metavar="DIR...", nargs=-1, required=True)
@click.option("--out", metavar="FILE.html", help="The report.  [default: DIR/report.html]")
@click.option("--csv", "csv_path", metavar="FILE", help="Also write the table as CSV.")
@shared.json_flag
def command(paths: tuple[str, ...], out: str | None, csv_path: str | None, as_json: bool) -> None:
    """Compare the runs in some folders, in a table and an HTML report."""
    from workbench.experiments.comparing import compare
    from workbench.experiments.groups import table_rows, write_csv

    report = user_path(out or Path(paths[0], "report.html"))
    with shared.own_stdout():
        groups = compare(*paths, report=report)
    if csv_path:
        write_csv(groups, user_path(csv_path))
    if as_json:
        shared.print_json({"groups": [asdict(group) for group in groups], "report": str(report)})
        return
    print_table(table_rows(groups), numeric=True)
    click.echo(f"\nThe report is in {report}")
