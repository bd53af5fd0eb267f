"""From a sweep file to the list of its runs."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import Field, field_validator

from workbench.config.files import read_file
from workbench.config.schema import PLACE_KEYS
from workbench.config.settings import Settings, flat, merged, nested
from workbench.config.values import checked_copy, fingerprint, simplified
from workbench.core.errors import UserError
from workbench.core.options import Count, Options, validated
from workbench.core.paths import user_path
from workbench.core.quantities import parse_count

MAX_RUNS = 10_000
_LONGEST_NAME = 80

Spec = TypeVar("Spec", bound=Options)


class SweepFile(Options):
    """The keys of a sweep file."""

    base: dict[str, Any] = Field({}, description="Settings of every run.")
    runs: list[dict[str, Any]] = Field(
        [{}], min_length=1, description="Variants; each overrides base."
    )
    grid: dict[str, Any] = Field(
        {}, description="Grid search: a list of values for any key; all combinations run."
    )
    seeds: list[Count] | None = Field(
        None, min_length=1, description="A list of seeds, or how many; unset, the base's one."
    )

    @field_validator("seeds", mode="before")
    @classmethod
    def _from_count(cls, value: Any) -> Any:
        if value is None or is_sequence(value):
            return simplified(value)
        return list(range(min(parse_count(value), MAX_RUNS + 1)))


@dataclass(frozen=True)
class Variant:
    """One run of a sweep, before its settings are checked."""

    name: str  # of its folder
    settings: Settings


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def read_spec(model: type[Spec], source: str | Path | Mapping[str, Any]) -> Spec:
    values = checked_copy(source) if isinstance(source, Mapping) else read_file(source)
    try:
        return validated(model, values)
    except UserError as error:
        if values.keys() - model.model_fields.keys():
            raise UserError(f"{error} A run's own settings go under 'base'.") from None
        raise


def out_folder(source: str | Path | Mapping[str, Any], out: str | Path | None) -> Path:
    """The same each time, so that the same command goes on where it stopped."""
    if out is not None:
        return user_path(out)
    if isinstance(source, Mapping):
        raise UserError("Without a file to name the folder after, give `out`.")
    return Path("runs", Path(source).stem)


def expand(spec: SweepFile, under: Settings, over: Settings) -> list[Variant]:
    """`under` and `over` go beneath and above all that the file says."""
    axes = dict(flat(spec.grid))
    for key, values in axes.items():
        if not is_sequence(values) or len(values) == 0:
            raise UserError(f"Bad grid.{key}: give a list of at least one value, not {values!r}.")
    if spec.seeds and "seed" in axes:
        raise UserError("Give the seeds in 'seeds' or in the grid, not in both.")
    axes |= {"seed": spec.seeds} if spec.seeds else {}
    if len(spec.runs) * math.prod(map(len, axes.values())) > MAX_RUNS:
        raise UserError(f"This sweep has more than the limit of {MAX_RUNS:,} runs. Split it.")
    variants = {}
    for own in _combinations(spec.runs, axes):
        settings = merged(under, nested(spec.base), own, over)
        name = _folder_name(own, settings)
        variants[name] = Variant(name, settings)
    return list(variants.values())


def _combinations(runs: list[Settings], axes: dict[str, list[Any]]) -> Iterator[Settings]:
    for run, *values in itertools.product(runs, *axes.values()):
        yield merged(nested(run), nested(dict(zip(axes, values, strict=True))))


def _folder_name(own: Settings, settings: Settings) -> str:
    """What sets the run apart, and a hash of all the rest, so that an edited file reuses no run."""
    words = [
        str(value) if key.endswith(".name") else f"{key.rpartition('.')[2]}={value}"
        for key, value in flat(json.loads(fingerprint(own)))
        # URLs and headers may hold credentials.
        if key != "seed" and "://" not in str(value) and "headers" not in key.split(".")
    ]
    label = re.sub(r"[^A-Za-z0-9=.+-]+", "_", " ".join(words)).strip("_.-")[:_LONGEST_NAME]
    identity = {key: value for key, value in settings.items() if key not in (*PLACE_KEYS, "seed")}
    digest = hashlib.sha256(fingerprint(identity).encode()).hexdigest()[:8]
    seed = re.sub(r"\W", "_", str(json.loads(fingerprint(settings.get("seed", 0)))))
    return f"{label or 'run'}-{digest}-seed{seed}"
