"""What a plugin declares."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ._task import Task

Callback = Callable[[Task], None]


class Flag(enum.IntFlag):
    """The CRS_STEP_ flags."""

    ATOMIC = 1
    TIMED = 2
    BACKGROUND = 4
    SUMMARY = 8
    ALWAYS = 16
    LOCAL = 32


@dataclass(frozen=True)
class Input:
    type: str
    mode: int
    batch: int = 0
    optional: bool = False


def each(type: str, batch: int = 1, optional: bool = False) -> Input:
    """Artifacts as they arrive, up to `batch` a task."""
    return Input(type, 0, batch, optional)


def all(type: str, optional: bool = False) -> Input:
    """Every artifact of the type, once its producers are done."""
    return Input(type, 1, 0, optional)


def earlier(type: str, optional: bool = False) -> Input:
    """What earlier rounds made."""
    return Input(type, 2, 0, optional)


class Plugin:
    """A script makes one, at its top level. `options` is a JSON Schema for each option, by name."""

    def __init__(self, name: str, version: str, *, role: str = "", description: str = "",
                 options: dict[str, Any] | None = None, environment: Sequence[str] = ()) -> None:
        self.declared: dict[str, Any] = {
            "name": name, "version": version, "role": role, "description": description,
            "options": options and {"type": "object", "properties": options},
            "environment": list(environment), "types": [], "steps": []}
        self.callbacks: dict[tuple[str, str], Callback | None] = {}

    def type(self, id: str, description: str, media_type: str = "application/json", *,
             schema: dict[str, Any] | None = None, **fields: Any) -> str:
        """Registers a type of the plugin's own, with further descriptor fields such as `path`. Returns `id`."""
        descriptor = {"id": id, "description": description, "media_type": media_type, **fields}
        self.declared["types"].append({"descriptor": descriptor, "schema": schema})
        return id

    def step(self, *, consumes: Sequence[Input] = (), produces: Sequence[str] = (), flags: int = 0, cores: int = 0,
             max_cores: int = 0, memory_mb: int = 0, timeout_seconds: int = 0,
             prepare: Callback | None = None) -> Callable[[Callback], Callback]:
        """Makes a step of a function, with its name and its docstring."""
        def add(run: Callback) -> Callback:
            name = run.__name__.replace("_", "-")
            self.declared["steps"].append({
                "name": name, "description": " ".join((inspect.getdoc(run) or "").split()),
                "consumes": [asdict(one) for one in consumes], "produces": list(produces), "flags": int(flags),
                "cores": cores, "max_cores": max_cores, "memory_mb": memory_mb, "timeout_seconds": timeout_seconds})
            self.callbacks |= {(name, "run"): run, (name, "prepare"): prepare}
            return run

        return add
