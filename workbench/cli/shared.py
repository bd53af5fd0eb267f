"""Flags and output that several commands have in common."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from workbench.storage.checkpoint import Summary

json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
set_flag = click.option(
    "--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Any setting; repeatable."
)
trust_flag = click.option(
    "--trust", is_flag=True, help="Use the modules, URLs and commands that the files name."
)
executor_flag = click.option("--executor", metavar="NAME", help="local or ray.  [default: local]")
address_flag = click.option("--address", metavar="HOST:PORT", help="Of the Ray cluster.")
workers_flag = click.option("--workers", metavar="N", help="Jobs beside the learner; 0 is inline.")


def settings_from(assignments: Iterable[str], flags: dict[str, Any]) -> dict[str, Any]:
    """`checkpoint__every` in `flags` stands for `checkpoint.every`."""
    from workbench.config.settings import merged, nested, parse_settings

    given = {key.replace("__", "."): value for key, value in flags.items() if value is not None}
    return merged(nested(given), parse_settings(assignments))


def own_stdout() -> contextlib.AbstractContextManager[Any]:
    """Keep what environments print out of the command's result."""
    return contextlib.redirect_stdout(sys.stderr)


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, indent=2))


def print_rows(rows: Iterable[tuple[str, object]]) -> None:
    shown = [(label, value) for label, value in rows if value is not None]
    width = max(len(label) for label, _ in shown)
    for label, value in shown:
        click.echo(f"{label:<{width}}  {f'{value:.2f}' if isinstance(value, float) else value}")


def train_and_report(train: Callable[[], "Summary"], as_json: bool) -> None:
    from workbench.runtime.signals import Interrupted

    try:
        with own_stdout():
            summary = train()
    except Interrupted as interruption:
        print_summary(interruption.summary, as_json)
        click.echo(f"Saved. Go on with: workbench resume {interruption.summary.path}", err=True)
        sys.exit(128 + interruption.signal_number)
    print_summary(summary, as_json)


def print_summary(summary: "Summary", as_json: bool) -> None:
    if as_json:
        print_json(asdict(summary))
        return
    reason = f" ({summary.stopped_by})" if summary.stopped_by not in (None, "budget") else ""
    folder = Path(summary.path)
    outputs = summary.outputs if folder.is_dir() else {}
    print_rows(
        [
            ("run", f"{summary.agent} on {summary.env}, in {summary.path}"),
            ("status", summary.status + reason),
            ("steps", f"{summary.steps:,} of {summary.budget:,}, in {summary.seconds:,.0f} s"),
            ("updates", f"{summary.updates:,}"),
            ("episodes", f"{summary.episodes:,}"),
            ("recent return", summary.recent_return),
            ("last evaluation", summary.eval_return),
            *summary.policy_metrics.items(),
            ("best evaluation", summary.best_return),
            ("policy sha256", summary.policy_sha256),
            *((label, folder / path) for label, path in outputs.items()),
        ]
    )
