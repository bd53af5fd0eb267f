"""Rewrites the option tables in these pages from the options models: `make docs`."""

import re
from pathlib import Path

from workbench.config.reference import option_rows
from workbench.config.schema import Config
from workbench.core.options import Options
from workbench.discovery.registry import installed
from workbench.experiments.grid import SweepFile
from workbench.experiments.space import TuningFile
from workbench.interfaces.agent import OffPolicyOptions

_TABLE = re.compile(r"(<!-- options: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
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


def updated(page: str) -> str:
    return _TABLE.sub(lambda match: match[1] + table(match[2]) + match[3], page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
