"""Which stored settings would run code or reach out, and so need the user's word."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from workbench.config.plan import Choice
from workbench.config.schema import Config
from workbench.config.settings import Settings
from workbench.core.errors import UserError
from workbench.core.options import NeedsTrust, Options, fields
from workbench.core.state import leaves
from workbench.discovery.registry import Registry

Risk = tuple[str, Any]  # a key and its value


def option_risks(options: Options, prefix: str) -> Iterator[Risk]:
    for key, field in fields(type(options)):
        value = reduce(getattr, key.split("."), options)
        if NeedsTrust in field.metadata and value != field.get_default(call_default_factory=True):
            yield prefix + key, value


def env_risks(config: Config, env: Choice[Any]) -> Iterator[Risk]:
    if ":" in env.name and not env.name.startswith("script:"):
        yield "env.name", env.name
    yield from option_risks(env.options, "env.")
    for wrapper in config.wrappers:
        # Of Gymnasium's own wrappers, only this one writes files.
        if ":" in wrapper.name or wrapper.name == "RecordVideo":
            yield "wrappers", wrapper.name


def check(risks: Iterator[Risk], named_again: Settings, registry: Registry) -> None:
    named = dict(leaves(named_again))
    for key, value in risks:
        # The key alone is not enough: `eval.env` can store a second value under it.
        if not (_names(named.get(key), value) or _is_from_plugin(value, registry)):
            raise UserError(
                f"This run's files set {key} to {value!r}, which could run code or reach another "
                f"machine.\nIf you trust them, pass --trust (trust=True), or --set {key} yourself."
            )


def _names(given: Any, value: Any) -> bool:
    """Whether the user gave this value, by itself or in a list of wrappers."""
    items = given if isinstance(given, list) else []
    names = [item.get("name") if isinstance(item, dict) else item for item in items]
    return any(str(each) == str(value) for each in (given, *names))


def _is_from_plugin(value: Any, registry: Registry) -> bool:
    module, colon, attribute = str(value).partition(":")
    is_name = all(part.isidentifier() and not part.startswith("_") for part in module.split("."))
    is_plain = attribute.replace("-", "_").isidentifier()
    return bool(colon) and is_name and is_plain and module.split(".")[0] in registry.packages
