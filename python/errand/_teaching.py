"""Cases in the form that `agent-route teach` reads, and its progress as a bar."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import TeachingError
from ._lines import Progress, to_json, to_line
from ._tools import Function

Tool = str | Callable[..., Any] | None
Case = tuple[str, Tool] | tuple[str, Tool, Mapping[str, Any]] | Mapping[str, Any]

_BAR_WIDTH = 30


def case_line(case: Case) -> bytes:
    """The line of `(sentence, tool)`, `(sentence, tool, params)` or a mapping with a case line's own fields."""
    if isinstance(case, Mapping):
        return to_line(case)
    if isinstance(case, str) or len(case) not in (2, 3):
        raise TeachingError(f"{case!r} is not a case; give (sentence, tool) or (sentence, tool, params)")
    sentence, tool, *params = case
    expected: dict[str, Any] = {"method": Function(tool).name if callable(tool) else tool}
    if params and isinstance(params[0], Mapping):
        expected["params"] = {name: [value] for name, value in to_json(params[0]).items() if value is not None}
    return to_line({"input": sentence, "expect": [] if tool is None else [expected]})


class ProgressBar:
    """Draws on stderr: in place on a terminal or in a notebook, and at each quarter in a log."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._quarter: tuple[str, int] | None = None

    def __call__(self, progress: Progress) -> None:
        share = progress.done / max(progress.total, 1)
        quarter = (progress.stage, int(share * 4))
        if self._redraws or quarter != self._quarter:
            bar = "#" * int(share * _BAR_WIDTH)
            text = f"{progress.stage.replace('_', ' ')} [{bar:<{_BAR_WIDTH}}] {share:4.0%}"
            ending = "" if self._redraws and share < 1 else "\n"
            print(f"\r{text}" if self._redraws else text, end=ending, file=sys.stderr, flush=True)
        self._quarter = quarter
