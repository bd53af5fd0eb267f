import io
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

import workbench
from workbench_olgen.cli import shared

if TYPE_CHECKING:
    from workbench_olgen.game.game import NamedLevel
    from workbench_olgen.game.reviewer import Reviewer

_MOST_TILES = 200_000
_SUFFIXES = (".png", ".gif", ".mp4")
_MAP_SUFFIXES = (".tmx", ".tmj", ".tsx", ".tsj", ".ldtk")


@click.command("render")
@click.argument("paths", metavar="LEVEL...", nargs=-1, required=True, type=shared.PATH)
@shared.game_flag
@click.option(
    "--out",
    type=shared.PATH,
    help="A .png, or a .gif or .mp4 of the platformer.  [default: a free name like the level's]",
)
@workbench.force_flag
@click.option("--plain", is_flag=True, help="In a .png, leave out the paths and the verdicts.")
@click.option(
    "--seconds",
    type=shared.Count(1, 300),
    default=120,
    show_default=True,
    help="The most seconds of video.",
)
@shared.player_flag
@shared.trust_flag
@shared.legend_flag
def command(
    paths: tuple[Path, ...],
    game: str | None,
    out: Path | None,
    force: bool,
    plain: bool,
    seconds: int,
    player: Path | None,
    trust: bool,
    legend: str | None,
) -> None:
    """Draw levels with the hero's path and all that it can reach.

    The platformer's pictures have the runner's and the solver's paths, and its runner can be
    filmed. A trained --player takes the runner's place.
    """
    from workbench_olgen.formats.reading import read_levels
    from workbench_olgen.loading import load_game

    loaded = load_game(game)
    reviewer, levels = loaded.reviewer(), read_levels(paths, loaded, legend)
    if out is None:
        out = workbench.free_path(f"{paths[0].resolve().stem}.png")
    elif out.suffix.lower() not in _SUFFIXES:
        raise workbench.UserError(f"--out must end in .png, .gif or .mp4, unlike {out}.")
    else:
        art = partial(_as_art, [*levels, *loaded.corpus])
        out = workbench.output_path(out, _SUFFIXES, force=force, inputs=paths, precious=art)
    if player:
        reviewer = reviewer.with_player(player, trust)
    if out.suffix.lower() == ".png":
        _draw(reviewer, levels, out, plain)
    else:
        frames = reviewer.film([level.grid for level in levels])
        with workbench.progress("Filming", announce=False):
            workbench.write_video(out, islice(frames, seconds * reviewer.fps), reviewer.fps)
        if next(frames, None) is not None:
            click.echo(f"The video stops after {seconds} s; --seconds changes that.", err=True)
    click.echo(f"Wrote {click.format_filename(out)}")


def _draw(reviewer: "Reviewer", levels: list["NamedLevel"], out: Path, plain: bool) -> None:
    if len(levels) * max(level.grid.size for level in levels) > _MOST_TILES:
        raise workbench.UserError(f"A picture holds {_MOST_TILES:,} tiles. Draw fewer at once.")
    images = []
    for level in shared.with_progress(levels, len(levels), "Drawing"):
        if plain:
            images.append(reviewer.plain(level.grid))
            continue
        image, words = reviewer.judged(name := click.format_filename(level.name, True), level.grid)
        images.append(image)
        click.echo(f"{name}: {words}")
    reviewer.sheet(images).save(data := io.BytesIO(), "PNG")
    workbench.write_file(out, data.getvalue())


def _as_art(levels: list["NamedLevel"], path: Path) -> str | None:
    """A picture is a tileset's if a map that is being read, or a file beside it, names it."""
    files = {Path(level.name.rpartition("#")[0] or level.name) for level in levels}
    for folder in {path.parent, *(each.parent for each in files)}:
        for file in folder.iterdir() if folder.is_dir() else ():
            is_map = file.suffix.lower() in _MAP_SUFFIXES and file.is_file()
            if is_map and any(f'{c}{path.name}"'.encode() in file.read_bytes() for c in '"/'):
                return f"a picture that {file.name} uses"
    return None
