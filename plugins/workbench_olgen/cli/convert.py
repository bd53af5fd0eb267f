from pathlib import Path

import click

import workbench
from workbench_olgen.cli import shared


@click.command("convert")
@click.argument("path", metavar="FILE", type=shared.PATH)
@click.option(
    "--out",
    type=shared.PATH,
    required=True,
    help="Text (.txt, .lvl, .lvls), a Tiled map (.tmx, .tmj, .json) or a picture (.png).",
)
@shared.legend_flag
@click.option("--force", is_flag=True, help="Replace a file that is already there.")
@shared.json_flag
def command(path: Path, out: Path, legend: str | None, force: bool, as_json: bool) -> None:
    """Convert levels to text or to Tiled maps.

    FILE is text, a Tiled map, CSV, lists in JSON, or a folder of these. Several levels go into
    one .lvls batch, or else into numbered files.
    """
    from workbench_olgen.formats.files import check_suffix, read_levels, write_file, write_level
    from workbench_olgen.formats.text import batch_text

    check_suffix(out.name)
    levels = read_levels(path, legend)
    is_batch = out.suffix.lower() == ".lvls"
    targets = [out] * len(levels) if is_batch else _numbered(out, len(levels))
    if not force and (taken := next((each for each in targets if each.exists()), None)):
        raise workbench.UserError(f"{taken} is already there. --force replaces it.")
    if is_batch:
        write_file(out, batch_text(level.grid for level in levels).encode())
    else:
        for level, target in zip(levels, targets, strict=True):
            write_level(level.grid, target)
    reports = [
        {"path": level.name, "out": str(target), "columns": level.grid.shape[1]}
        for level, target in zip(levels, targets, strict=True)
    ]
    if as_json:
        shared.print_json(reports)
    elif len(set(targets)) == 1:
        click.echo(f"Wrote {click.format_filename(out)}")
    else:
        for report in reports:
            click.echo(click.format_filename("Wrote {out} from {path}".format(**report)))


def _numbered(out: Path, count: int) -> list[Path]:
    if count == 1:
        return [out]
    digits = max(3, len(str(count)))
    return [out.with_stem(f"{out.stem}-{number:0{digits}d}") for number in range(1, count + 1)]
