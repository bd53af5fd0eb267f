import json
from pathlib import Path

import click

import workbench
from workbench_olgen.cli import shared


@click.command("pack")
@click.argument("path", metavar="RUN", type=shared.PATH)
@click.option("--out", type=shared.PATH, help="A .json file.  [default: pack.json, or a free name]")
@click.option("--sampler", type=shared.PATH, help="Also write the JavaScript that reads it.")
@click.option("--page", type=shared.PATH, help="Also write a page that scrolls its endless level.")
@shared.trust_flag
@workbench.force_flag
@workbench.json_flag
def command(
    path: Path,
    out: Path | None,
    sampler: Path | None,
    page: Path | None,
    trust: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write a designer as one JSON file under 1 MB, which makes levels with no Python."""
    from workbench_olgen.design.designer import Designer
    from workbench_olgen.design.pack.packing import pack_text, page_text, sampler_text

    out = _checked(out, "--out", [".json"], force) or workbench.free_path("pack.json")
    sampler = _checked(sampler, "--sampler", [".js", ".mjs"], force)
    page = _checked(page, "--page", [".html"], force)
    designer = Designer(path, trust=trust)
    with workbench.progress("Packing", announce=False):
        workbench.write_file(out, text := pack_text(designer))
    if sampler:
        workbench.write_file(sampler, sampler_text())
    if page:
        workbench.write_file(page, page_text(text))
    count, among = len(json.loads(text)["segments"]), len(designer.repertoire)
    if as_json:
        paths = {"pack": str(out), "sampler": sampler and str(sampler), "page": page and str(page)}
        workbench.print_json(paths | {"bytes": len(text), "segments": count, "repertoire": among})
        return
    what = f"{len(text) / 1000:,.0f} kB, with {count:,} of the designer's {among:,} segments"
    click.echo(click.format_filename(f"Wrote {out}: {what}"))
    for each in filter(None, (sampler, page)):
        click.echo(click.format_filename(f"Wrote {each}"))


def _checked(path: Path | None, flag: str, suffixes: list[str], force: bool) -> Path | None:
    if path and path.suffix.lower() not in suffixes:
        raise workbench.UserError(f"{flag} must end in {' or '.join(suffixes)}, unlike {path}.")
    return path and workbench.output_path(path, _is_ours, force=force)


def _is_ours(file: Path) -> bool:
    """A game's project has much JSON, JavaScript and HTML that must not be replaced."""
    from workbench_olgen.design.pack.packing import MAX_BYTES, sampler_text

    with file.open("rb") as opened:
        data = opened.read(2 * MAX_BYTES)
    return b'{"format":"olgen-pack",' in data or data == sampler_text().encode()
