"""Loops: how experience reaches each kind of agent."""

from workbench.core.errors import UserError
from workbench.interfaces.agent import EvolutionAgent, MetaAgent, OffPolicyAgent, OnPolicyAgent
from workbench.loops.base import Loop, LoopContext
from workbench.loops.evolution import EvolutionLoop
from workbench.loops.meta import MetaLoop
from workbench.loops.off_policy import OffPolicyLoop
from workbench.loops.on_policy import OnPolicyLoop


def make_loop(parts: LoopContext) -> Loop:
    match parts.agent:
        case OffPolicyAgent():
            return OffPolicyLoop(parts, parts.agent)
        case OnPolicyAgent():
            return OnPolicyLoop(parts, parts.agent)
        case EvolutionAgent():
            return EvolutionLoop(parts, parts.agent)
        case MetaAgent():
            return MetaLoop(parts, parts.agent)
    raise UserError(
        f"{type(parts.agent).__name__} must subclass OffPolicyAgent, OnPolicyAgent, "
        "EvolutionAgent or MetaAgent."
    )
