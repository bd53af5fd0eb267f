"""Writing a policy as ONNX, with its normaliser and action scaling inside."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from workbench.acting.normalised_actor import PIXEL_RANGE, NormalisedActor
from workbench.acting.normalisers import CLIP
from workbench.config.script_components import AgentChoice, register_from_script
from workbench.core.errors import RunError, UserError, import_extra
from workbench.runtime.loading import load
from workbench.storage.atomic import replacing

_PROBES = 16
_TOLERANCE = 1e-3


def export(
    path: str | Path, out: str | Path, *, trust: bool = False, agent: AgentChoice | None = None
) -> dict[str, list[int]]:
    """Write the deterministic policy, and return the shapes of its input and outputs.

    Each has a batch axis in front of that shape. No environment is built.
    """
    out = Path(out)
    if out.suffix.lower() != ".onnx":
        raise UserError(f"The file's name must end in .onnx, unlike {out}.")
    runtime = import_extra("onnxruntime", "onnx")
    import_extra("onnxscript", "onnx")
    given, registry = register_from_script(agent=agent)
    loaded = load(Path(path), given, registry, trust)
    extras: Mapping[str, nn.Module] = {}
    if assets := loaded.checkpoint.assets:
        extras = registry.find("envs", loaded.checkpoint.summary.env).load().export_outputs(assets)

    graph = _Graph(loaded.normalised_actor, extras).eval()
    probes = _probes(loaded.normalised_actor)
    with _hushed():
        program = torch.onnx.export(
            graph,
            (torch.from_numpy(probes),),
            input_names=["observation"],
            output_names=["action", *extras],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        )
    assert program
    model = _without_source_notes(program.model_proto).SerializeToString()
    session = runtime.InferenceSession(model, providers=["CPUExecutionProvider"])
    outputs = session.run(None, {"observation": probes})
    with torch.no_grad():
        expected = graph(torch.from_numpy(probes))[0].numpy()
    if np.isclose(outputs[0], expected, _TOLERANCE, _TOLERANCE).mean() < 0.9:
        raise RunError("The exported model does not act as the policy does, so it was not written.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as partial:
        partial.write_bytes(model)
    arrays = dict(zip(["observation", "action", *extras], [probes, *outputs], strict=True))
    return {name: list(array.shape[1:]) for name, array in arrays.items()}


class _Graph(nn.Module):
    def __init__(self, normalised_actor: NormalisedActor, extras: Mapping[str, nn.Module]) -> None:
        super().__init__()
        self._spaces, self._normaliser = normalised_actor.spaces, normalised_actor.normaliser
        self.actor, self.extras = normalised_actor.actor.to_torch(), nn.ModuleList(extras.values())

    def forward(self, observation: Tensor) -> tuple[Tensor, ...]:
        action = self._decoded(self.actor(self._prepared(observation)))
        return action, *(extra(action) for extra in self.extras)

    def _prepared(self, observation: Tensor) -> Tensor:
        if self._spaces.is_image:
            return observation / float(PIXEL_RANGE)
        flat = observation.flatten(1)
        if not self._normaliser:
            return flat
        shift, gain = torch.tensor(self._normaliser.shift), torch.tensor(self._normaliser.gain)
        return ((flat - shift) * gain).clamp(-CLIP, CLIP)

    def _decoded(self, action: Tensor) -> Tensor:
        spaces = self._spaces
        if spaces.discrete:
            strides = torch.tensor(spaces.action_size // np.cumprod(spaces.counts))
            choices = action[:, None] // strides % torch.tensor(spaces.counts)
            values = choices + torch.tensor(spaces.firsts)
        else:
            low, high = torch.tensor(spaces.low).float(), torch.tensor(spaces.high).float()
            values = (high + low) / 2 + (high - low) / 2 * action.clamp(-1, 1)
            values = torch.minimum(torch.maximum(values, low), high)
            if spaces.action.dtype is not None and spaces.action.dtype.kind != "f":
                values = values.round()
        shape = spaces.action.shape
        return values if shape is None else values.reshape(-1, *shape)


def _probes(normalised_actor: NormalisedActor) -> Any:
    """Observations like those of training. A Box keeps its shape, and other spaces are flat."""
    spaces, normaliser = normalised_actor.spaces, normalised_actor.normaliser
    values = np.random.default_rng(0).uniform(-1, 1, (_PROBES, *spaces.observation_shape))
    if spaces.is_image:
        values = np.abs(values) * PIXEL_RANGE
    elif normaliser:
        values = normaliser.shift + values / normaliser.gain
    if isinstance(spaces.observation, gymnasium.spaces.Box) and spaces.observation.shape:
        values = values.reshape(-1, *spaces.observation.shape)
    return values.astype(np.float32)


def _without_source_notes(model: Any) -> Any:
    """The exporter notes each node's stack trace, with paths of the user's machine."""
    for node in model.graph.node:
        del node.metadata_props[:]
    return model


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """The exporter talks about libraries that a policy does not use."""
    usual = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(usual)
