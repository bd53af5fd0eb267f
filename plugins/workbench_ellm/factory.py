"""The `ellm` environment: its options, and which reward each purpose gets."""

from typing import Literal

from pydantic import Field

import workbench
from workbench import Count, Env, EnvContext, EnvironmentLostError, Purpose, UserError
from workbench_ellm.options import GoalOptions
from workbench_ellm.reward import GoalReward


class EllmOptions(GoalOptions):
    reward: Literal["goals", "game"] = Field(
        "goals", description="What training pays; the game's own reward is a baseline."
    )
    actions: Literal["easier", "harder"] = Field(
        "easier", description="The 27 actions that can make sense, or all 139."
    )
    rules: Literal["ellm", "stock"] = Field(
        "ellm", description="With ellm, bare hands do 5 damage and a table costs 1 wood."
    )
    steps: Count = Field(400, ge=1, description="The longest episode.")
    caption_size: Count = Field(
        32, description="Numbers of the caption's embedding that are observed; MiniLM has 384."
    )


class Ellm(workbench.Environment):
    """Crafter, in which training pays for actions that resemble suggested goals.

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
