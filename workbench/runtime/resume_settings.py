"""The settings of a resume: those in last.h5, edits to config.toml, and the user's flags."""

import itertools
import logging
import shutil
import tomllib
from dataclasses import dataclass
from typing import Any

import tomli_w

from workbench.config.files import read_file
from workbench.config.plan import Plan, make_plan
from workbench.config.schema import PLACE_KEYS, RECORD_KEYS
from workbench.config.settings import Settings, flat, merged, nested
from workbench.config.values import fingerprint
from workbench.core.errors import UserError
from workbench.core.options import MayChange, fields
from workbench.discovery.registry import Registry
from workbench.storage import atomic
from workbench.storage.checkpoint import Checkpoint
from workbench.storage.run_folder import RunFolder

_STOPPING_KEYS = ("budget", "target_return", "max_episodes", "time_limit")
_MAY_CHANGE = (*_STOPPING_KEYS, *PLACE_KEYS, *RECORD_KEYS, "threads", "device")

_log = logging.getLogger("workbench")


@dataclass(frozen=True)
class ResumePlans:
    """A run's plan in each of the three layers of a resume."""

    saved: Plan  # as of last.h5
    in_file: Plan  # as config.toml has it now
    final: Plan  # with the user's flags

    @classmethod
    def of(
        cls, folder: RunFolder, last: Checkpoint | None, given: Settings, registry: Registry
    ) -> "ResumePlans":
        stored = last.config if last else nested(read_file(folder.config))
        saved = in_file = make_plan(stored, registry)
        if last and folder.config.exists():
            try:
                written = nested(read_file(folder.config))
                # Early releases left every null out of the file, which is no edit.
                if fingerprint(written) != fingerprint(_without_nulls(stored)):
                    stored = {"horizon": saved.config.horizon} | written
                    in_file = make_plan(stored, registry)
            except UserError as error:
                raise UserError(f"{error}\n{_how_to_undo(folder)}") from error
        return cls(saved, in_file, make_plan(merged(stored, given), registry))

    @property
    def is_edited(self) -> bool:
        return bool(_changed_keys(self.saved, self.in_file))

    def check_changes(self, folder: RunFolder) -> None:
        marked = (
            prefix + key
            for prefix, options in self.final.components()
            for key, field in fields(type(options))
            if MayChange in field.metadata
        )
        free = tuple(f"{key}." for key in (*_MAY_CHANGE, *marked))
        for key in _changed_keys(self.saved, self.final):
            if not f"{key}.".startswith(free):
                is_edit = key in _changed_keys(self.saved, self.in_file)
                raise UserError(
                    f"{key} cannot change on a resume. Start a new run, with --init-from to keep "
                    "the policy." + f"\n{_how_to_undo(folder)}" * is_edit
                )

    def write_config(self, folder: RunFolder) -> None:
        """Bring config.toml up to date. What a user has written in it is kept in a copy."""
        if folder.config.exists():
            if not _changed_keys(self.in_file, self.final):
                return
            if not _is_as_we_write(folder.config.read_bytes()):
                names = (folder.path / f"config.kept-{n}.toml" for n in itertools.count(1))
                kept = shutil.copyfile(folder.config, next(n for n in names if not n.exists()))
                _log.warning("Warning: your edited %s is kept as %s.", folder.config.name, kept)
        atomic.write_text(folder.config, self.final.toml())


def _how_to_undo(folder: RunFolder) -> str:
    return f"Undo the edit to {folder.config}, or delete that file to go on as last saved."


def _changed_keys(before: Plan, after: Plan) -> list[str]:
    old, new = (
        {key: fingerprint(value) for key, value in flat(plan.settings())}
        # A logger with no options has no value of its own to compare.
        | {f"loggers.{name}": str(bool(logger)) for name, logger in plan.loggers.items()}
        for plan in (before, after)
    )
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def _is_as_we_write(data: bytes) -> bool:
    """If so, it has no comment or layout of the user's that writing it again would lose."""
    try:
        return tomli_w.dumps(tomllib.loads(data.decode())).encode() == data.replace(b"\r\n", b"\n")
    except ValueError:
        return False
