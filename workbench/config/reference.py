"""Describing options, for `workbench info` and the docs."""

import inspect
import json
from collections.abc import Iterator

from pydantic_core import to_jsonable_python

from workbench.config.schema import Config
from workbench.config.settings import nested
from workbench.core.errors import UserError, did_you_mean
from workbench.core.options import Options, fields
from workbench.core.state import leaves
from workbench.discovery.registry import Component, Registry, installed

_PREFIXES = {"envs": "env.", "agents": "agent.", "loggers": "loggers.{name}."}


def option_rows(model: type[Options], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Each option's key, default and help."""
    for key, field in fields(model, prefix):
        default = field.get_default(call_default_factory=True)
        if field.is_required() or default is None:
            shown = "required" if field.is_required() else "unset"
        else:
            shown = json.dumps(to_jsonable_python(default))
        yield key, shown, field.description or ""


def describe_component(name: str) -> str:
    if name == "config":
        return _table(Config, "")
    registry = installed()
    known = [each for each in registry.components.values() if each.kind in _PREFIXES]
    matches = [each for each in known if each.name == name]
    if not matches and any(preset.env == name for preset in registry.presets):
        matches = [registry.find("envs", name)]
    if not matches:
        hint = did_you_mean(name, ["config", *(each.name for each in known)])
        raise UserError(f"There is no component '{name}'. {hint}")
    return "\n\n".join(part for each in matches for part in _sections(each, name, registry) if part)


def _sections(component: Component, name: str, registry: Registry) -> Iterator[str]:
    cls = component.load()
    yield f"{name}: {component.kind[:-1]} from {component.source}. {component.help}"
    yield inspect.cleandoc(cls.__doc__ or "")
    if component.kind == "agents":
        yield f"Actions: {', '.join(cls.action_kinds)}"
    yield _table(cls.Options, _PREFIXES[component.kind].format(name=name))
    for preset in registry.presets:
        if name == {"envs": preset.env, "agents": preset.agent}.get(component.kind):
            values = (
                f"{k}={json.dumps(v, separators=(',', ':'))}"
                for k, v in leaves(nested(preset.settings))
            )
            pair = f"{preset.agent or 'any agent'} on {preset.env or 'any environment'}"
            if preset.when and preset.when.__doc__:
                pair += f" ({' '.join(preset.when.__doc__.split())})"
            yield f"Preset for {pair}:\n  {' '.join(values)}"


def _table(model: type[Options], prefix: str) -> str:
    rows = [(f"{key} = {default}", text) for key, default, text in option_rows(model, prefix)]
    width = max((len(setting) for setting, _ in rows), default=0)
    return "\n".join(f"  {setting:<{width}}  {text}" for setting, text in rows)
