"""One `agent-route python-worker`, and the connections to it. crates/channels/src/python describes the protocol."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._errors import ConfigError, ProcessError, error_for
from ._lines import Failure, to_line

_SECONDS_TO_END = 5
_USAGE_STATUS = 2


def find_program() -> str:
    """The agent-route that was installed with this module, or else the one in `PATH`."""
    from importlib import metadata

    package = Path(__file__).parent
    records = [
        file
        for found in metadata.distributions(name="errand", path=[str(package.parent)])
        for file in found.files or []
    ]
    folders = [str(Path(file.locate()).parent) for file in records if file.name == "agent-route"]
    # `pip install --target` records a place that it then moves the programs out of.
    folders += [str(package.parent / "bin"), *os.get_exec_path()]
    if program := shutil.which("agent-route", path=os.pathsep.join(folders)):
        return os.path.abspath(program)
    raise ProcessError("agent-route is neither beside this module nor in PATH; install errand's wheel again")


def _ended() -> ProcessError:
    return ProcessError("agent-route ended before it answered; a command may have run", "process_ended")


class Connection:
    """Carries one call at a time. Closing it cancels the call."""

    def __init__(self, address: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(None)
        self._lines = self._socket.makefile("rb")
        try:
            self._socket.connect(address)
        except OSError as error:
            self.close()
            raise ProcessError(f"cannot reach agent-route at {address}: {error}") from error

    def send(self, lines: bytes) -> None:
        try:
            self._socket.sendall(lines)
        except ConnectionError as error:
            raise _ended() from error

    def receive(self) -> Any:
        try:
            line = self._lines.readline()
        except ConnectionError as error:
            raise _ended() from error
        if not line.endswith(b"\n"):
            raise _ended()
        return json.loads(line)

    def close(self) -> None:
        self._lines.close()
        self._socket.close()

    def disown(self) -> None:
        """Closes it in a forked child, where the reader's lock may belong to a thread that is not there."""
        if self._socket.fileno() >= 0:
            os.close(self._socket.detach())


class Process:
    """Starts agent-route, and again if it dies. It ends by itself once its stdin closes, as when Python is killed."""

    def __init__(self, command: list[str], env: Mapping[str, str], setup: dict[str, Any]) -> None:
        self._command, self._env, self._folder = command, {**os.environ, **env}, os.getcwd()
        self._setup = to_line(setup)
        self._lock = threading.RLock()
        self._child: subprocess.Popen[bytes] | None = None
        self._address = ""
        self._idle: list[Connection] = []
        self._all: weakref.WeakSet[Connection] = weakref.WeakSet()
        self._is_closed = False
        _PROCESSES.add(self)
        self._start()

    def _start(self) -> None:
        try:
            # In a session of its own, it outlasts a Ctrl-C that the program catches, and cannot read the terminal.
            self._child = child = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._env,
                cwd=self._folder,
                start_new_session=True,
            )
        except OSError as error:
            raise ProcessError(f"cannot start {self._command[0]}: {error}") from error
        assert child.stdin and child.stdout
        try:
            with contextlib.suppress(BrokenPipeError):
                child.stdin.write(self._setup)
                child.stdin.flush()
            with child.stdout:
                line = child.stdout.readline()
            if not line:
                kind = ConfigError if child.wait() == _USAGE_STATUS else ProcessError
                raise kind(f"agent-route ended with status {child.returncode} as it started; stderr says why")
            greeting = json.loads(line)
            if "error" in greeting:
                raise error_for(Failure(**greeting["error"]))
            self._address = greeting["socket"]
        except BaseException:
            self._stop()
            raise

    def _stop(self) -> None:
        child, self._child = self._child, None
        while self._idle:
            self._idle.pop().close()
        if child is None or child.stdin is None:
            return
        with contextlib.suppress(BrokenPipeError):
            child.stdin.close()
        try:
            child.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        # It removes its own socket, unless it was killed.
        if address := self._address:
            self._address = ""
            with contextlib.suppress(OSError):
                os.unlink(address)
                os.rmdir(os.path.dirname(address))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._stop()

    def connect(self) -> Connection:
        """A connection that the caller must close or give back."""
        with self._lock:
            if self._is_closed:
                raise ProcessError("this Errand is closed", "closed")
            if self._child is None or self._child.poll() is not None:
                self._stop()
                self._start()
            connection = self._idle.pop() if self._idle else Connection(self._address)
            self._all.add(connection)
            return connection

    @contextlib.contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection for one call. Any exception, Ctrl-C included, cancels the call."""
        connection = self.connect()
        child = self._child
        try:
            yield connection
        except BaseException as error:
            connection.close()
            # A dying process drops its connections while it still seems alive, and would take the next call too.
            if child is not None and isinstance(error, ProcessError) and error.code == "process_ended":
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_SECONDS_TO_END)
            raise
        with self._lock:
            if child is not None and child is self._child:
                self._idle.append(connection)
            else:
                connection.close()

    def disown(self) -> None:
        """In a forked child, lets go of the parent's process. The child starts its own when it needs one."""
        for connection in self._all:
            connection.disown()
        if self._child and self._child.stdin:
            self._child.stdin.close()
            self._child.returncode = 0
        self._lock, self._child, self._address, self._idle = threading.RLock(), None, "", []


_PROCESSES: weakref.WeakSet[Process] = weakref.WeakSet()


def _disown_all() -> None:
    for process in _PROCESSES:
        process.disown()


os.register_at_fork(after_in_child=_disown_all)
