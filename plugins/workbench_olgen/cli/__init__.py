"""`workbench olgen`. Each command imports what it needs when it runs, so `--help` is quick."""

import importlib
import pkgutil

import click

# A module of one of these names holds a `command`. The others here are their parts.
_COMMANDS = (
    "benchmark convert generate map measure play render replay score solve studio train_decoder"
)


@click.group(
    commands=[
        importlib.import_module(f"{__name__}.{module.name}").command
        for module in pkgutil.iter_modules(__path__)
        if module.name in _COMMANDS.split()
    ]
)
def olgen() -> None:
    """Generate, solve, score, measure, convert, draw and play platformer levels."""
