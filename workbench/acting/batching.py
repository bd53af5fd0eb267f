"""Whether a run's environments are stepped as one batch."""

import logging
from contextlib import ExitStack

from gymnasium.vector import AutoresetMode

from workbench.acting.failures import close_with_warning, reporting_failure
from workbench.acting.runner import EpisodeRunner
from workbench.acting.spaces import Spaces
from workbench.config.user_env import FirstOfVector
from workbench.core.errors import UserError
from workbench.interfaces.environment import VectorEnv

_log = logging.getLogger("workbench")


def open_vector(runner: EpisodeRunner) -> VectorEnv | None:
    """The factory's vector environment of `num_envs`, if it has one and the run can use it."""
    factory, config = runner.env_builder.factory, runner.env_builder.config
    is_only_form = isinstance(runner.stepper.env.unwrapped, FirstOfVector)
    if not (config.batched and (config.num_envs > 1 or is_only_form)):
        return None
    with reporting_failure("Cannot make the vector environment"), ExitStack() as unless_used:
        if (env := factory.make_vector(config.num_envs)) is None:
            return None
        unless_used.callback(close_with_warning, env.close)
        if obstacle := _obstacle(runner, env, is_only_form):
            _log.warning("Note: the environments are stepped one by one, because %s.", obstacle)
            return None
        if env.num_envs != config.num_envs:
            raise UserError(
                f"The vector environment holds {env.num_envs} environments, and num_envs is "
                f"{config.num_envs}. Use --set num_envs={env.num_envs}."
            )
        limits = config.action_limit, runner.spaces.max_joint_actions
        spaces = Spaces(env.single_observation_space, env.single_action_space, *limits)
        runner.spaces.check_same(spaces, "the vector environment")
        unless_used.pop_all()
        return env


def _obstacle(runner: EpisodeRunner, env: VectorEnv, is_only_form: bool) -> str | None:
    builder, stepper = runner.env_builder, runner.stepper
    mode = env.metadata.get("autoreset_mode")
    takes_tasks = mode and AutoresetMode(mode) is AutoresetMode.DISABLED and has_state(env)
    obstacles = {
        # One that was written for meta agents need not reset itself at all.
        "the vector form has no metadata['autoreset_mode']": not (mode or is_only_form),
        "wrappers and frame_stack apply to single ones": builder.wraps,
        "their rewards come late": builder.factory.late_rewards,
        "hindsight replay needs single ones": stepper.goals and builder.config.hindsight,
        "the vector form has no action_masks method": stepper.has_mask_method
        and not hasattr(env, "action_masks"),
        "a curriculum needs a vector form with get_state, and with autoreset disabled": (
            builder.config.curriculum.method and not takes_tasks
        ),
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)


def has_state(env: VectorEnv) -> bool:
    """A wrapper does not pass these on, and rightly: its own state would be left out."""
    return hasattr(env, "get_state") and hasattr(env, "set_state")
