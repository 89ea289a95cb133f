"""CASR as the triage job: casr-san reads each crash, and casr-cluster groups the stacks."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import crs

Report = dict[str, Any]
SEVERITIES = {"EXPLOITABLE": "HIGH", "PROBABLY_EXPLOITABLE": "MEDIUM"}

plugin = crs.Plugin("casr", "1.0", role="triage", description="Groups and ranks crashes with CASR.", options={
    "folder": {"type": "string", "default": "", "description": "Where casr-san is, if not on the PATH."}})


def tools(task: crs.Task) -> crs.Mount:
    program = shutil.which("casr-san", path=task.options["folder"] or None)
    if not program:
        raise crs.Error("casr-san was not found. Run `cargo install casr`, or set casr.folder")
    return crs.Mount(Path(program).resolve().parent, "/casr")


def declare_version(task: crs.Task) -> None:
    program = (tools(task).outside / "casr-san").stat()
    task.declare_fact("casr", f"{program.st_size} {program.st_mtime_ns}")


def examine(build: crs.Build, casr: crs.Mount, pov: crs.Artifact) -> Report | None:
    file = crs.Mount(pov.path, "/input")
    for harness in build.harnesses_for(pov):
        outcome = build.start([f"{casr.path}/casr-san", "--stdout", "--timeout", "20", "--", harness.program,
                               file.path], mounts=[casr, file], seconds=60).wait()
        if outcome.ok:
            return {**json.loads(outcome.out), "harness": harness.name}
    return None


def stack_of(report: Report) -> tuple[str, ...]:
    return tuple(re.sub(r"0x[0-9a-f]+", "", frame) for frame in report["Stacktrace"])


def cluster(task: crs.Task, casr: crs.Mount, reports: list[Report]) -> dict[tuple[str, ...], str]:
    """The name of each stack's cluster."""
    distinct = list({stack_of(report): report for report in reports}.values())
    clusters = {stack_of(report): str(number) for number, report in enumerate(distinct)}
    if len(distinct) < 2:
        return clusters
    work = crs.Mount(task.scratch, "/clusters", writable=True)
    (work.outside / "in").mkdir()
    for number, report in enumerate(distinct):
        (work.outside / f"in/{number}.casrep").write_text(json.dumps(report))
    outcome = crs.Process([f"{casr.path}/casr-cluster", "-c", f"{work.path}/in", f"{work.path}/out"],
                          mounts=[casr, work]).wait()
    if not outcome.ok:
        raise crs.Error(f"casr-cluster failed: {outcome.err.decode(errors='replace')}")
    for file in work.outside.glob("out/cl[0-9]*/*.casrep"):
        clusters[stack_of(distinct[int(file.stem)])] = file.parent.name
    return clusters


def describe(report: Report) -> dict[str, Any]:
    severity = report["CrashSeverity"]
    place = re.match(r"/src/project/([^:]+):(\d+)", report["CrashLine"])
    return {"title": severity["ShortDescription"], "category": re.sub(r"\(.*", "", severity["ShortDescription"]),
            "severity": SEVERITIES.get(severity["Type"], "LOW"), "harness": report["harness"],
            "file": place and place[1], "line": place and int(place[2]),
            "sanitizer_output": "\n".join(report["AsanReport"])}


@plugin.step(consumes=[crs.all("build/1"), crs.all("pov/1", optional=True)], produces=["triage/1"], max_cores=64,
             prepare=declare_version)
def group(task: crs.Task) -> None:
    """Runs CASR on every input."""
    build, casr, povs = crs.Build(task.input("build/1")), tools(task), task.inputs("pov/1")
    with ThreadPoolExecutor(task.cores) as pool:
        reports = list(pool.map(lambda pov: examine(build, casr, pov), povs))
    clusters = cluster(task, casr, [report for report in reports if report])
    bugs: dict[str, dict[str, Any]] = {}
    findings = []
    for number, (pov, report) in enumerate(zip(povs, reports), 1):
        finding: dict[str, Any] = {"id": f"f{number:03}", "source": pov.labels.get("source", pov.id),
                                   "verdict": "false_positive", "input": pov.id}
        findings.append(finding)
        if not report:
            continue
        bug = bugs.setdefault(clusters[stack_of(report)], finding)
        if bug is finding:
            finding |= {"verdict": "true_positive", "inputs": [], **describe(report)}
        else:
            finding |= {"verdict": "duplicate", "duplicate_of": bug["id"]}
        bug["inputs"].append(pov.id)
    task.emit("triage/1", {"findings": findings})
