import contextlib
import sys
from pathlib import Path

import click

from workbench_olgen.cli import shared


@click.command("studio")
@click.argument("run", metavar="RUN", type=shared.PATH)
@click.option(
    "--port", type=click.IntRange(0, 65535), help="0 is any free one.  [default: 8650, if free]"
)
@click.option(
    "--work",
    "file",
    type=shared.PATH,
    help="The file that keeps your work.  [default: RUN/studio.json]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@shared.player_flag
@shared.trust_flag
def command(
    run: Path,
    port: int | None,
    file: Path | None,
    no_browser: bool,
    player: Path | None,
    trust: bool,
) -> None:
    """Design and play levels in a local web page."""
    from threadpoolctl import threadpool_limits

    from workbench_olgen.design.designer import Designer
    from workbench_olgen.studio import server
    from workbench_olgen.studio.app import create_app
    from workbench_olgen.studio.work import Work, sole_use, usual_file

    designer, file = Designer(run, trust=trust), (file or usual_file(run)).resolve()
    learned = shared.open_player(player, trust)
    # The matrices are small, and idle BLAS threads would spin on the browser's cores.
    with server.listen(port) as listener, sole_use(file), threadpool_limits(1):
        app = create_app(Work(designer, file), run.resolve().name, learned)
        with contextlib.suppress(KeyboardInterrupt):
            click.echo(f"The studio is at {server.address(listener)} (Ctrl-C stops it)")
            if sys.stdout.isatty() and not no_browser:
                click.launch(server.address(listener))
            server.create_server(app).run([listener])
