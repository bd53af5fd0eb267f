from dataclasses import asdict
from pathlib import Path

import click

import workbench
from workbench_olgen.cli import shared


@click.command("benchmark")
@click.argument("run", metavar="DIR_OR_H5", type=shared.PATH)
@click.option("--levels", type=shared.Count(2, 10**6), default=500, help="How many.")
@click.option("--starts", type=shared.PATH, help="A .npy of first latent vectors, used in turn.")
@shared.seed_flag
@shared.trust_flag
@shared.json_flag
def command(
    run: Path, levels: int, starts: Path | None, seed: int, trust: bool, as_json: bool
) -> None:
    """Measure a policy's reward and diversity by the published protocol."""
    from threadpoolctl import threadpool_limits

    from workbench_olgen.decoders.decoder import read_starts
    from workbench_olgen.design.benchmark import PROTOCOL_STEPS, measure
    from workbench_olgen.design.sampling import design_levels, factory_of

    view = workbench.load_run(run, trust=trust)
    factory = factory_of(view)
    firsts = read_starts(starts) if starts else factory.starts
    with threadpool_limits(1):
        grids = design_levels(view, levels, PROTOCOL_STEPS, seed, firsts)
        shown = shared.with_progress(grids, levels, "Playing")
        result = measure(factory.options.task, shown)
    if as_json:
        shared.print_json(asdict(result))
        return
    terms = ", ".join(f"{name} {value:.2f}" for name, value in result.terms.items())
    click.echo(f"return     {result.mean_return:.2f} ± {result.std_return:.2f} ({terms})")
    click.echo(f"diversity  {result.diversity:,.0f}")
    click.echo(f"playable   {result.playable_share:.2%} of segments, in {levels} levels")
