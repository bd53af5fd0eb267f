"""Loops: how experience reaches each kind of agent."""

from workbench.core.errors import UserError
from workbench.interfaces.agent import EvolutionAgent, MetaAgent, OffPolicyAgent, OnPolicyAgent
from workbench.interfaces.hybrid import HybridAgent
from workbench.loops.base import Loop, LoopContext
from workbench.loops.evolution import EvolutionLoop
from workbench.loops.function import FunctionLoop, Objective
from workbench.loops.hybrid import HybridLoop
from workbench.loops.meta import MetaLoop
from workbench.loops.off_policy import OffPolicyLoop
from workbench.loops.on_policy import OnPolicyLoop
from workbench.loops.probation import ProbationLoop


def make_loop(context: LoopContext) -> Loop:
    config, loop = context.config, _loop_for_agent(context)
    # A meta agent's return comes after adaptation, which a trial does not do.
    if (
        (config.init_from or config.forked_from)
        and config.probation
        and not isinstance(loop, MetaLoop)
    ):
        return ProbationLoop(context, loop)
    return loop


def _loop_for_agent(context: LoopContext) -> Loop:
    factory = context.runner.env_builder.factory
    match context.agent:
        case OffPolicyAgent():
            return OffPolicyLoop(context, context.agent)
        case OnPolicyAgent():
            return OnPolicyLoop(context, context.agent)
        case EvolutionAgent() if isinstance(factory, Objective):
            return FunctionLoop(context, context.agent, factory)
        case EvolutionAgent():
            return EvolutionLoop(context, context.agent)
        case HybridAgent():
            return HybridLoop(context, context.agent)
        case MetaAgent():
            return MetaLoop(context, context.agent)
    raise UserError(
        f"{type(context.agent).__name__} must subclass OffPolicyAgent, OnPolicyAgent, "
        "EvolutionAgent, HybridAgent or MetaAgent."
    )
