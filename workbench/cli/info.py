import click


@click.command("info")
@click.argument("name")
def command(name: str) -> None:
    """Show a component's options and presets; `info config` shows the host's."""
    from workbench.config.reference import describe_component

    click.echo(describe_component(name))
