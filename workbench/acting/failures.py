"""Turning errors in an environment's or a plugin's own code into messages."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workbench.core.errors import RunError, UserError, describe

_log = logging.getLogger("workbench")


@contextmanager
def reporting_failure(what: str, kind: type[Exception] = UserError) -> Iterator[None]:
    """Raise any other error as `kind`, with `what` failed and the line that raised it."""
    try:
        yield
    except (UserError, RunError):
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise kind(f"{what}: {describe(error)} ({frame.filename}, line {frame.lineno}).") from error


def close_with_warning(close: Callable[[], object]) -> None:
    """A failure to close must hide neither a result nor an earlier error."""
    try:
        close()
    except (Exception, SystemExit) as error:
        _log.warning("Warning: the environment failed to close (%s).", describe(error))
