"""Running the command line, and reading what runs leave behind."""

import atexit
import contextlib
import functools
import io
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from click.testing import CliRunner
from filelock import FileLock

from workbench.cli.main import main, workbench

ROOT = Path(__file__).parents[1]
SMALL = {"agent__hidden": [16], "agent__batch_size": 16, "agent__warmup": 50}

# Under nohup or `&` these are ignored, which commands would inherit. A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def made_once(tmp_path_factory, name, make):
    """A folder that `make` has filled, in whichever test process asked first. Only read it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / f"shared-{name}"
    with FileLock(folder.with_suffix(".lock")):
        if not (done := folder.with_suffix(".done")).exists():
            folder.mkdir()
            make(folder)
            done.touch()
    return folder


def start(command, env=None, **options):
    """`command` is split at spaces, unless it is a list."""
    words = command.split() if isinstance(command, str) else map(str, command)
    folders = filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")])
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(folders)} | (env or {})
    process = subprocess.Popen(
        [sys.executable, "-m", "workbench", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=variables,
        **options,
    )
    atexit.register(process.kill)  # a failed test must leave no endless run
    return process


def cli(command, status=0, **options):
    process = start(command, **options)
    out, err = process.communicate(timeout=600)
    assert process.returncode == status, err
    return subprocess.CompletedProcess(command, status, out, err)


def here(command, status=0):
    """As `cli`, in this process, which saves the imports. Prints from C are not caught."""
    words = command.split() if isinstance(command, str) else list(map(str, command))
    out, err = io.StringIO(), io.StringIO()
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            mock.patch.multiple(sys, argv=["workbench", *words], stdout=out, stderr=err)
        )
        # With no handler of pytest's, warnings would go to standard error.
        logging.getLogger("workbench").addHandler(handler := logging.StreamHandler(err))
        stack.callback(logging.getLogger("workbench").removeHandler, handler)
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    assert code == status, err.getvalue()
    return subprocess.CompletedProcess(command, status, out.getvalue(), err.getvalue())


def here_json(command):
    command = f"{command} --json" if isinstance(command, str) else [*command, "--json"]
    return json.loads(here(command).stdout)


def invoke(command):
    """A command's standard output, from this process. Its errors are raised."""
    words = command.split() if isinstance(command, str) else list(map(str, command))
    result = CliRunner().invoke(workbench, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def cli_json(command, **options):
    command = f"{command} --json" if isinstance(command, str) else [*command, "--json"]
    return json.loads(cli(command, **options).stdout)


def refusal(command, **options):
    """The message with which a user's mistake is refused. `options` need a process of its own."""
    result = cli(command, status=2, **options) if options else here(command, status=2)
    assert result.stdout == ""
    assert 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
    return result.stderr


def rows(folder, kind=None):
    """The rows of metrics.jsonl, without their times."""
    lines = Path(folder, "metrics.jsonl").read_text().splitlines()
    parsed = [{k: v for k, v in json.loads(line).items() if k != "time"} for line in lines]
    return [row for row in parsed if kind in (None, row["kind"])]


def contents(folder):
    """Each file's bytes, less the lock."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


@functools.cache
def closed_address():
    """A port that this process holds and never listens on, so that nothing else can answer."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    atexit.register(holder.close)
    return f"127.0.0.1:{holder.getsockname()[1]}"


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def is_alive(pid):
    """A process that has ended but that nothing has reaped does not count."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")
