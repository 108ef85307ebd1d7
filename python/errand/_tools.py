"""Functions as tools."""

import functools
import inspect
import re
import typing
from collections.abc import Callable, Collection, Coroutine
from typing import Any, Literal, ParamSpec, TypeVar, overload

from ._errors import CatalogueError
from ._schema import shape_of_arguments

P = ParamSpec("P")
R = TypeVar("R")
Permission = Literal["safe", "needs_confirm", "dangerous"]

# Where the description ends: at a section in the style of Google or NumPy, or a field in that of Sphinx.
_SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Params|Keyword Args|Returns?|Yields|Raises|Examples?|Notes?|参数|返回)[:：]\s*$"
    r"|\w[\w ]*\n-{3,}$|:\w)",
    re.MULTILINE,
)


@overload
def tool(function: Callable[P, R], /, *, permission: Permission = ..., **fields: Any) -> Callable[P, R]: ...
@overload
def tool(*, permission: Permission = ..., **fields: Any) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def tool(function: Any = None, /, *, permission: Permission = "needs_confirm", **fields: Any) -> Any:
    """Gives a function a permission and any other fields of a catalogue's tool, such as `phrases` or `private`.

    Use it as a decorator, or call it on a function that is not yours: the original is left as it is.
    """
    if function is None:
        return functools.partial(tool, permission=permission, **fields)

    @functools.wraps(function)
    def marked(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    vars(marked)["errand_fields"] = {"name": _name_of(function), "permission": permission, **fields}
    return marked


def _underlying(function: Any) -> Any:
    """What holds the type hints and the docstring, under any decorators and `functools.partial`."""
    inner = inspect.unwrap(function)
    return _underlying(inner.func) if isinstance(inner, functools.partial) else inner


def _name_of(function: Any) -> str:
    return getattr(_underlying(function), "__name__", "")


def _read_docstring(text: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """The description of the function, and those of the parameters that have one."""
    end = found.start() if (found := _SECTION.search(text)) else len(text)
    descriptions = {}
    for name in names:
        google = rf"{name}(?: \([^\n]*?\))?[:：]"
        numpy = rf"{name}(?: : [^\n]*)?$"
        sphinx = rf":param (?:[^:\n]* )?{name}:"
        # An entry goes on over the lines that are indented further.
        entry = rf"^( *)(?:{google}|{numpy}|{sphinx})(.*(?:\n\1 +.*)*)"
        if (found := re.search(entry, text[end:], re.MULTILINE)) and found[2].strip():
            descriptions[name] = " ".join(found[2].split())
    return " ".join(text[:end].split()), descriptions


def _wait_for(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """On a thread of its own, since the caller's may already run an event loop."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


class Function:
    """A function, and its entry in the catalogue."""

    def __init__(self, function: Callable[..., Any]) -> None:
        fields = {"name": _name_of(function), **getattr(function, "errand_fields", {})}
        self.name: str = fields["name"]
        if self.name in ("", "<lambda>"):
            raise CatalogueError(f"{function!r} has no name; give it one with errand.tool(function, name=...)")
        source = _underlying(function)
        try:
            is_object = not (inspect.isroutine(source) or inspect.isclass(source))
            hints = typing.get_type_hints(source.__call__ if is_object else source, include_extras=True)
            # What `functools.partial` has fixed is not for a sentence to change, or for a model to see.
            fixed = getattr(inspect.unwrap(function), "keywords", {})
            parameters = {
                name: one for name, one in inspect.signature(function).parameters.items() if name not in fixed
            }
            description, descriptions = _read_docstring(inspect.getdoc(source) or "", parameters)
            schema, self._read = shape_of_arguments(parameters, hints, descriptions)
        except (NameError, TypeError, ValueError, RecursionError) as error:
            raise CatalogueError(f"the function `{self.name}` cannot be a tool: {error}", "bad_catalogue") from error
        self.entry = {"description": description, "parameters": schema, **fields}
        self._function = function

    def call(self, params: dict[str, Any]) -> Any:
        output = self._function(**self._read(params))
        output = _wait_for(output) if inspect.iscoroutine(output) else output
        # A generator does nothing until it is read.
        return list(output) if inspect.isgenerator(output) else output
