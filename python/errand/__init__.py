"""Turns a sentence into a validated command, and runs it through your own functions.

    import errand

    def dim(level: int) -> str:
        '''Set the lamp's brightness, in percent.'''
        return f"dimmed to {level}"

    with errand.Errand(tools=[dim], approve=lambda question: True) as app:
        print(app.run("set the brightness to 30 percent").results[0].output)

All deciding, validation, approval and auditing happen in one `agent-route` process, which this module drives.
"""

from ._app import Errand, RequestFields, Session
from ._errors import (
    CatalogueError,
    ConfigError,
    DeadlineError,
    ErrandError,
    ModelError,
    ProcessError,
    RequestError,
    TeachingError,
)
from ._lines import Command, Decision, Failure, Progress, Question, Result, Usage
from ._tools import tool

__all__ = [
    "CatalogueError",
    "Command",
    "ConfigError",
    "DeadlineError",
    "Decision",
    "Errand",
    "ErrandError",
    "Failure",
    "ModelError",
    "ProcessError",
    "Progress",
    "Question",
    "RequestError",
    "RequestFields",
    "Result",
    "Session",
    "TeachingError",
    "Usage",
    "tool",
]
