"""Families of standard tasks whose ids appear only once their package is imported."""

import contextlib
from typing import Any

import gymnasium

import workbench
from workbench import Env

# By the start of an id: the module that registers it, and our extra that installs that.
_FAMILIES = {
    "ALE/": ("ale_py", "atari"),
    "MiniGrid-": ("minigrid", "minigrid"),
    "BabyAI-": ("minigrid", "minigrid"),
    "MinAtar/": ("minatar.gym", "minatar"),
}


def register_family(env_id: str) -> None:
    """Register the ids of this one's family, if it has one and they are missing."""
    for prefix, (module, extra) in _FAMILIES.items():
        if env_id.startswith(prefix) and not any(e.startswith(prefix) for e in gymnasium.registry):
            # pygame greets on standard output as it is imported.
            with contextlib.redirect_stdout(None):
                package = workbench.import_extra(module, extra)
            if extra == "minatar":
                package.register_envs()


class FreshStickyAction(gymnasium.Wrapper[Any, Any, Any, Any]):
    """MinAtar may repeat one episode's last action in the next, which no seed would decide."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._game = env.get_wrapper_attr("game")

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        self._game.last_action = 0
        return self.env.reset(**arguments)
