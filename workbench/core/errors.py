"""The errors that reach a user as a message and not as a traceback."""

import difflib
import importlib
import traceback
from collections.abc import Iterable
from types import ModuleType

from workbench.core.vocabulary import EXPLAINED, RENAMED

_LEFT_OUT_BY_MAKE_RUN = ("cma", "httpx", "jinja2", "matplotlib", "pandas", "ribs", "torch")


class UserError(Exception):
    """A mistake in what the user asked for. The message says how to put it right."""


class RunError(Exception):
    """Something failed while a run was going. Its last checkpoint is intact."""


class EnvironmentLostError(RunError):
    """Raise it from `reset` or `step` when something outside, such as a server, has failed.

    The run then stops with a checkpoint of that very step, less the episode that was going on.
    """


def did_you_mean(name: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence that suggests the closest known name, or else lists them."""
    names = sorted(known)
    by_lower_case, word = {each.lower(): each for each in names}, name.lower()
    if word in EXPLAINED and word not in by_lower_case:
        return EXPLAINED[word]
    # Another library's name is no misspelling of whichever of ours looks like it.
    close = (
        [each for each in RENAMED[word] if each in by_lower_case]
        if word in RENAMED
        else difflib.get_close_matches(word, by_lower_case, n=1)
    )
    if close:
        return f"Did you mean '{prefix}{by_lower_case[close[0]]}'?"
    return f"Choose from: {', '.join(names)}." if 0 < len(names) <= 30 else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of our extras, or give the line that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f"This needs the '{extra}' extra ({error}). "
            f"Install it with: pip install 'rl-workbench[{extra}]'"
        ) from error


def describe(error: BaseException, located: bool = False) -> str:
    """An exception in one line, and if `located`, with the place where it was raised."""
    text = " ".join(str(error).split())
    if isinstance(error, UserError | RunError):
        return text
    text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    if isinstance(error, ModuleNotFoundError) and error.name in _LEFT_OUT_BY_MAKE_RUN:
        return f"{text}, which `make install` or `pip install .` adds"
    if located and (frames := traceback.extract_tb(error.__traceback__)):
        return f"{text} ({frames[-1].filename}, line {frames[-1].lineno}, in {frames[-1].name})"
    return text
