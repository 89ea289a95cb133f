"""The report job: one Markdown list of the bugs."""

import re

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", role="report", description="Lists the bugs in BUGS.md.")


@plugin.step(consumes=[crs.all("triage/1")], produces=["summary-page/1"], flags=crs.Flag.SUMMARY)
def write(task: crs.Task) -> None:
    """Writes BUGS.md."""
    page = "# Bugs\n\n"
    for finding in task.input("triage/1").json()["findings"]:
        if finding["verdict"] == "true_positive":
            # A title holds the target's text, which must not become markup.
            title = re.sub(r"([^\w ])", r"\\\1", " ".join(finding.get("title", finding["id"]).split()))
            page += f"- {finding.get('severity') or 'Not ranked'}: {title}\n"
    task.emit("summary-page/1", page, labels={"name": "BUGS"})
