"""From a type hint to a JSON Schema, and from a valid JSON value back to that type."""

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import inspect
import pathlib
import types
import typing
import uuid
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from ._lines import enum_word, to_json


class Shape(NamedTuple):
    """A schema, and what makes the Python value of JSON that satisfies it."""

    schema: dict[str, Any]
    read: Callable[[Any], Any]


def _same(value: Any) -> Any:
    return value


def _with_offset(text: str) -> str:
    """Python 3.10 does not read `Z`."""
    return text.upper().replace("Z", "+00:00")


def _formatted(name: str, read: Callable[[str], Any]) -> Shape:
    return Shape({"type": "string", "format": name}, read)


_PLAIN: dict[Any, Shape] = {
    Any: Shape({}, _same),
    str: Shape({"type": "string"}, _same),
    bool: Shape({"type": "boolean"}, _same),
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    decimal.Decimal: Shape({"type": "number"}, lambda number: decimal.Decimal(str(number))),
    pathlib.Path: Shape({"type": "string"}, pathlib.Path),
    uuid.UUID: _formatted("uuid", uuid.UUID),
    datetime.date: _formatted("date", datetime.date.fromisoformat),
    datetime.time: _formatted("time", lambda text: datetime.time.fromisoformat(_with_offset(text))),
    datetime.datetime: _formatted("date-time", lambda text: datetime.datetime.fromisoformat(_with_offset(text))),
    datetime.timedelta: Shape(
        {"type": "number", "description": "in seconds"}, lambda seconds: datetime.timedelta(seconds=seconds)
    ),
}
_COLLECTIONS: dict[Any, Callable[[Any], Any]] = {
    list: list,
    set: set,
    frozenset: frozenset,
    collections.abc.Sequence: list,
    collections.abc.Iterable: list,
}
_UNIONS = (typing.Union, types.UnionType)
# The attributes of the markers of `annotated_types`, which pydantic uses too.
_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


def _choice(choices: list[Any]) -> Shape:
    words = [enum_word(choice) if isinstance(choice, enum.Enum) else choice for choice in choices]
    schema: dict[str, Any] = {"enum": words}
    if len(kinds := {type(word) for word in words}) == 1:
        schema = {**shape_of(kinds.pop()).schema, **schema}
    return Shape(schema, lambda word: choices[words.index(word)])


def _described(schema: dict[str, Any], description: str) -> dict[str, Any]:
    earlier = schema.get("description")
    return {**schema, "description": f"{description} ({earlier})" if earlier else description}


def _marked(schema: dict[str, Any], mark: Any) -> dict[str, Any]:
    """The schema with what one item of `Annotated` says. An item that is meant for another library is ignored."""
    if isinstance(mark, str):
        return _described(schema, mark)
    if isinstance(mark, Mapping):
        return {**schema, **mark}
    for inner in [*getattr(mark, "metadata", []), *filter(None, [getattr(mark, "description", None)])]:
        schema = _marked(schema, inner)
    bounds = {keyword: getattr(mark, name, None) for name, keyword in _BOUNDS.items()}
    return {**schema, **{keyword: bound for keyword, bound in bounds.items() if bound is not None}}


def allows_none(hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    return allows_none(arguments[0]) if origin is Annotated else origin in _UNIONS and type(None) in arguments


def shape_of(hint: Any) -> Shape:
    """`None` is left out of a union: it is what a param that the sentence does not give is called with."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is Annotated:
        schema, read = shape_of(arguments[0])
        for mark in arguments[1:]:
            schema = _marked(schema, mark)
        return Shape(schema, read)
    if origin is Literal:
        return _choice(list(arguments))
    if origin in _UNIONS:
        members = [member for member in arguments if member is not type(None)]
        if len(members) == 1:
            return shape_of(members[0])
        # A value must say by itself which member it is, and a date looks like any other text.
        if all(member in (str, bool, int, float) or typing.get_origin(member) is Literal for member in members):
            return Shape({"anyOf": [shape_of(member).schema for member in members]}, _same)
    elif origin in _PLAIN:
        return _PLAIN[origin]
    elif origin in _COLLECTIONS or (origin is tuple and arguments[1:] == (...,)):
        item, collect = shape_of(arguments[0] if arguments else Any), _COLLECTIONS.get(origin, tuple)
        return Shape({"type": "array", "items": item.schema}, lambda items: collect(map(item.read, items)))
    elif origin in (dict, Mapping) and arguments[:1] in ((), (str,)):
        item = shape_of(arguments[1] if arguments else Any)
        schema = {"type": "object", "additionalProperties": item.schema}
        return Shape(schema, lambda fields: {name: item.read(value) for name, value in fields.items()})
    elif isinstance(hint, type) and issubclass(hint, enum.Enum):
        return _choice(list(hint))
    elif isinstance(hint, type) and dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint, include_extras=True)
        fields = shape_of_arguments(inspect.signature(hint).parameters, hints, {})
        return Shape(fields.schema, lambda params: hint(**fields.read(params)))
    elif hasattr(hint, "__supertype__") or hasattr(hint, "__value__"):
        return shape_of(getattr(hint, "__supertype__", None) or hint.__value__)
    raise TypeError(f"{hint!r} has no schema; use text, a number, a choice, a date, a list or a dataclass")


def shape_of_arguments(
    parameters: Mapping[str, inspect.Parameter], hints: dict[str, Any], descriptions: dict[str, str]
) -> Shape:
    """An object with a property for each parameter. It is read as the function's keyword arguments."""
    shapes: dict[str, Shape] = {}
    properties: dict[str, Any] = {}
    required: list[str] = []
    unstated: dict[str, None] = {}
    for name, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        has_value = parameter.default is not parameter.empty and parameter.default is not None
        try:
            if parameter.kind is parameter.POSITIONAL_ONLY:
                raise TypeError("it is positional-only, and params are passed by name")
            if name not in hints and not has_value:
                raise TypeError(f"it has no type hint; write one, such as `{name}: str`")
            shapes[name] = shape_of(hints.get(name, type(parameter.default)))
        except TypeError as error:
            raise TypeError(f"parameter `{name}`: {error}") from None
        schema = shapes[name].schema
        properties[name] = _described(schema, descriptions[name]) if name in descriptions else dict(schema)
        if has_value and isinstance(parameter.default, str | int | float | enum.Enum):
            properties[name]["default"] = to_json(parameter.default)
        elif parameter.default is parameter.empty and allows_none(hints[name]):
            unstated[name] = None
        elif parameter.default is parameter.empty:
            required.append(name)

    def read(params: dict[str, Any]) -> dict[str, Any]:
        return {**unstated, **{name: shapes[name].read(value) for name, value in params.items()}}

    return Shape({"type": "object", "properties": properties, "required": required}, read)
