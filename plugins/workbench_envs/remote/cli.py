"""`workbench serve`."""

import os
import signal
import sys

import click

import workbench


@click.command("serve")
@click.option(
    "--env", metavar="ENV", required=True, help="The environment, as for `workbench run`."
)
@click.option(
    "--set",
    "assignments",
    metavar="KEY=VALUE",
    multiple=True,
    help="A setting: env.*, wrappers or frame_stack.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Address to listen on. There is no authentication.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    help="Port to listen on; 0 picks a free one.  [default: 8000]",
)
@click.option(
    "--max-connections",
    type=click.IntRange(1),
    default=8,
    show_default=True,
    help="Limit on WebSocket clients.",
)
@click.option(
    "--max-message-bytes",
    type=click.IntRange(64),
    default=1 << 20,
    show_default=True,
    help="Limit on a request's size.",
)
def serve(
    env: str,
    assignments: tuple[str, ...],
    host: str,
    port: int,
    max_connections: int,
    max_message_bytes: int,
) -> None:
    """Put an environment behind OpenEnv's protocol, until Ctrl-C."""
    from workbench_envs.remote.server import listen, make_server

    settings = workbench.parse_settings(assignments)

    def make(task: str | None) -> workbench.Env:
        return workbench.make_env(env, settings | ({"env.task": task} if task else {}))

    try:
        with listen(host, port) as listener:
            server = make_server(env, make, listener, max_connections, max_message_bytes)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            shown = f"[{host}]" if ":" in host else host
            click.echo(f"Serving {env} at http://{shown}:{listener.getsockname()[1]}")
            server.run([listener])
    except KeyboardInterrupt:
        # There is nothing to save, and the threads of connected clients would be waited for.
        sys.stdout.flush()
        os._exit(0)
