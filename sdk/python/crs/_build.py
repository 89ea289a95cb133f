"""A build/1: its harnesses, and how to run them."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ._sandbox import Mount, Process
from ._task import Artifact
from ._wire import Error, call

HARNESS_MEMORY_MB = 4096


@dataclass(frozen=True)
class Harness:
    """A libFuzzer program. Given files, it runs each once; given folders, it fuzzes."""

    name: str
    program: str  # Where a command finds it.
    seeds: Path  # Sample inputs. The folder may not exist.


class Build:
    def __init__(self, artifact: Artifact) -> None:
        root = artifact.path
        if not (root / "build.json").is_file():
            raise Error("the build has no build.json")
        self.manifest = json.loads((root / "build.json").read_bytes())
        self.mounts = [Mount(root / name, f"/{name}") for name in ("src", "work", "out") if (root / name).exists()]
        self.mounts += [Mount(root / f"layers/{n}", f"/crs/{n}") for n in range(self.manifest["layers"])]
        self.harnesses: list[Harness] = []
        for one in self.manifest["harnesses"]:
            own = root / "seeds" / one["name"]
            seeds = own if own.exists() else root / "samples"
            self.harnesses.append(Harness(one["name"], self.locate(one["program"]), seeds))

    def locate(self, path: str) -> str:
        """Where a command finds a sandbox path: unchanged, but under --no-sandbox."""
        for mount in [] if call("service.isolated") else self.mounts:
            if Path(path).is_relative_to(mount.inside):
                return str(mount.outside / Path(path).relative_to(mount.inside))
        return path

    def harnesses_for(self, pov: Artifact) -> list[Harness]:
        """The one that an input names, or else all."""
        return [one for one in self.harnesses if one.name == pov.labels.get("harness")] or self.harnesses

    def start(self, argv: Sequence[str], *, mounts: Sequence[Mount] = (), seconds: float = 0) -> Process:
        """Starts a command with the build's folders mounted read-only. Sanitizer reports name functions and lines."""
        options = "detect_leaks=0:handle_abort=1:allocator_may_return_null=1:print_stacktrace=1"
        for suffix in ["", *(f"-{version}" for version in range(22, 13, -1))]:
            if symbolizer := shutil.which(f"llvm-symbolizer{suffix}"):
                options += f":external_symbolizer_path={Path(symbolizer).resolve()}"
                break
        environment = {f"{name}SAN_OPTIONS": options for name in ("A", "UB", "M", "T")}
        environment["LD_LIBRARY_PATH"] = self.locate("/out/lib")
        return Process(argv, mounts=[*self.mounts, *mounts], environment=environment, seconds=seconds,
                       memory_mb=HARNESS_MEMORY_MB)

    def replay(self, harness: Harness, pov: Artifact) -> str | None:
        """The report, or None when the input runs cleanly."""
        file = Mount(pov.path, "/input")
        outcome = self.start([harness.program, "-timeout=10", file.path], mounts=[file], seconds=60).wait()
        return None if outcome.ok else outcome.err.decode(errors="replace")
