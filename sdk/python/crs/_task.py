"""A task and its artifacts."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._wire import Error, call


@dataclass(frozen=True, eq=False)
class Artifact:
    id: str
    type: str
    digest: str
    size: int
    is_folder: bool
    labels: dict[str, str]
    references: dict[str, str]

    @property
    def path(self) -> Path:
        """Never write there."""
        return Path(call("path", text=self.id))

    def read(self) -> bytes:
        return self.path.read_bytes()

    def json(self) -> Any:
        return json.loads(self.read())

    def follow(self, reference: str) -> Artifact | None:
        return Artifact(**call("find", text=self.references[reference])) if reference in self.references else None


@dataclass(frozen=True)
class Task:
    """One call of a step. Threads may share it."""

    step: str
    target: str
    origin: Path
    cores: int
    jobs: int
    round: int
    seconds: float
    spent: float
    options: dict[str, Any]

    def inputs(self, type: str) -> list[Artifact]:
        return [Artifact(**one) for one in call("inputs", text=type)]

    def input(self, type: str) -> Artifact:
        """The newest input of a required type."""
        if not (found := self.inputs(type)):
            raise Error(f"the task has no input of type {type}")
        return found[-1]

    def find(self, id: str) -> Artifact:
        return Artifact(**call("find", text=id))

    def emit(self, type: str, content: bytes | str | Path | dict[str, Any] | list[Any],
             labels: Mapping[str, str] | None = None, references: Mapping[str, str] | None = None) -> str:
        """Emits bytes, text, a copy of a file or folder, or a JSON document. Returns the artifact's id."""
        if isinstance(content, (dict, list)):
            content = json.dumps(content, indent=2) + "\n"
        if isinstance(content, str):
            content = content.encode()
        body = {"path": str(content.absolute())} if isinstance(content, Path) else {"data": b64encode(content).decode()}
        return str(call("emit", text=type, labels=dict(labels or {}), references=dict(references or {}), **body))

    @property
    def scratch(self) -> Path:
        return Path(call("folder", kind=0))

    @property
    def cache(self) -> Path:
        return Path(call("folder", kind=1))

    @property
    def data(self) -> Path:
        return Path(call("folder", kind=2))

    def declare_fact(self, name: str, value: str) -> None:
        """In `prepare`. The step runs again when the value changes."""
        call("fact", text=name, value=value)

    def describe(self, subject: str) -> Any:
        return call("describe", text=subject)

    def debug(self, text: str) -> None:
        call("log", kind=0, text=text)

    def log(self, text: str) -> None:
        call("log", kind=1, text=text)

    def warn(self, text: str) -> None:
        call("log", kind=2, text=text)

    def progress(self, metric: str, value: float, kind: int = 0) -> None:
        call("progress", text=metric, value=value, kind=kind)

    def should_stop(self) -> bool:
        return bool(call("should_stop"))

    def model(self) -> str | None:
        """As in "provider:name"; None when the step has no model."""
        name: str | None = call("service.model")
        return name

    def complete(self, request: dict[str, Any]) -> Any:
        """Asks the model. sdk/model-service.md gives the request and the reply."""
        return call("service.complete", text=json.dumps(request))

    def validate(self, schema: dict[str, Any], document: Any) -> None:
        """Raises Error, saying where, unless the document satisfies the schema."""
        call("service.validate", schema=json.dumps(schema), text=json.dumps(document))

    def ask(self, question: str) -> str | None:
        """None when the run has no terminal."""
        answer: str | None = call("service.ask", text=question)
        return answer
