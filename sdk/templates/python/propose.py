"""The propose job: for a division by zero, returns early when the divisor is zero."""

import difflib
import re

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", role="propose", description="Guards divisions.")


@plugin.step(consumes=[crs.all("triage/1"), crs.all("target/1")], produces=["patch/1"])
def propose(task: crs.Task) -> None:
    """Writes a diff for each bug that it knows a fix for. The verify job judges it."""
    root = task.input("target/1").path
    for bug in task.input("triage/1").json()["findings"]:
        if bug["verdict"] != "true_positive" or bug.get("category") != "division-by-zero" or not bug.get("line"):
            continue
        name, at = bug["file"], bug["line"] - 1
        old = (root / name).read_bytes().decode("latin-1").splitlines(keepends=True)
        if division := re.match(r"(\s*).*?[/%]=? *((?:\w|->|\.)+)", old[at]):
            new = [*old[:at], f"{division[1]}if ({division[2]} == 0) return -1;\n", *old[at:]]
            diff = "".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}"))
            task.emit("patch/1", diff.encode("latin-1"), labels={"finding": bug["id"], "proposer": "my-plugin"})
