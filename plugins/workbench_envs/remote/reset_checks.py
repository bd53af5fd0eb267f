"""Warnings for a server that drops a reset's seed or task.

OpenEnv's server passes on only the arguments that the environment's `reset` takes, and says
nothing of the rest.
"""

import json
import logging
from collections.abc import Callable

from workbench_envs.remote.dialects import Json, Reply
from workbench_envs.remote.errors import BadReplyError
from workbench_envs.remote.observations import ObservationFormat

_UNKNOWN_TASK = "no-such-task"

_log = logging.getLogger("workbench")


def check_seed(first: Reply, again: Reply, observed: ObservationFormat, server: str) -> bool:
    """Whether two resets with one seed began alike."""
    if _look_alike(first, again, observed):
        return True
    _log.warning(
        "Warning: %s ignores the seed: two resets with one seed began differently. So the seed "
        "does not decide this run. Its environment's reset must take `seed`, and use it.",
        server,
    )
    return False


def check_task(
    task: str,
    first: Reply,
    reset: Callable[[Json], Reply] | None,
    observed: ObservationFormat | None,
    server: str,
) -> None:
    """The task counts as used if the reply names it, or if an unknown one is treated otherwise.

    `reset` is None if no unknown task should be tried, and `observed` if the seed is ignored.
    """
    if json.dumps(task) in json.dumps([first.observation, first.metadata]):
        return
    if reset:
        try:
            other = reset({"seed": 0, "task": _UNKNOWN_TASK})
        except BadReplyError:
            return
        if observed and not _look_alike(first, other, observed):
            return
    _log.warning(
        "Warning: %s shows no sign of using env.task. OpenEnv drops it unless the environment's "
        "reset takes `task`.",
        server,
    )


def _look_alike(one: Reply, other: Reply, observed: ObservationFormat) -> bool:
    """Only in what is observed, since other fields may hold a time or an episode's id."""
    return all(one.observation.get(name) == other.observation.get(name) for name in observed.sizes)
