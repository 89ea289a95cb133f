"""Loads a script, and runs its steps as the bridge asks."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from ._plugin import Plugin
from ._task import Task
from ._wire import Error, Skipped, Stopped, exchange


def explain(error: BaseException) -> str:
    """The cause first, as tables show one line, and then the script's own frames."""
    if isinstance(error, Error):
        return str(error)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)
              if not frame.filename.startswith((os.path.dirname(__file__), "<frozen"))]
    *context, cause = traceback.format_exception_only(type(error), error)
    return cause + "".join(traceback.format_list(frames) + context).rstrip()


def load(script: Path) -> Plugin:
    sys.path.insert(1, str(script.parent))
    spec = importlib.util.spec_from_file_location("__plugin__", script)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    plugins = {value for value in vars(module).values() if isinstance(value, Plugin)}
    if len(plugins) != 1:
        raise Error("it must make one crs.Plugin at its top level")
    return plugins.pop()


def imported_code() -> str:
    """Changes when a module that the script imports is edited or upgraded."""
    files = sorted(str(getattr(module, "__file__", "")) for module in list(sys.modules.values()))
    states = [(file, os.stat(file).st_size, os.stat(file).st_mtime_ns)
              for file in files if os.path.exists(file) and file != sys.argv[0]]
    return hashlib.sha256(repr((sys.executable, states)).encode()).hexdigest()


def perform(plugin: Plugin, order: dict[str, Any], code: str) -> dict[str, Any]:
    kind = order.pop("callback")
    task = Task(**order | {"origin": Path(order["origin"])})
    try:
        if kind == "prepare":
            task.declare_fact("python", code)
        if callback := plugin.callbacks[task.step, kind]:
            callback(task)
    except Stopped:
        return {"stopped": True}
    except Skipped as skipped:
        return {"skipped": str(skipped)}
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return {"error": explain(error)}
    finally:
        sys.stdout.flush()
    return {}


def main() -> None:
    sys.argv = sys.argv[2:]
    try:
        plugin = load(Path(sys.argv[0]))
    except (Exception, SystemExit) as error:
        exchange({"error": explain(error)})
        return
    code, reply = imported_code(), plugin.declared
    while order := exchange(reply):
        reply = perform(plugin, order, code)
