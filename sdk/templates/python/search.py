"""The search job: plain libFuzzer on each harness in turn, until its first crash."""

import shutil

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", role="search", description="Runs libFuzzer.")


@plugin.step(consumes=[crs.all("build/1")], produces=["pov/1", "corpus/1"], flags=crs.Flag.TIMED)
def search(task: crs.Task) -> None:
    """Shares the run's --time among the harnesses."""
    build = crs.Build(task.input("build/1"))
    seconds = max(1, int(task.seconds / len(build.harnesses)))
    for harness in build.harnesses:
        corpus = crs.Mount(task.scratch / "corpus" / harness.name, "/corpus", writable=True)
        crashes = crs.Mount(task.scratch / "crashes" / harness.name, "/crashes", writable=True)
        corpus.outside.mkdir(parents=True)
        crashes.outside.mkdir(parents=True)
        if harness.seeds.exists():
            shutil.copytree(harness.seeds, corpus.outside, dirs_exist_ok=True, copy_function=shutil.copyfile)
            corpus.outside.chmod(0o755)
        build.start([harness.program, f"-max_total_time={seconds}", "-timeout=5", f"-artifact_prefix={crashes.path}/",
                     corpus.path], mounts=[corpus, crashes], seconds=seconds + 60).wait()
        # The target could write here, so a link is not followed.
        for crash in sorted(file for file in crashes.outside.iterdir() if file.is_file() and not file.is_symlink()):
            task.emit("pov/1", crash, labels={"harness": harness.name})
    task.emit("corpus/1", task.scratch / "corpus")
