from pathlib import Path

import click

import workbench
from workbench_olgen.cli import shared

# The platformer's solver's own limit, repeated here so that `--help` need not load numba.
_MAX_LIMIT = 2_000_000


@click.command("solve")
@click.argument("paths", metavar="LEVEL...", nargs=-1, required=True, type=shared.PATH)
@shared.game_flag
@click.option(
    "--limit",
    type=shared.Count(1, _MAX_LIMIT),
    help="The most states that the platformer's search may hold for one level.  [default: 500000]",
)
@click.option(
    "--out", type=shared.PATH, help="Write the buttons that win one platformer level, for `replay`."
)
@workbench.force_flag
@shared.legend_flag
@workbench.json_flag
def command(
    paths: tuple[Path, ...],
    game: str | None,
    limit: int | None,
    out: Path | None,
    force: bool,
    legend: str | None,
    as_json: bool,
) -> None:
    """Prove that levels can be finished, or say where the hero is stopped.

    It exits with 1 unless every level is solved.
    """
    from workbench_olgen.formats.reading import read_levels
    from workbench_olgen.loading import load_game

    loaded = load_game(game)
    reviewer, levels = loaded.reviewer(), read_levels(paths, loaded, legend)
    if out:
        buttons = reviewer.buttons()
        if len(levels) > 1:
            raise workbench.UserError(
                f"--out takes one level's buttons, and there are {len(levels)}. --json has all."
            )
        out = workbench.output_path(out, buttons.are_in, force=force, inputs=paths)
    reports, solved = [], 0
    for level in shared.with_progress(levels, len(levels), "Solving"):
        verdict = reviewer.solve(level.grid, limit)
        solved += verdict.solved
        if out and verdict.solved:
            workbench.write_file(out, buttons.that_win(verdict))
        if as_json:
            reports.append({"path": level.name} | verdict.report())
        else:
            click.echo(f"{click.format_filename(level.name)}: {reviewer.words(verdict)}")
    if as_json:
        workbench.print_json(reports)
    elif out and solved:
        click.echo(f"Wrote {click.format_filename(out)}")
    elif len(levels) > 1:
        click.echo(f"{solved} of {len(levels)} solved.")
    if out and not solved:
        click.echo(f"No buttons win, so {click.format_filename(out)} was not written.", err=True)
    if solved < len(levels):
        click.get_current_context().exit(1)
