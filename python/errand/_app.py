"""`Errand` and `Session`."""

from __future__ import annotations

import contextlib
import datetime
import itertools
import json
import logging
import os
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._errors import CatalogueError, ErrandError, ProcessError, TeachingError, error_for
from ._lines import Decision, Progress, Question, to_line
from ._process import Process, find_program
from ._teaching import Case, ProgressBar, case_line
from ._tools import Function

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

FileName = str | os.PathLike[str]
Approver = Callable[[Question], bool]

# `decide_many` reads this far ahead: a little at first, and then enough to keep every model busy.
_FIRST_READ_AHEAD = 8
_MOST_READ_AHEAD = 1024


class RequestFields(TypedDict, total=False):
    """What may go with a sentence. These are the fields of a request line."""

    id: int | str
    scene: str
    system: str
    situation: str
    history: Sequence[Decision]
    now: str | datetime.datetime
    deadline: str | datetime.datetime
    private: bool
    remote_only: bool
    commands_only: bool
    meta: Any


def _check(fields: Mapping[str, Any]) -> None:
    if unknown := fields.keys() - RequestFields.__optional_keys__:
        known = ", ".join(RequestFields.__annotations__)
        raise TypeError(f"a request has no field `{unknown.pop()}`; it takes {known}")


def _flags(**values: Any) -> list[str]:
    given = {
        name.replace("_", "-"): value for name, value in values.items() if value is not None and value is not False
    }
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]


