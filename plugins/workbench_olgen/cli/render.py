from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

import workbench
from workbench_olgen.cli import shared

if TYPE_CHECKING:
    from workbench_olgen.formats.text import NamedLevel

_MOST_TILES = 200_000


@click.command("render")
@click.argument("paths", metavar="LEVEL...", nargs=-1, required=True, type=shared.PATH)
@click.option(
    "--out",
    type=shared.PATH,
    help="A .png, or a .gif or .mp4 of a playthrough.  [default: the first level's name, here]",
)
@click.option("--plain", is_flag=True, help="In a .png, leave out the runner's path and failures.")
@click.option(
    "--seconds",
    type=shared.Count(1, 300),
    default=120,
    show_default=True,
    help="Of video, at most.",
)
def command(paths: tuple[Path, ...], out: Path | None, plain: bool, seconds: int) -> None:
    """Draw levels with the runner's path and failures, or film the runner in them."""
    from workbench_olgen.formats.text import read_levels

    levels = list(read_levels(paths))
    out = out or Path(f"{paths[0].resolve().stem}.png")
    if out.suffix.lower() == ".png":
        _draw(levels, out, plain)
    elif out.suffix.lower() in (".gif", ".mp4"):
        _film(levels, out, seconds)
    else:
        raise workbench.UserError(f"--out must end in .png, .gif or .mp4, unlike {out}.")
    click.echo(f"Wrote {out}")


def _draw(levels: list["NamedLevel"], out: Path, plain: bool) -> None:
    from workbench_olgen.platformer.drawing.levels import draw_level, draw_played, stack

    grids = [level.grid for level in levels]
    if len(grids) * max(grid.size for grid in grids) > _MOST_TILES:
        raise workbench.UserError(f"A picture holds {_MOST_TILES:,} tiles. Draw fewer at once.")
    out.parent.mkdir(parents=True, exist_ok=True)
    stack([draw_level(grid) if plain else draw_played(grid) for grid in grids]).save(out)


def _film(levels: list["NamedLevel"], out: Path, seconds: int) -> None:
    from workbench_olgen.platformer.drawing.screen import FPS, film

    frames = (frame for level in levels for frame in film(level.grid))
    workbench.write_video(out, islice(frames, seconds * FPS), FPS)
    if next(frames, None) is not None:
        click.echo(f"The video stops after {seconds} s; --seconds changes that.", err=True)
