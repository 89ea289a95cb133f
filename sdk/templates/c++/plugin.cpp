#include <crs/plugin.hpp>

namespace {

void count(const crs::Task& task) {
  const std::filesystem::path target = task.input("target/1").path();
  const std::string suffix = task.option("suffix");
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(target)) {
    task.throw_if_stopped();
    if (is_regular_file(entry.symlink_status()) && entry.path().string().ends_with(suffix)) ++files;
  }
  task.emit("my-plugin.count/1", "{\"files\": " + std::to_string(files) + "}\n");
}

const char* const kOptions = R"({"type": "object", "properties": {
  "suffix": {"type": "string", "default": ".c", "description": "The ending of names to count."}}})";

const char* const kDescriptor = R"({"id": "my-plugin.count/1", "description": "A count of files.",
  "media_type": "application/json", "path": "my-plugin.json"})";

const char* const kSchema = R"({"type": "object", "required": ["files"],
  "properties": {"files": {"type": "integer", "minimum": 0}}})";

}  // namespace

CRS_PLUGIN({.name = "my-plugin",
            .version = "0.1.0",
            .description = "Counts the target's files.",
            .options = kOptions,
            .types = {{kDescriptor, kSchema}},
            .steps = {{.name = "count",
                       .consumes = {crs::all("target/1")},
                       .produces = {"my-plugin.count/1"},
                       .run = count}}})
