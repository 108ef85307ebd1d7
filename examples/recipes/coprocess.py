"""Keeps one agent-route alive and asks it a sentence at a time, so the model loads once."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Decision = dict[str, Any]


@contextmanager
def errand(*options: str) -> Iterator[Callable[..., Decision]]:
    """Gives a function from a sentence, and any other fields of a request, to its decision."""
    command = ["agent-route", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        requests, decisions = process.stdin, process.stdout
        assert requests and decisions

        def decide(sentence: str, **fields: Any) -> Decision:
            # As JSON, a sentence stays one request even if it is blank, holds a line break or starts with `{`.
            requests.write(json.dumps({**fields, "input": sentence}).encode() + b"\n")
            requests.flush()
            line = decisions.readline()
            if not line:
                raise RuntimeError(f"agent-route ended with status {process.wait()}")
            return json.loads(line)

        yield decide


if __name__ == "__main__":
    with errand("--config", "camera/errand.toml") as decide:
        for sentence in sys.argv[1:]:
            decision = decide(sentence)
            print(decision["status"], json.dumps(decision["commands"], ensure_ascii=False))
