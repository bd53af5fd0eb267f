"""Parsers for TOML, YAML, JSON and the values of `--set`. Each raises a ValueError."""

import json
import re
import tomllib
from typing import Any

from workbench.config.values import Settings, WrittenFloat, WrittenInt, decoded


def parse_toml(text: str) -> Any:
    return decoded(tomllib.loads(text, parse_float=_float))


def parse_json(text: str) -> Any:
    def table(pairs: list[tuple[str, Any]]) -> Settings:
        result: Settings = {}
        for key, value in pairs:
            if key in result:
                raise ValueError(f"the key '{key}' is given twice")
            result[key] = value
        return result

    return json.loads(text, object_pairs_hook=table, parse_float=_float)


def parse_yaml(text: str) -> Any:
    """YAML 1.2, in which 3e-4 is a number and `no` is a word."""
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import ConstructorError, SafeConstructor
    from ruamel.yaml.error import YAMLError

    def construct_float(constructor: Any, node: Any) -> float:
        return WrittenFloat(constructor.construct_yaml_float(node)).written_as(node.value)

    def construct_int(constructor: Any, node: Any) -> int:
        start = node.start_mark.index
        # In brackets, 10,000 would be the two numbers 10 and 0.
        if re.fullmatch(r"\d,0\d\d", text[max(0, start - 2) : start] + node.value):
            problem = "a comma inside a number is ambiguous: write 10000 or 10k"
            raise ConstructorError(None, None, problem, node.start_mark)
        return WrittenInt(constructor.construct_yaml_int(node)).written_as(node.value)

    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = type("KeepingText", (SafeConstructor,), {})
    yaml.Constructor.add_constructor("tag:yaml.org,2002:float", construct_float)
    yaml.Constructor.add_constructor("tag:yaml.org,2002:int", construct_int)
    try:
        return yaml.load(text)
    except (YAMLError, TypeError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = f" (at line {mark.line + 1}, column {mark.column + 1})" if mark else ""
        raise ValueError(f"{problem}{place}") from error


def parse_value(text: str) -> Any:
    """A number, boolean, null, list, table or quoted text, in TOML or YAML; else the text."""
    is_structured = text.startswith(("[", "{", '"', "'"))
    if not is_structured and not re.fullmatch(r"[\w.+-]+", text):
        return None if text == "~" else text
    try:
        try:
            (value,) = parse_toml(f"value = {text}").values()
        except ValueError:
            value = parse_yaml(text)
    except (ValueError, RecursionError) as error:
        if is_structured:
            raise ValueError(str(error)) from error
        return text
    if type(value) is int:
        return WrittenInt(value).written_as(text)
    return value if is_structured or isinstance(value, int | float | None) else text


def _float(text: str) -> float:
    return WrittenFloat(text).written_as(text)
