"""The triage job: crashes with the same top three frames are one bug."""
import re
from typing import Any

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", role="triage", description="Groups crashes by their top frames.")

@plugin.step(consumes=[crs.all("build/1"), crs.all("pov/1", optional=True)], produces=["triage/1"])
def group(task: crs.Task) -> None:
    """Replays each input."""
    build = crs.Build(task.input("build/1"))
    bugs: dict[str, dict[str, Any]] = {}
    findings = []
    for number, pov in enumerate(task.inputs("pov/1"), 1):
        finding: dict[str, Any] = {"id": f"f{number}", "source": pov.labels.get("source", pov.id), "inputs": []}
        findings.append(finding)
        finding["verdict"] = "false_positive"
        if report := next(filter(None, (build.replay(one, pov) for one in build.harnesses_for(pov))), None):
            finding["title"] = " < ".join(re.findall(r"#\d+ \S+ in (\S+) /src/", report)[:3])
            bug = bugs.setdefault(finding["title"], finding)
            bug["inputs"].append(pov.id)
            finding["verdict"] = "true_positive" if bug is finding else "duplicate"
            finding["duplicate_of"] = None if bug is finding else bug["id"]
    task.emit("triage/1", {"findings": findings})
