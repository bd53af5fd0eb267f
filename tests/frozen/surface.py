"""Everything that users may rely on, a line for each. As a script, it adds to surface.txt."""

import dataclasses
import importlib
import inspect
import re
import typing
from pathlib import Path

import click

from workbench.cli.main import workbench as main
from workbench.config.schema import Config
from workbench.core.options import fields
from workbench.discovery import hookspecs
from workbench.discovery.registry import DISTRIBUTION, installed
from workbench.experiments.grid import SweepFile
from workbench.experiments.space import TuningFile

RECORD = Path(__file__).with_name("surface.txt")
MODULES = "workbench workbench.nn workbench.testing workbench_agents workbench_ellm workbench_olgen"
# Users get these from the host, and do not build them.
NOT_BUILT = (
    "Evaluation Group Interrupted Policy RunView Segment Summary SweepRun TensorBatch "
    "TensorRollout Tuning"
)


def parameters(function):
    signature = inspect.signature(function)
    shown = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else ...
        )
        for name, each in signature.parameters.items()
        if name != "self" and not name.startswith("_")
    ]
    return str(inspect.Signature(shown)).replace("Ellipsis", "...")


def members(cls):
    ours = [each for each in cls.__mro__ if each.__module__.startswith("workbench")]
    found = {}
    for owner in reversed(ours):
        assigned = re.findall(r"self\.(\w+)(?=(?:, self\.\w+)* = )", inspect.getsource(owner))
        found |= dict.fromkeys([*assigned, *inspect.get_annotations(owner)]) | dict(vars(owner))
    if dataclasses.is_dataclass(cls):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(cls))
    for name, member in found.items():
        if (
            name == "__init__"
            and cls.__name__ not in NOT_BUILT.split()
            and inspect.isfunction(member)
        ):
            if not getattr(cls, "_is_protocol", False):
                yield parameters(member)
        elif name == "__call__" or not name.startswith(("_", "model_")):
            is_method = inspect.isfunction(member) or isinstance(member, classmethod)
            yield f".{name}{parameters(getattr(cls, name)) if is_method else ''}"


def commands(command, path):
    yield f"command {path}"
    for parameter in command.params:
        is_flag = isinstance(parameter, click.Option)
        yield f"command {path} {max(parameter.opts, key=len) if is_flag else 'ARGUMENT'}"
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def options(owner, model):
    for key, field in fields(model):
        is_choice = typing.get_origin(field.annotation) is typing.Literal
        yield f"option {owner} {key}"
        yield from (
            f"option {owner} {key}={v}" for v in typing.get_args(field.annotation) if is_choice
        )


def lines():
    for module in map(importlib.import_module, MODULES.split()):
        for name in module.__all__:
            thing, full = getattr(module, name), f"name {module.__name__}.{name}"
            yield full + (parameters(thing) if inspect.isfunction(thing) else "")
            if inspect.isclass(thing):
                yield from (full + member for member in members(thing))
    for name, hook in vars(hookspecs).items():
        if name.startswith("register_"):
            yield f"hook {name}{parameters(hook)}"
    yield from commands(main, "workbench")
    for owner, model in {"config": Config, "sweep": SweepFile, "tune": TuningFile}.items():
        yield from options(owner, model)
    for (kind, name), component in installed().components.items():
        if DISTRIBUTION in component.source and kind == "commands":
            yield from commands(component.load(), f"workbench {name}")
        elif DISTRIBUTION in component.source:
            yield f"component {kind}/{name}"
            yield from options(f"{kind}/{name}", component.load().Options)


def extends(new, old):
    """Whether every call that fits the old line fits the new: it only adds optional arguments."""
    (name, _, before), (new_name, _, after) = old.partition("("), new.partition("(")
    if name != new_name or not (before and after):
        return new == old
    (positional, keywords), (new_positional, new_keywords) = map(_arguments, (before, after))
    added = [*new_positional[len(positional) :], *(new_keywords - keywords)]
    kept = new_positional[: len(positional)] == positional and keywords <= new_keywords
    return kept and all(each.endswith("=...") for each in added)


def _arguments(signature):
    """Those that can be given by position, in order, and the others."""
    names = [name for name in signature.removesuffix(")").split(", ") if name]
    star = next((index for index, name in enumerate(names) if name.startswith("*")), len(names))
    return names[:star], set(names[star:]) - {"*"}


if __name__ == "__main__":
    known = {*RECORD.read_text().splitlines(), *lines()}
    RECORD.write_text("".join(f"{line}\n" for line in sorted(known)))
