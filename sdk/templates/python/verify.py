"""The verify job: refuses a diff that does not apply, and doubts the rest."""

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", role="verify", description="Checks that each diff applies.")


@plugin.step(consumes=[crs.each("patch/1"), crs.all("target/1")], produces=["patch-result/1"])
def verify(task: crs.Task) -> None:
    """Gives a result that refers to its patch, which ties it to the patch's bug."""
    patch = task.input("patch/1")
    source, diff = crs.Mount(task.input("target/1").path, "/src/project"), crs.Mount(patch.path, "/patch.diff")
    applied = crs.Process(["git", "apply", "--check", diff.path], mounts=[source, diff], folder=source.path).wait()
    tier = {"name": "apply", "state": "passed" if applied.ok else "failed",
            "summary": "The diff applies." if applied.ok else applied.err.decode(errors="replace")}
    # A pass with no doubts is shown as "patch verified", so say what was not shown.
    doubts = ["Nothing was built or run."] if applied.ok else []
    task.emit("patch-result/1",
              {"verified": "ladder_passed" if applied.ok else "ladder_failed", "doubts": doubts, "tiers": [tier]},
              references={"patch": patch.id})
