"""The comparison as one HTML file, with its pictures inside."""

import base64
import io
import logging
import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from workbench.core.errors import UserError, describe
from workbench.core.state import Array
from workbench.discovery.registry import installed
from workbench.experiments.estimates import bootstrap_interval, interquartile_mean
from workbench.experiments.groups import Group, metric_names, table_rows
from workbench.experiments.metrics import read_rows
from workbench.interfaces.environment import Environment, Exhibit
from workbench.runtime.loading import load_run
from workbench.storage import atomic
from workbench.storage.checkpoint import inspect
from workbench.storage.run_folder import RunFolder

_CURVE_POINTS = 100
_DASHES = ("-", "--", ":", "-.")
_RETURNS = {"Evaluation": ("eval", "mean_return"), "Training": ("train", "recent_return")}
_AXES = {"step": "steps", "time": "seconds"}

_log = logging.getLogger("workbench")


def write_report(groups: list[Group], path: Path) -> None:
    exhibits = [list(_exhibits(group)) for group in groups]
    with matplotlib.rc_context({"text.parse_math": False}):
        plots = dict(_curve_plots(groups)) | dict(_exhibit_plots(exhibits))
    pictures = [
        (group.label, _png(each[0].picture))
        for group, each in zip(groups, exhibits, strict=True)
        if each and each[0].picture is not None
    ]
    header, *rows = table_rows(groups)
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    page = (
        jinja2.Environment(autoescape=True)
        .from_string(source)
        .render(
            header=header,
            rows=[(_style(index), row) for index, row in enumerate(rows)],
            plots=plots,
            pictures=pictures,
        )
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_text(path, page)


def is_report(path: Path) -> bool:
    """Whether `write_report` wrote this file."""
    return b"<title>Comparison of runs</title>" in path.read_bytes()


def _style(index: int) -> dict[str, Any]:
    colours = matplotlib.color_sequences["tab10"]
    lap, place = divmod(index, len(colours))
    return {"color": matplotlib.colors.to_hex(colours[place]), "linestyle": _DASHES[lap % 4]}


def _curve_plots(groups: list[Group]) -> Iterator[tuple[str, str]]:
    rows = {run: _periodic_rows(run) for group in groups for run in group.runs}
    plots = [
        (f"{title} against {unit}", kind, axis, metric, "return")
        for title, (kind, metric) in _RETURNS.items()
        for axis, unit in _AXES.items()
    ]
    plots += [
        (f"{name} against steps", "eval", "step", name, name) for name in metric_names(groups)
    ]
    for title, kind, axis, metric, y_label in plots:
        figure, axes = _figure(_AXES[axis], y_label)
        for index, group in enumerate(groups):
            curves = [_curve(rows[run], kind, axis, metric) for run in group.runs]
            _draw_curve(axes, [curve for curve in curves if len(curve)], _style(index))
        if axes.lines:
            yield title, _svg(figure)


def _periodic_rows(run: str) -> list[dict[str, Any]]:
    try:
        return [row for row in read_rows(RunFolder(Path(run))) if row["kind"] != "episode"]
    except UserError as error:
        _log.warning("Warning: %s That run is in the table, and not in the plots.", error)
        return []


def _curve(rows: list[dict[str, Any]], kind: str, axis: str, metric: str) -> Array:
    """float64 (points, 2)."""
    known = (row for row in rows if row["kind"] == kind and row.get(metric) is not None)
    return np.array([(row[axis], row[metric]) for row in known if math.isfinite(row[metric])])


def _draw_curve(axes: Axes, curves: list[Array], style: dict[str, Any]) -> None:
    """The interquartile mean with its interval, over the stretch that all the runs cover."""
    if not curves:
        return
    first, last = max(curve[0, 0] for curve in curves), min(curve[-1, 0] for curve in curves)
    places = np.linspace(first, max(first, last), _CURVE_POINTS)
    values = np.array([np.interp(places, *curve.T) for curve in curves])
    axes.plot(places, interquartile_mean(values), marker="o" if last <= first else "", **style)
    low, high = bootstrap_interval(values)
    axes.fill_between(places, low, high, color=style["color"], alpha=0.18, linewidth=0)


def _exhibits(group: Group) -> Iterator[Exhibit]:
    try:
        # Build no environment that has nothing to show.
        if (
            installed().find("envs", inspect(group.runs[0]).env).load().exhibit
            is Environment.exhibit
        ):
            return
        for path in group.runs:
            run = load_run(path)
            with closing(run.environment) as environment:
                if exhibit := environment.exhibit(run):
                    yield exhibit
    except Exception as error:
        # A plugin's code runs here, and the rest of the report does not depend on it.
        cause = describe(error)
        _log.warning("Warning: the report shows no samples of %s: %s", group.label, cause)


def _exhibit_plots(exhibits: list[list[Exhibit]]) -> Iterator[tuple[str, str]]:
    for labels in dict.fromkeys((e.x_label, e.y_label) for each in exhibits for e in each):
        figure, axes = _figure(*labels)
        for index, each in enumerate(exhibits):
            shown = [e for e in each if (e.x_label, e.y_label) == labels]
            axes.scatter([e.x for e in shown], [e.y for e in shown], color=_style(index)["color"])
        yield f"{labels[1].capitalize()} against {labels[0]}, a point for each run", _svg(figure)


def _figure(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _svg(figure: Figure) -> str:
    figure.savefig(data := io.BytesIO(), format="svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(data.getvalue()).decode()}"


def _png(picture: Array) -> str:
    Image.fromarray(picture).save(data := io.BytesIO(), format="png")
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
