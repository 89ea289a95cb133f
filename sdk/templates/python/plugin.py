"""Counts the target's files whose names end in the option `suffix`."""

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", description="Counts the target's files.", options={
    "suffix": {"type": "string", "default": ".c", "description": "The end of the names to count."}})
COUNT = plugin.type("my-plugin/1", "How many files have the suffix.", path="my-plugin.json")


@plugin.step(consumes=[crs.each("target/1")], produces=[COUNT])
def count(task: crs.Task) -> None:
    """Counts the files."""
    names = [file.name for file in task.input("target/1").path.rglob("*")]
    task.emit(COUNT, {"files": sum(name.endswith(task.options["suffix"]) for name in names)})
