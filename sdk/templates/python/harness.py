"""The harness job: a harness for each function of a header that takes only a string."""

import re

import crs

plugin = crs.Plugin("my-plugin", "0.1.0", role="harness", description="Fuzzes functions that take a string.")

SOURCE = """#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../project/{header}"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {{
  char *text = strndup((const char *)data, size);
  {function}(text);
  free(text);
  return 0;
}}

// It cannot know how to free a result, so leaks mean nothing.
int __lsan_is_turned_off(void) {{ return 1; }}
"""


@plugin.step(consumes=[crs.all("target/1")], produces=["harness/1"])
def write(task: crs.Task) -> None:
    """Writes the sources. crs links them, and leaves out with a warning any that does not build."""
    root = task.input("target/1").path
    for header in sorted(file for file in root.rglob("*.h") if file.is_file() and not file.is_symlink()):
        for function in re.findall(r"(\w+)\s*\(const char ?\* ?\w+\);", header.read_text(errors="replace")):
            name = f"{function}_fuzzer"
            task.emit("harness/1", SOURCE.format(header=header.relative_to(root), function=function),
                      labels={"name": name, "file": f"{name}.c"})
