import click

from workbench.cli import shared


@click.command("inspect")
@click.argument("path", metavar="DIR_OR_H5")
@shared.json_flag
def command(path: str, as_json: bool) -> None:
    """Show where a run or a checkpoint stands."""
    from workbench.storage.checkpoint import inspect

    shared.print_summary(inspect(path), as_json)
