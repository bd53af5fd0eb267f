import click

from workbench.cli import shared
from workbench.cli.tables import print_table
from workbench.discovery.registry import installed


@click.command("list")
@shared.json_flag
def command(as_json: bool) -> None:
    """List the environments, agents and loggers, and their plugins."""
    registry = installed()
    kinds = dict.fromkeys(["envs", "agents", "loggers", *(kind for kind, _ in registry.components)])
    tables = {kind: registry.of_kind(kind) for kind in kinds}
    if as_json:
        sources = {kind: {n: c.source for n, c in table.items()} for kind, table in tables.items()}
        names = {kind: list(table) for kind, table in tables.items()}
        shared.print_json(names | {"sources": sources, "problems": registry.problems})
        return
    print_table(
        (
            row
            for kind, table in tables.items()
            for row in [[kind], *([f"  {name}", c.source, c.help] for name, c in table.items())]
        ),
        wrap=True,
    )
