from dataclasses import asdict
from pathlib import Path

import click

from workbench.cli import shared
from workbench.cli.tables import print_table
from workbench.core.errors import UserError
from workbench.core.paths import user_path


@click.command("compare")
@click.argument("paths", metavar="DIR...", nargs=-1, required=True)
@click.option("--out", metavar="FILE.html", help="The report.  [default: DIR/report.html]")
@click.option("--csv", "csv_path", metavar="FILE", help="Also write the table as CSV.")
@shared.range_flag
@shared.json_flag
def command(
    paths: tuple[str, ...],
    out: str | None,
    csv_path: str | None,
    ranges: tuple[str, ...],
    as_json: bool,
) -> None:
    """Compare the runs in some folders, in a table and an HTML report."""
    from workbench.experiments.across_tasks import aggregate, aggregate_rows
    from workbench.experiments.comparing import compare
    from workbench.experiments.groups import by_task, table_rows, write_csv

    if csv_path and Path(csv_path).suffix.lower() not in (".csv", ".txt", ""):
        raise UserError(f"The table is CSV, so its name must end in .csv, unlike {csv_path}.")
    report = user_path(out) if out else _usual_report(user_path(paths[0]))
    bounds = shared.parse_ranges(ranges)
    with shared.own_stdout():
        groups = compare(*paths, report=report, ranges=bounds)
    results = aggregate(groups, bounds)
    if csv_path:
        write_csv(groups, user_path(csv_path))
    if as_json:
        across = [asdict(each) for each in results]
        shared.print_json(
            {"groups": list(map(asdict, groups)), "across_tasks": across, "report": str(report)}
        )
        return
    tables = [table_rows(each) for each in by_task(groups).values()]
    for rows in tables + [aggregate_rows(results)] * bool(results):
        print_table(rows, numeric=True, wrap=True)
        click.echo()
    click.echo(f"The report is in {report}")


def _usual_report(folder: Path) -> Path:
    from workbench.experiments.report import is_report

    path = folder / "report.html"
    if path.exists() and not is_report(path):
        raise UserError(f"{path} is not a report of ours, and would be replaced. Give --out.")
    return path
