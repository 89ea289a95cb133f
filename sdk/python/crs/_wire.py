"""The socket to the bridge. Each message is a line of JSON."""

import functools
import json
import os
import socket
import threading
from typing import Any, TextIO

_lock = threading.Lock()


class Error(Exception):
    """Fails the task with this message, and no traceback. A failed call to the host raises it too."""


class Skipped(Exception):
    """From `prepare`: the step has no part in this run, for this reason."""


class Stopped(BaseException):
    """Ends the task as unfinished, so that the next run takes it up again."""


@functools.cache
def _stream() -> TextIO:
    os.set_inheritable(100, False)
    return socket.socket(fileno=100).makefile("rw", encoding="utf-8", errors="replace", newline="\n")


def exchange(message: dict[str, Any]) -> Any:
    """Returns the next message, or None when the worker has ended."""
    text = json.dumps(message, ensure_ascii=False, allow_nan=False, default=os.fspath)
    with _lock:
        print(text, file=_stream(), flush=True)
        return json.loads(_stream().readline() or "null")


def call(name: str, /, **arguments: Any) -> Any:
    reply = exchange({"call": name, **arguments})
    if reply is None or "stopped" in reply:
        raise Stopped
    if "error" in reply:
        raise Error(reply["error"])
    return reply["value"]
