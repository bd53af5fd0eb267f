"""Drawing curves with their intervals, for the report and for `plot`."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from workbench.core.state import Array
from workbench.experiments.across_tasks import Aggregate
from workbench.experiments.estimates import bootstrap_interval, interquartile_mean

AXES = {"step": "steps", "time": "seconds"}
# Names from users stay text. Journals ask for fonts that are not of Type 3.
SETTINGS: Any = {"text.parse_math": False, "pdf.fonttype": 42, "svg.hashsalt": "workbench"}
_CURVE_POINTS = 100
_DASHES = ("-", "--", ":", "-.")


def style_of(index: int) -> dict[str, Any]:
    colours = matplotlib.color_sequences["tab10"]
    lap, place = divmod(index, len(colours))
    return {"color": matplotlib.colors.to_hex(colours[place]), "linestyle": _DASHES[lap % 4]}


def prepare(axes: Axes, x_label: str, y_label: str, title: str = "") -> None:
    axes.set(xlabel=x_label, ylabel=y_label, title=textwrap.fill(title, 40))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if x_label == AXES["step"]:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def draw_curves(axes: Axes, curves: Sequence[Array], style: dict[str, Any]) -> None:
    """The interquartile mean with its interval, over the stretch that all the runs cover."""
    if not (curves := [_thinned(curve) for curve in curves if len(curve)]):
        return
    first, last = max(curve[0, 0] for curve in curves), min(curve[-1, 0] for curve in curves)
    places = np.linspace(first, max(first, last), _CURVE_POINTS)
    values = np.array([np.interp(places, *curve.T) for curve in curves])
    axes.plot(places, interquartile_mean(values), marker="o" if last <= first else "", **style)
    low, high = bootstrap_interval(values)
    _band(axes, places, low, high, style)


def draw_profiles(
    axes: Axes, results: Sequence[Aggregate], styles: dict[str, dict[str, Any]]
) -> None:
    prepare(axes, "normalised score τ", "share of runs that score above τ")
    for each in results:
        shares, low, high = np.transpose(each.profile)
        axes.plot(each.thresholds, shares, **styles[each.method])
        _band(axes, np.array(each.thresholds), low, high, styles[each.method])


def _band(axes: Axes, places: Array, low: Array, high: Array, style: dict[str, Any]) -> None:
    axes.fill_between(places, low, high, color=style["color"], alpha=0.18, linewidth=0)


def _thinned(curve: Array) -> Array:
    """Means of neighbouring points, where there are many: single ones would be mostly noise."""
    if len(curve) < 2 * _CURVE_POINTS:
        return curve
    return np.array([part.mean(0) for part in np.array_split(curve, _CURVE_POINTS)])
