"""Writes a crs plugin in Python. plugin.h specifies every call.

    import crs

    plugin = crs.Plugin("counter", "1.0")

    @plugin.step(consumes=[crs.each("note/1")], produces=["count/1"])
    def count(task: crs.Task) -> None: ...
"""

from ._build import Build, Harness
from ._plugin import Flag, Input, Plugin, all, each, earlier
from ._sandbox import Mount, Outcome, Process
from ._task import Artifact, Task
from ._wire import Error, Skipped, Stopped

__all__ = ["Artifact", "Build", "Error", "Flag", "Harness", "Input", "Mount", "Outcome", "Plugin", "Process",
           "Skipped", "Stopped", "Task", "all", "each", "earlier"]
