from pathlib import Path

import click

import workbench
from workbench_olgen.cli import shared

_MOST_TILES = 200_000


@click.command("render")
@click.argument("paths", metavar="LEVEL...", nargs=-1, required=True, type=shared.PATH)
@click.option("--out", type=shared.PATH, help="A .png.  [default: the first level's name, here]")
@click.option("--plain", is_flag=True, help="Leave out the runner's path and failures.")
def command(paths: tuple[Path, ...], out: Path | None, plain: bool) -> None:
    """Draw levels, with the runner's path and the places where it fails."""
    from workbench_olgen.platformer.drawing import draw_level, draw_played, stack
    from workbench_olgen.platformer.text import ROWS, read_levels

    grids = [level.grid for level in read_levels(paths)]
    out = out or Path(f"{paths[0].resolve().stem}.png")
    if out.suffix.lower() != ".png":
        raise workbench.UserError(f"--out must end in .png, unlike {out}.")
    if len(grids) * ROWS * max(grid.shape[1] for grid in grids) > _MOST_TILES:
        raise workbench.UserError(f"A picture holds {_MOST_TILES:,} tiles. Draw fewer at once.")
    out.parent.mkdir(parents=True, exist_ok=True)
    stack([draw_level(grid) if plain else draw_played(grid) for grid in grids]).save(out)
    click.echo(f"Wrote {out}")
