"""`workbench serve`."""

import os
import signal
import sys

import click

import workbench


@click.command("serve")
@click.option("--env", metavar="ENV", required=True, help="As for `workbench run`.")
@click.option(
    "--set",
    "assignments",
    metavar="KEY=VALUE",
    multiple=True,
    help="env.*, wrappers or frame_stack.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="It has no authentication.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    help="0 is any free one.  [default: 8000]",
)
@click.option("--max-connections", type=click.IntRange(1), default=8, show_default=True)
@click.option("--max-message-bytes", type=click.IntRange(64), default=1 << 20, show_default=True)
def serve(
    env: str,
    assignments: tuple[str, ...],
    host: str,
    port: int,
    max_connections: int,
    max_message_bytes: int,
) -> None:
    """Put an environment behind OpenEnv's protocol, until Ctrl-C."""
    from workbench_envs.remote.server import open_server

    settings = workbench.parse_settings(assignments)

    def make(task: str | None) -> workbench.Env:
        return workbench.make_env(env, settings | ({"env.task": task} if task else {}))

    server = open_server(make, host, port, max_connections, max_message_bytes)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        shown = f"[{host}]" if ":" in host else host
        click.echo(f"Serving {env} at http://{shown}:{server.socket.getsockname()[1]}")
        server.serve_forever()
    except KeyboardInterrupt:
        # There is nothing to save, and the threads of connected clients would be waited for.
        sys.stdout.flush()
        os._exit(0)
