from dataclasses import asdict
from pathlib import Path

import click

from workbench.cli import shared


@click.command("compare")
@click.argument("paths", metavar="DIR...", nargs=-1, required=True)
@click.option("--out", metavar="FILE.html", help="The report.  [default: DIR/report.html]")
@click.option("--csv", "csv_path", metavar="FILE", help="Also write the table as CSV.")
@shared.json_flag
def command(paths: tuple[str, ...], out: str | None, csv_path: str | None, as_json: bool) -> None:
    """Compare the runs in some folders, in a table and an HTML report."""
    from workbench.experiments.comparing import compare, table_rows, write_csv

    report = out or Path(paths[0], "report.html")
    with shared.own_stdout():
        groups = compare(*paths, report=report)
    if csv_path:
        write_csv(groups, Path(csv_path))
    if as_json:
        shared.print_json({"groups": [asdict(group) for group in groups], "report": str(report)})
        return
    rows = table_rows(groups)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for label, *cells in rows:
        click.echo("  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
    click.echo(f"\nThe report is in {report}")
