"""An exported model to which an environment adds inputs of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from workbench.core.state import Array

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class SteerableExport:
    """What `workbench export --steerable` writes in place of the deterministic policy.

    `module(observations, *inputs)` returns a tuple with a tensor for each name in `outputs`. The
    observations are float32 of shape (B, *observation_shape), scaled as the actor sees them. An
    output named "action" is an actor's action, which the host decodes into the environment's.

    `inputs` has examples of each further input, in the module's order: arrays of shape (B, ...),
    all with the same B of at least 2. The export is checked on them. `metadata` goes into the
    file's `metadata_props`; under an input's or output's name, it is that one's description.
    """

    module: "torch.nn.Module"
    inputs: Mapping[str, Array]
    outputs: Sequence[str]
    metadata: Mapping[str, str] = field(default_factory=dict)
