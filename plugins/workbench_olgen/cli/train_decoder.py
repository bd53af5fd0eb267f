from dataclasses import asdict
from pathlib import Path

import click

import workbench
from workbench_olgen.cli import shared


@click.command("train-decoder")
@click.argument("paths", metavar="FOLDER", nargs=-1, required=True, type=shared.PATH)
@click.option("--out", type=shared.PATH, required=True, help="The decoder's .h5 file.")
@click.option("--updates", type=shared.Count(10, 10**8), default=18_000, show_default=True)
@click.option(
    "--stride",
    type=shared.Count(1, 10**5),
    default=1,
    show_default=True,
    help="Columns between the windows that it learns from.",
)
@shared.seed_flag
@shared.json_flag
def command(
    paths: tuple[Path, ...], out: Path, updates: int, stride: int, seed: int, as_json: bool
) -> None:
    """Learn a decoder from your own levels, for env.decoder."""
    from workbench_olgen.decoders.training import cut_windows, train
    from workbench_olgen.design.benchmark import survey
    from workbench_olgen.formats.text import read_levels

    sheet = out.with_suffix(".png")
    if out.suffix not in (".h5", ".hdf5"):
        raise workbench.UserError(f"--out must end in .h5, unlike {out}.")
    if out.exists():
        raise workbench.UserError(f"{out} is already there. Remove it, or choose another --out.")
    levels = [level.grid for level in read_levels(paths)]
    windows = cut_windows(levels, stride)
    out.parent.mkdir(parents=True, exist_ok=True)
    click.echo(f"Learning from {len(windows):,} windows of {len(levels):,} levels.", err=True)
    ticks = shared.with_progress(range(updates), updates, "Training")
    decoder = train(windows, updates, seed, lambda: next(ticks))
    next(ticks, None)
    decoder.save(out)
    result, picture = survey(decoder)
    picture.save(sheet)
    if as_json:
        shared.print_json(asdict(result) | {"decoder": str(out), "samples": str(sheet)})
        return
    click.echo(f"playable   {result.playable_share:.1%} of segments under random actions")
    click.echo(f"diversity  {result.diversity:,.0f}")
    click.echo(f"samples    {sheet}")
    click.echo(f"decoder    {out}, for --set env.decoder={out}")
