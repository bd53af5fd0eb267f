import click

from workbench.cli.tables import print_table


@click.command("info")
@click.argument("name")
def command(name: str) -> None:
    """Show a component's options and presets; `info config` shows the host's."""
    from workbench.config.reference import describe_component

    for index, section in enumerate(describe_component(name)):
        if index:
            click.echo()
        if isinstance(section, str):
            click.echo(section)
        else:
            print_table(([f"  {key} = {value}", text] for key, value, text in section), wrap=True)
