from pathlib import Path

import click

import workbench
from workbench_olgen.cli import shared


@click.command("generate")
@click.argument("run", metavar="DIR_OR_H5", type=shared.PATH)
@click.option("--levels", type=shared.Count(1, 10**6), required=True, help="How many.")
@click.option("--steps", type=shared.Count(1, 5000), default=25, help="Segments after the first.")
@click.option("--out", type=shared.PATH, required=True, help="The folder for the .txt files.")
@shared.seed_flag
@shared.trust_flag
def command(run: Path, levels: int, steps: int, out: Path, seed: int, trust: bool) -> None:
    """Sample levels from a trained policy."""
    from workbench_olgen.design.sampling import design_levels
    from workbench_olgen.formats.text import level_text

    digits = max(3, len(str(levels)))
    paths = [out / f"level-{number:0{digits}d}.txt" for number in range(1, levels + 1)]
    if taken := next((path for path in paths if path.exists()), None):
        raise workbench.UserError(f"{taken} is already there. Choose another --out.")
    grids = design_levels(workbench.load_run(run, trust=trust), levels, steps, seed)
    for grid, path in zip(shared.with_progress(grids, levels, "Designing"), paths, strict=True):
        out.mkdir(parents=True, exist_ok=True)
        path.write_text(level_text(grid))
    click.echo(f"Wrote {levels} levels to {out}")
