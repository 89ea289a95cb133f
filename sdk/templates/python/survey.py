"""The survey job: each call of a function that copies without a bound is a candidate."""

import re

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", role="survey", description="Lists unbounded copies.")


@plugin.step(consumes=[crs.all("target/1")], produces=["static-finding/1"])
def scan(task: crs.Task) -> None:
    """Reads every C file. The built-in steps still make the job's other types."""
    root = task.input("target/1").path
    files = sorted(file for file in root.rglob("*.c") if file.is_file() and not file.is_symlink())
    findings = [{"file": str(file.relative_to(root)), "line": number, "category": "buffer-overflow",
                 "title": f"{call[1]} copies without a bound"}
                for file in files for number, line in enumerate(file.read_text(errors="replace").split("\n"), 1)
                if (call := re.search(r"\b(strcpy|strcat|sprintf|gets)\s*\(", line))]
    task.emit("static-finding/1",
              {"findings": findings, "files_analyzed": len(files), "not_analyzed": [], "out_of_reach": 0})
