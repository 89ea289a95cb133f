"""Commands in the sandbox, where all of a target's code must run."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from ._wire import call


@dataclass(frozen=True)
class Mount:
    outside: Path
    inside: str
    writable: bool = False

    @property
    def path(self) -> str:
        """Where a command finds it: `inside`, or `outside` under --no-sandbox."""
        return self.inside if call("service.isolated") else str(self.outside)


@dataclass
class Outcome:
    state: int = 0  # A CRS_PROCESS_ value.
    code: int = 0
    reason: str = ""
    out: bytes = b""
    err: bytes = b""

    @property
    def ok(self) -> bool:
        return self.state == 1 and self.code == 0


class Process:
    """A running command. Leaving its `with` block, or the task's end, kills it. Zero is a limit's default."""

    def __init__(self, argv: Sequence[str], *, mounts: Sequence[Mount] = (), folder: str = "",
                 environment: Mapping[str, str] | None = None, seconds: float = 0, memory_mb: int = 0,
                 processes: int = 0, disk_mb: int = 0, output_mb: int = 0, keep_input: bool = False) -> None:
        self.outcome = Outcome()
        self._number = call("process.start", argv=list(argv), mounts=[asdict(one) for one in mounts], folder=folder,
                            environment=dict(environment or {}), seconds=seconds, memory_mb=memory_mb,
                            processes=processes, disk_mb=disk_mb, output_mb=output_mb, keep_input=keep_input)

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        call("process.release", process=self._number)

    def write(self, data: bytes) -> bool:
        """Needs `keep_input`. False once the process no longer reads."""
        return bool(call("process.write", process=self._number, data=b64encode(data).decode()))

    def close_input(self) -> None:
        call("process.close", process=self._number)

    def poll(self, seconds: float) -> bool:
        """Waits up to `seconds` and adds new output to `outcome`. False once the process has ended."""
        update = call("process.poll", process=self._number, seconds=seconds)
        self.outcome = Outcome(update["state"], update["code"], update["reason"],
                               self.outcome.out + b64decode(update["out"]), self.outcome.err + b64decode(update["err"]))
        return self.outcome.state == 0

    def wait(self) -> Outcome:
        # In short turns, as other threads share the line to the host.
        while self.poll(0.05):
            pass
        with self:
            return self.outcome
