"""What can go wrong. A declined request is no error, and neither is a command that fails or is denied."""

from ._lines import Failure


class ErrandError(Exception):
    """The base of errand's exceptions. `code` is stable, and the same in every language."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class ConfigError(ErrandError):
    """A setting or an option is wrong."""


class CatalogueError(ErrandError):
    """A catalogue file has a fault, or a function cannot be a tool."""


class RequestError(ErrandError):
    """The request is empty, too large or ill-formed."""


class DeadlineError(ErrandError):
    """The request's deadline passed before it was decided."""


class ModelError(ErrandError):
    """A model could not be loaded or reached, or gave no valid answer."""


class TeachingError(ErrandError):
    """No student was taught, and the one in use stays."""


class ProcessError(ErrandError):
    """agent-route could not be started, has ended, or cannot use its store."""


_BY_CODE: dict[str, type[ErrandError]] = {
    "bad_config": ConfigError,
    "bad_catalogue": CatalogueError,
    **dict.fromkeys(
        ["bad_request", "bad_tools", "bad_encoding", "input_too_large", "line_too_long", "too_deep"], RequestError
    ),
    "deadline_passed": DeadlineError,
    **dict.fromkeys(["store_damaged", "store_newer", "store_unavailable"], ProcessError),
}


def error_for(failure: Failure) -> ErrandError:
    return _BY_CODE.get(failure.code, ModelError)(failure.message, failure.code)
