"""Any environment that Gymnasium knows by an id."""

import importlib
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id
from pydantic import Field

import workbench
from workbench import Count, Env, EnvContext, Purpose, UserError


class GymnasiumOptions(workbench.Options):
    kwargs: dict[str, Any] = Field({}, description="Arguments of the environment's constructor.")
    max_episode_steps: Count | None = Field(
        None, ge=1, description="Truncate episodes here, in place of the id's own limit."
    )


class GymnasiumId(workbench.Environment):
    """Any Gymnasium id. With module:Id, the module is imported first, to register the id."""

    Options = GymnasiumOptions

    def __init__(self, options: GymnasiumOptions, context: EnvContext) -> None:
        super().__init__(options, context)
        # A worker gets the spec and not the id, so it need not know how the id was registered.
        self._spec = _find_spec(context)

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        kwargs = self.options.kwargs | ({"render_mode": render_mode} if render_mode else {})
        return make_by_spec(self._spec, max_episode_steps=self.options.max_episode_steps, **kwargs)


def make_by_spec(spec: EnvSpec, **kwargs: Any) -> Env:
    if "gymnasium.envs.mujoco" in str(spec.entry_point):
        workbench.import_extra("mujoco", "mujoco")
    try:
        return gymnasium.make(spec, disable_env_checker=True, **kwargs)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
        raise UserError(f"Cannot make {spec.id}: {' '.join(str(error).split())}") from error


def _find_spec(context: EnvContext) -> EnvSpec:
    module, _, env_id = context.name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except Exception as error:
            raise UserError(f"Cannot import '{module}' for {context.name}: {error}") from error
    if env_id == "gymnasium":
        raise UserError("Give the id itself as the name, as in --env CartPole-v1.")
    try:
        namespace, name, version = parse_env_id(env_id)
        newest = find_highest_version(namespace, name)
        return gymnasium.spec(get_env_id(namespace, name, newest if version is None else version))
    except gymnasium.error.DeprecatedEnv as error:
        raise UserError(str(error)) from error
    except gymnasium.error.Error as error:
        hint = workbench.did_you_mean(env_id, [*context.extensions("envs"), *gymnasium.registry])
        hint = hint or "`workbench list` shows the names, and any Gymnasium id works too."
        raise UserError(f"There is no environment '{context.name}'. {hint}") from error
