"""`workbench olgen`. Each command imports what it needs when it runs, so `--help` is quick."""

import click

from workbench_olgen.cli import benchmark, generate, play, render, replay, score, train_decoder

_MODULES = (score, replay, generate, benchmark, render, play, train_decoder)


@click.group(commands=[module.command for module in _MODULES])
def olgen() -> None:
    """Score, generate, draw and play platformer levels."""
