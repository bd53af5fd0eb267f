"""Typed options: the one source of validation, `workbench info` and the tables in the docs."""

import functools
import inspect
import typing
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from workbench.core.errors import UserError, did_you_mean
from workbench.core.paths import user_path
from workbench.core.quantities import parse_count, parse_duration
from workbench.core.secrets import Secret

Count = Annotated[int, BeforeValidator(parse_count)]
Duration = Annotated[float, BeforeValidator(parse_duration)]
# Absolute, so that the saved configuration works from any folder.
FilePath = Annotated[Path, AfterValidator(lambda path: user_path(path).absolute())]


class Harmless:
    """Marks text that is only a label, such as a tag: `Annotated[str, Harmless]`.

    From a run's files, only numbers, flags, literals and such labels are used without the user's
    trust. So never mark text that is imported, opened, run or connected to.
    """


class ImportPath:
    """Marks text of the form "module:Name". It needs no trust if an installed plugin has that."""


class NeedsTrust:
    """Marks a number, flag or literal that reaches outside, such as a port, as text always may.

    A value that comes from a run's files is used only if the user gives it again or trusts them.
    """


class MayChange:
    """Marks an option that a resume may change, since it alters nothing that is learned."""


class Fixed:
    """Marks an option that gives a shape or an initial value, so that a fork cannot change it."""


class Architecture(Fixed):
    """Marks a `Fixed` option that says what a policy's weights mean, as an activation does.

    `init_from` takes no weights from an agent that had another value for it.
    """


class ReadAtStart(Fixed):
    """Marks a `Fixed` option that names data which only `Loop.start` opens, such as a data set.

    A stored value needs trust only where that runs, and so not for an evaluation or a resume.
    """


class Options(BaseModel):
    """The base of every component's options. Give each field a one-line `description`.

    A run's files hold their JSON form, less any `Secret`.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        ser_json_inf_nan="constants",
    )


Model = TypeVar("Model", bound=Options)


def validated(model: type[Model], values: Mapping[str, Any], prefix: str = "") -> Model:
    """Options made of these values, or a UserError. `prefix` goes before the key that it names."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UserError(explain(error, model, prefix)) from None


def explain(
    error: ValidationError, model: type[Options], prefix: str = "", also_known: Iterable[str] = ()
) -> str:
    """One of the error's problems, in a user's words."""
    # A misspelt key explains a missing one, so it goes first.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = (prefix + ".".join(map(str, problem["loc"]))).rstrip(".") or "configuration"
    if problem["type"] == "extra_forbidden":
        known = [*also_known, *(name for name, _ in fields(model, tables=True))]
        hint = did_you_mean(key.removeprefix(prefix), known, prefix)
        return f"There is no setting '{key}'. {hint}".strip()
    if problem["type"] == "missing":
        return f"The setting '{key}' is required."
    if problem["type"] == "value_error":
        return f"Bad {key}: {problem['msg'].removeprefix('Value error, ')}."
    message = "input should be a table" if problem["type"] == "model_type" else problem["msg"]
    found = "" if _may_be_secret(model, problem["loc"]) else f", not {problem['input']!r:.80}"
    return f"Bad {key}: {message[0].lower()}{message[1:]}{found}."


def _may_be_secret(model: type[Options], location: tuple[int | str, ...]) -> bool:
    key = ".".join(map(str, location)) + "."
    return any(
        inspect.isclass(each) and issubclass(each, Secret)
        for name, field in fields(model)
        if key.startswith(f"{name}.")
        for each in declarations(field)
    )


def fields(
    model: type[Options], prefix: str = "", tables: bool = False
) -> Iterator[tuple[str, FieldInfo]]:
    """Every option by its dotted key, and with `tables` the tables that hold them too."""
    for name, field in model.model_fields.items():
        if inspect.isclass(field.annotation) and issubclass(field.annotation, Options):
            yield from fields(field.annotation, f"{prefix}{name}.", tables)
            if not tables:
                continue
        yield prefix + name, field


def marked(model: type[Options], marker: type, prefix: str = "") -> list[str]:
    """The dotted keys of the options and tables that have this marker, or a subclass of it."""
    return [
        key
        for key, field in fields(model, prefix, tables=True)
        if any(isinstance(each, type) and issubclass(each, marker) for each in declarations(field))
    ]


def declarations(field: FieldInfo) -> list[Any]:
    """Every type and marker in an option's annotation, however deep in unions and containers."""
    found = [field.annotation, *field.metadata]
    for each in found:
        if typing.get_origin(each) is not typing.Literal:
            found += typing.get_args(each)
    return found


@functools.lru_cache(4096)  # every checkpoint asks it of every option
def takes_anything(field: FieldInfo, _seen: tuple[type, ...] = ()) -> bool:
    """Whether some part of an option has no declared type, as in `dict[str, Any]`."""
    for each in declarations(field):
        if any(each is untyped for untyped in (Any, object, dict, list, tuple)):
            return True
        is_table = isinstance(each, type) and issubclass(each, BaseModel) and each not in _seen
        if is_table and any(takes_anything(f, (*_seen, each)) for f in each.model_fields.values()):
            return True
    return False
