"""The JSON lines of agent-route as objects, and Python's values as JSON."""

import dataclasses
import datetime
import enum
import json
import math
from collections.abc import Mapping
from typing import Any, Literal


class Record:
    """An object whose attributes are the fields of a JSON object. A field that is absent has its class's default."""

    def __init__(self, **fields: Any) -> None:
        self.__dict__.update(fields)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return {name: to_json(value) for name, value in vars(self).items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


class Command(Record):
    """A tool's name, and its params as JSON values."""

    method: str
    params: dict[str, Any]


class Result(Record):
    """How the run of one command ended. `code` says why it is not `done`."""

    method: str
    status: Literal["done", "failed", "denied", "skipped"]
    output: Any = None
    code: str | None = None


class Failure(Record):
    """What went wrong with one request. `code` is stable."""

    code: str
    message: str


class Usage(Record):
    """What a decision cost."""

    ms: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


def _absent_list() -> Any:
    """The default of a list that a line leaves out when it is empty."""

    class Empty:
        def __get__(self, instance: object, owner: type | None = None) -> list[Any]:
            return []

    return Empty()


class Decision(Record):
    """The answer to one request, with the fields of a decision line. Only `commands` may run, and never `guess`."""

    id: int | str | None = None
    input: str = ""
    status: Literal["ok", "reply", "declined", "error"]
    tier: str | None = None
    model: str | None = None
    commands: list[Command] = _absent_list()
    confidence: float | None = None
    reply: str | None = None
    reason: str | None = None
    cause: str | None = None
    rule: str | None = None
    missing: list[str] = _absent_list()
    unexplained: list[str] = _absent_list()
    guess: list[Command] = _absent_list()
    held_back: list[str] = _absent_list()
    error: Failure | None = None
    remote_error: Failure | None = None
    repairs: list[str] = _absent_list()
    results: list[Result] = _absent_list()
    corrects: dict[str, Any] | None = None
    confirmed: bool = False
    private: bool = False
    scene: str | None = None
    deadline: str | None = None
    exchanges: list[dict[str, Any]] = _absent_list()
    explain: list[dict[str, Any]] = _absent_list()
    usage: Usage | None = None
    meta: Any = None

    def __init__(self, /, **fields: Any) -> None:
        for name, each in (("commands", Command), ("guess", Command), ("results", Result)):
            if name in fields:
                fields[name] = [each(**item) for item in fields[name]]
        for name, kind in (("error", Failure), ("remote_error", Failure), ("usage", Usage)):
            if name in fields:
                fields[name] = kind(**fields[name])
        self.__dict__ = fields


class Question(Record):
    """A valid command that waits for approval. `warning` is what a person should know first."""

    method: str
    params: dict[str, Any]
    permission: Literal["needs_confirm", "dangerous"]
    description: str
    warning: str | None = None


class Progress(Record):
    """How far one stage of teaching has come."""

    stage: str
    done: int
    total: int


def enum_word(member: enum.Enum) -> str:
    """What a person would call the member: its value if that is text, and otherwise its name."""
    return member.value if isinstance(member.value, str) else member.name.lower()


def to_json(value: Any) -> Any:
    """The value as JSON can hold it. An object with no such form becomes its text."""
    match value:
        case enum.Enum():
            return enum_word(value)
        case float():
            return value if math.isfinite(value) else None
        case None | str() | int():
            return value
        case _ if type(value).__name__ in ("NAType", "NaTType"):  # pandas' empty cells
            return None
        case Record():
            return value.to_dict()
        case Mapping():
            return {str(to_json(name)): to_json(item) for name, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [to_json(item) for item in value]
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return value.total_seconds()
    if dataclasses.is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    # These are how pydantic, pandas and NumPy give up their contents.
    for method in ("model_dump", "to_dict", "tolist"):
        if hasattr(value, method):
            return to_json(getattr(value, method)())
    return str(value)


def to_line(value: Any) -> bytes:
    return json.dumps(to_json(value)).encode() + b"\n"
