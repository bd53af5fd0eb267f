"""Warnings for a finished run whose result does not mean what its budget suggests."""

import logging

from workbench.loops.base import Loop, LoopContext

# A run that takes more than this multiple of its budget is no fair match for one that keeps to it.
_FAR_OVER = 1.5

_log = logging.getLogger("workbench")


def warn_about_budget(context: LoopContext, loop: Loop, stopped_by: str) -> None:
    config, stats = context.config, context.stats
    # A run that stops short of its horizon is only pausing, as a tuning trial does.
    if stopped_by == "signal" or (stopped_by == "budget" and stats.steps < (config.horizon or 0)):
        return
    if stats.updates == 0 and context.agent.actor.state():
        why = loop.why_no_update()
        if why is not None:
            _log.warning(
                "Warning: the run ended at step %s with no update, so its policy is as it "
                "began. %s",
                f"{stats.steps:,}",
                why,
            )
    if stats.steps > _FAR_OVER * config.budget:
        _log.warning(
            "Warning: the run took %s steps on a budget of %s. %s",
            f"{stats.steps:,}",
            f"{config.budget:,}",
            loop.why_over_budget(),
        )
