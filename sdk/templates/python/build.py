"""The build job: compiles the C files at the top of the target and in src/."""

import shlex

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", role="build", description="Says how to build the target.")


@plugin.step(consumes=[crs.all("target/1")], produces=["build-script/1"])
def plan(task: crs.Task) -> None:
    """Writes the commands. crs runs them in the sandbox, with a $CC that adds the sanitizer."""
    root = task.input("target/1").path
    sources = sorted(f"./{file.relative_to(root)}" for file in [*root.glob("*.c"), *root.glob("src/*.c")])
    if not sources:
        raise crs.Error("the target has no C file at its top or in src/")
    task.emit("build-script/1", "".join(f'$CC -I. -Iinclude -c {shlex.quote(source)} -o "$WORK/{number}.o"\n'
                                        for number, source in enumerate(sources)))
