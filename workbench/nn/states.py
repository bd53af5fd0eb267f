"""An agent's attributes as a state: modules, optimisers, tensors, numbers and their containers.

A value other than a number or text is stored as a table with one key, which names its form.
"""

import json
from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from workbench.core.state import Array, State

_PLAIN = (int, float, str, type(None))
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "deque": deque}
_UNSAVED = {"unsaved": True}


def to_array(tensor: Tensor) -> Array:
    # numpy has no bfloat16.
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def pack(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        is_numeric = value.dtype.kind in "biuf"
        form = "array" if isinstance(value, np.ndarray) else "scalar"
        return {form: np.asarray(value)} if is_numeric else _UNSAVED
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, Tensor):
        return {"tensor": to_array(value)}
    if isinstance(value, nn.Module):
        return {"module": {name: pack(part) for name, part in _parts_of(value).items()}}
    if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
        return {"state_dict": pack(value.state_dict())}
    if isinstance(value, dict) and all(isinstance(key, _PLAIN) for key in value):
        return {"dict": {_key_text(key): pack(each) for key, each in value.items()}}
    for form, cls in _SEQUENCES.items():
        if type(value) is cls:
            return {form: {str(index): pack(each) for index, each in enumerate(value)}}
    return _UNSAVED


def unpack(stored: Any, own: Any, device: torch.device) -> Any:
    """The stored value. It is loaded into `own`, the present one, if others may refer to that."""
    if not isinstance(stored, dict):
        return stored
    ((form, content),) = stored.items()
    match form:
        case "array":
            return np.array(content)
        case "scalar":
            return content[()]
        case "tensor" if isinstance(own, Tensor) and own.shape == content.shape:
            own.detach().copy_(torch.tensor(content))
        case "tensor":
            return torch.tensor(content, device=device)
        case "module":
            _load_module(own, content, device)
        case "state_dict":
            # An optimiser moves its state to its parameters' device, and keeps its counts here.
            own.load_state_dict(unpack(content, None, torch.device("cpu")))
        case "dict":
            table = own if isinstance(own, dict) else {}
            keys = {text: json.loads(text[1:]) if text[:1] == "=" else text for text in content}
            values = {k: unpack(content[text], table.get(k), device) for text, k in keys.items()}
            for key in table.keys() - values.keys():
                del table[key]
            table.update(values)
            return table
        case "list" | "tuple" | "deque":
            items = dict(enumerate(own)) if isinstance(own, _SEQUENCES[form]) else {}
            new = [unpack(content[str(i)], items.get(i), device) for i in range(len(content))]
            limit = {"maxlen": own.maxlen} if isinstance(own, deque) else {}
            return _SEQUENCES[form](new, **limit)
    return own


def _key_text(key: Any) -> str:
    return key if isinstance(key, str) and key[:1] not in ("=", "") else f"={json.dumps(key)}"


def _parts_of(module: nn.Module) -> State:
    layers = dict(module.named_modules())
    return {
        "weights": dict(module.state_dict()),
        "evaluating": [name for name, layer in layers.items() if not layer.training],
        # Those that one update leaves for the next, as in gradient accumulation.
        "gradients": {name: p.grad for name, p in module.named_parameters() if p.grad is not None},
        "optimizers": [
            each
            for layer in layers.values()
            for each in vars(layer).values()
            if isinstance(each, torch.optim.Optimizer)
        ],
    }


def _load_module(module: nn.Module, stored: State, device: torch.device) -> None:
    parts = {name: unpack(stored[name], own, device) for name, own in _parts_of(module).items()}
    for name, layer in module.named_modules():
        layer.training = name not in parts["evaluating"]
    for name, parameter in module.named_parameters():
        parameter.grad = parts["gradients"].get(name)
    try:
        module.load_state_dict(parts["weights"])
    except RuntimeError as error:
        raise ValueError(str(error)) from error
