"""Rewrites the option tables and the Python reference in these pages from the code: `make docs`."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.config.reference import option_rows
from workbench.config.schema import Config
from workbench.core.options import Options
from workbench.discovery.registry import installed
from workbench.experiments.grid import SweepFile
from workbench.experiments.space import TuningFile
from workbench.interfaces.agent import OffPolicyOptions

_TABLE = re.compile(r"(<!-- options: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_REFERENCE = re.compile(r"(<!-- reference: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_HOSTS: dict[str, tuple[type[Options], str]] = {
    "config": (Config, ""),
    "sweep": (SweepFile, ""),
    "tune": (TuningFile, ""),
    "off-policy": (OffPolicyOptions, "agent."),
}


def table(name: str) -> str:
    if name in _HOSTS:
        rows = list(option_rows(*_HOSTS[name]))
    else:
        kind, _, component = name.partition("/")
        prefix = f"loggers.{component}." if kind == "loggers" else f"{kind[:-1]}."
        model = installed().find(kind, component).load().Options
        # The off-policy options have a table of their own.
        shared = (
            set(option_rows(*_HOSTS["off-policy"])) if issubclass(model, OffPolicyOptions) else ()
        )
        rows = [row for row in option_rows(model, prefix) if row not in shared]
    lines = (f"| `{key}` | {_shown(default)} | {text} |\n" for key, default, text in rows)
    return "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(lines)


def _shown(default: str) -> str:
    return default if default in ("unset", "required") else f"`{default}`"


def reference(module_name: str) -> str:
    module = importlib.import_module(module_name)
    members = {name: getattr(module, name) for name in module.__all__}
    documented = {
        name: member
        for name, member in members.items()
        if (inspect.isfunction(member) or inspect.isclass(member))
        and member.__module__.startswith("workbench")
    }
    order = sorted(documented, key=lambda name: (inspect.isclass(documented[name]), name))
    return "".join(_entry(name, documented[name]) for name in order)


def _entry(name: str, member: Any) -> str:
    code = _class_outline(name, member) if inspect.isclass(member) else _signature(name, member)
    return f"\n### {name}\n\n{inspect.cleandoc(member.__doc__ or '')}\n\n```text\n{code}\n```\n"


def _signature(name: str, function: Any) -> str:
    """With no types, which the package's own annotations give to an editor."""
    parameters = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls") and not each.name.startswith("_")
    ]
    return textwrap.fill(f"{name}{inspect.Signature(parameters)}", 96, subsequent_indent=" " * 8)


def _default(value: Any) -> Any:
    """An object's address would differ from one run of this script to the next."""
    return ... if " at 0x" in repr(value) else value


def _class_outline(name: str, cls: type) -> str:
    bases = (base.__name__ for base in cls.__mro__[1:-1])
    base = next((each for each in bases if not each.startswith("_") and each != "ABC"), None)
    lines = textwrap.indent("\n".join(_members(cls)), "    ")
    return f"class {name}{f'({base})' if base else ''}:\n{lines or '    ...'}"


def _members(cls: type) -> Iterator[str]:
    owners = [cls, *(base for base in cls.__bases__ if base.__name__.startswith("_"))]
    fields = [name for name in inspect.get_annotations(cls) if not name.startswith("_")]
    if fields:
        yield textwrap.fill(", ".join(fields), 92)
    for name, member in ((name, each) for owner in owners for name, each in vars(owner).items()):
        function = getattr(member, "__func__", None) or getattr(member, "fget", member)
        is_ours = inspect.isfunction(function) and function.__module__.startswith("workbench")
        if is_ours and (not name.startswith("_") or (name == "__init__" and not fields)):
            yield name if isinstance(member, property) else _signature(name, function)
            if function.__doc__:
                yield textwrap.indent(inspect.cleandoc(function.__doc__), "    # ", lambda _: True)


def updated(page: str) -> str:
    page = _REFERENCE.sub(lambda match: f"{match[1]}{reference(match[2])}\n{match[3]}", page)
    page = re.sub(r"(?m)# $", "#", page)
    # Markdown outside GitHub needs a table to stand apart.
    return _TABLE.sub(lambda match: f"{match[1]}\n{table(match[2])}\n{match[3]}", page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
