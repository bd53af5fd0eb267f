from pathlib import Path

import click

from workbench_olgen.cli import shared


@click.command("play")
@click.argument("path", metavar="RUN_OR_LEVEL", type=shared.PATH)
@click.option("--watch", is_flag=True, help="Let the runner play.")
@click.option("--scale", type=click.IntRange(1, 8), default=3, help="Screen pixels for each one.")
@click.option("--seconds", type=shared.Count(1, 10**9), help="Close the window after this long.")
@shared.seed_flag
@shared.trust_flag
@shared.json_flag
def command(
    path: Path, watch: bool, scale: int, seconds: int | None, seed: int, trust: bool, as_json: bool
) -> None:
    """Play a policy's endless level, or a level file.

    Arrows or A and D walk, Space or Z jumps, X or Shift runs and throws, and Down ducks.
    N skips a place that you cannot pass. Esc quits.
    """
    from workbench_olgen.cli.window import import_pygame, show
    from workbench_olgen.design.stream import stream_segments
    from workbench_olgen.formats.text import read_level
    from workbench_olgen.platformer.players.course import Course

    import_pygame()
    if path.is_dir() or path.suffix.lower() in (".h5", ".hdf5"):
        grids = (segment.tiles for segment in stream_segments(path, seed=seed, trust=trust))
        course = Course(next(grids), grids, watch)
    else:
        course = Course(read_level(path), None, watch)
    fps = show(course, scale, seconds)
    column, failures = course.column + 1, course.failures
    if as_json:
        shared.print_json(
            {"column": column, "failures": failures, "finished": course.finished, "fps": fps}
        )
    else:
        click.echo(
            f"Reached column {column:,}, with {failures} fails, at {fps:.0f} frames a second."
        )
