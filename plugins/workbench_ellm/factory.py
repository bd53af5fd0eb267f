"""The `ellm` environment, and which reward each purpose gets."""

import workbench
from workbench import Env, EnvContext, EnvironmentLostError, Purpose, UserError
from workbench_ellm.options import EllmOptions, GoalOptions
from workbench_ellm.reward import GoalReward


class Ellm(workbench.Environment):
    """Crafter, with an intrinsic reward for actions that resemble suggested goals.

    Evaluation uses no goals. Its return is the number of different achievements.
    """

    Options = EllmOptions

    def __init__(self, options: EllmOptions, context: EnvContext) -> None:
        super().__init__(options, context)
        workbench.import_extra("crafter", "ellm")

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        from workbench_ellm.crafter_env import CrafterEnv

        try:
            env = CrafterEnv(self.options, purpose == "eval", render_mode)
        except EnvironmentLostError as error:
            raise UserError(str(error)) from error
        if purpose == "eval" or self.options.reward == "game":
            return env
        return GoalReward(env, **self.options.model_dump(include=set(GoalOptions.model_fields)))