class Errand:
    """Decides sentences against a catalogue, and runs their commands. Any number of threads may share one.

    Args:
        tools: Functions, and names of catalogue files. Without any, the configured catalogue serves.
        approve: Says whether a command that is not `safe` may run. Without it, none does. It is never asked about a
            guess.
        config: An `errand.toml`. By default, the one that agent-route finds.
        mode: Which models may answer.
        options: Any other flags of agent-route, such as `["--require-call"]`.
        env: Variables to add to agent-route's environment.
    """

    def __init__(
        self,
        tools: Iterable[Callable[..., Any] | FileName] | FileName = (),
        *,
        approve: Approver | None = None,
        config: FileName | None = None,
        mode: Literal["auto", "local", "remote"] | None = None,
        options: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.scene: str | None = None
        """The scene of requests that name none, outside sessions. A tool that enters a scene sets it."""
        self._approve = approve
        self._functions: dict[str, Function] = {}
        self._session_locks: weakref.WeakValueDictionary[str, threading.RLock] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()
        self._options = [*_flags(config=config and os.fspath(config), mode=mode), *options]
        entries = []
        for tool in [tools] if isinstance(tools, str | os.PathLike) else tools:
            if isinstance(tool, str | os.PathLike):
                self._options += _flags(tools=os.fspath(tool))
            elif callable(tool):
                function = Function(tool)
                self._functions[function.name] = function
                entries.append(function.entry)
            else:
                raise CatalogueError(f"{tool!r} is neither a function nor a file's name", "bad_catalogue")
        setup = {"functions": entries, "has_approver": approve is not None}
        self._process = Process([find_program(), *self._options, "python-worker"], env or {}, setup)
        self._finalizer = weakref.finalize(self, self._process.close)

    def close(self) -> None:
        """Ends agent-route and its models. This also happens when the object is collected, or Python exits."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def decide(self, sentence: str, **fields: Unpack[RequestFields]) -> Decision:
        """Decides the sentence, and runs nothing."""
        return self._turn("decide", None, sentence, {"scene": self.scene, **fields})

    def run(self, sentence: str, **fields: Unpack[RequestFields]) -> Decision:
        """Decides the sentence and runs its commands, each once it is validated and approved.

        Functions and the approver are called on this thread. The decision has a result for each command.
        """
        request = {"scene": self.scene, **fields}
        decision = self._turn("run", None, sentence, request)
        if decision.scene != request["scene"]:
            self.scene = decision.scene
        return decision

    def decide_many(
        self, sentences: Iterable[str | Mapping[str, Any]], **fields: Unpack[RequestFields]
    ) -> Iterator[Decision]:
        """Gives a decision for each sentence, in order, while the models work on the next ones.

        An item may also be a mapping with `input` and fields of its own. One that fails gives a decision whose status
        is `error`, so that the answers keep their places.
        """
        _check(fields)
        if isinstance(sentences, str):
            raise TypeError("decide_many takes many sentences; for one, use decide")
        shared = {"scene": self.scene, **fields}
        requests = (item if isinstance(item, Mapping) else {"input": _text(item)} for item in sentences)
        return self._stream(to_line({"id": number, **shared, **request}) for number, request in enumerate(requests, 1))

    def session(self, name: str) -> Session:
        """The stored conversation of this name, which any process can carry on."""
        with self._lock:
            return Session(self, name, self._session_locks.setdefault(name, threading.RLock()))

    def teach(
        self,
        cases: FileName | Iterable[Case] = (),
        *,
        progress: bool | Callable[[Progress], object] = True,
        options: Sequence[str] = (),
    ) -> dict[str, Any]:
        """Trains a student on the cases and any kept lessons, uses it from now on, and gives the report.

        Args:
            cases: A file of case lines, or the cases: `(sentence, tool)` or `(sentence, tool, params)`. The tool is a
                function or its name, or `None` for a sentence that is no command.
            progress: Whether to draw a bar on stderr, or a function to call in its place.
            options: Any flags of `agent-route teach`, such as `["--precision", "0.98"]`.
        """
        if isinstance(cases, str | os.PathLike):
            files, lines = [os.path.abspath(cases)], b""
        else:
            lines = b"".join(map(case_line, cases))
            files = ["-"] if lines else []
        if self._functions:
            with self._process.connection() as connection:
                connection.send(to_line({"do": "store_tools"}))
                stored = connection.receive()
            if "error" in stored:
                raise TeachingError(stored["error"])
            options = [*_flags(set=stored["set"]), *options]
        show = ProgressBar() if progress is True else progress
        report = {}
        said = self._subcommand(["teach", "--events", *options, *files], lines, TeachingError)
        # If `show` raises, closing ends the teaching, even while a notebook keeps the traceback.
        with contextlib.closing(said):
            for line in said:
                if "event" not in line:
                    report = line
                elif show and line.pop("event") == "progress":
                    show(Progress(**line))
        return report

    def _turn(self, verb: str, session: str | None, sentence: str, fields: Mapping[str, Any]) -> Decision:
        _check(fields)
        lines = to_line({"do": verb, "session": session}) + to_line({**fields, "input": _text(sentence)})
        with self._process.connection() as connection:
            connection.send(lines)
            while "decision" not in (message := connection.receive()):
                connection.send(self._answer(message))
        decision = Decision(**message["decision"])
        # Once a command has run, a failure stays on the decision, so that no result is lost.
        if decision.status == "error" and decision.error:
            raise error_for(decision.error)
        return decision

    def _answer(self, message: dict[str, Any]) -> bytes:
        if "approve" in message:
            answer = self._approve(Question(**message["approve"])) if self._approve else False
            # The text "no" is true, and so is a coroutine that has not been awaited.
            if answer not in (True, False, None):
                raise TypeError(f"the approver must return True or False, not {answer!r}")
            return to_line(bool(answer))
        method, params = message["call"]["method"], message["call"]["params"]
        try:
            return to_line({"output": self._functions[method].call(params)})
        except Exception as error:
            logging.getLogger("errand").info("the tool %s failed", method, exc_info=True)
            return to_line({"error": f"{type(error).__name__}: {error}"})

    def _stream(self, lines: Iterator[bytes]) -> Iterator[Decision]:
        """The lines are read on the caller's thread, since a database cursor cannot leave its own."""
        with contextlib.closing(self._process.connect()) as connection:
            connection.send(to_line({"do": "decide_many"}))
            sent = answered = 0
            fault: Exception | None = None
            while True:
                read_ahead = min(_FIRST_READ_AHEAD + answered, _MOST_READ_AHEAD)
                if sent - answered <= read_ahead * 3 // 4 and not fault:
                    batch: list[bytes] = []
                    try:
                        batch.extend(itertools.islice(lines, read_ahead - (sent - answered)))
                    except Exception as error:  # noqa: BLE001 - it is raised below
                        fault = error
                    connection.send(b"".join(batch))
                    sent += len(batch)
                if sent == answered:
                    break
                yield Decision(**connection.receive())
                answered += 1
        # The sentences before it have had their answers.
        if fault:
            raise fault

    def _subcommand(
        self, arguments: list[str], stdin: bytes, kind: type[ErrandError]
    ) -> Generator[dict[str, Any], None, None]:
        """The JSON lines of another agent-route. Ours starts it, so that it cannot outlive Python either."""
        remarks = []
        with self._process.connection() as connection:
            connection.send(
                to_line({"do": "subcommand", "arguments": [*self._options, *arguments], "input": stdin.decode()})
            )
            while "status" not in (message := connection.receive()):
                if message["line"].startswith("{"):
                    yield json.loads(message["line"])
                else:
                    remarks.append(message["line"])
        if message["status"] != 0:
            raise kind("\n".join(remarks))
        for remark in remarks:
            logging.getLogger("errand").log(
                logging.WARNING if remark.startswith(("warning", "警告")) else logging.INFO, remark
            )


def _text(sentence: object) -> str:
    """An empty cell of a table, such as `None` or `pandas.NA`, must not be read as the sentence "<NA>"."""
    return sentence if isinstance(sentence, str) else ""


class Session:
    """One conversation. Its turns join each later request, which can then answer a question or correct a command."""

    def __init__(self, app: Errand, name: str, lock: threading.RLock) -> None:
        self.name = name
        self._app, self._lock = app, lock

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Each turn is already stored, and the session stays."""

    def decide(self, sentence: str, **fields: Unpack[RequestFields]) -> Decision:
        """As `Errand.decide`."""
        with self._lock:
            return self._app._turn("decide", self.name, sentence, fields)

    def run(self, sentence: str, **fields: Unpack[RequestFields]) -> Decision:
        """As `Errand.run`."""
        with self._lock:
            return self._app._turn("run", self.name, sentence, fields)

    def delete(self) -> None:
        """Deletes its turns, and what was learnt only from them."""
        with self._lock:
            list(self._app._subcommand(["sessions", "delete", "--", self.name], b"", ProcessError))
