#include "graph/pipeline.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "base/installation.hpp"
#include "base/limits.hpp"
#include "base/words.hpp"
#include "schema/schema.hpp"

namespace crs::host {
namespace {

constexpr const char* kPipelineSchema = R"json({
  "type": "object",
  "required": ["plugins"],
  "additionalProperties": false,
  "properties": {
    "$schema": {"type": "string"},
    "description": {"type": "string"},
    "default": {"type": "boolean"},
    "plugins": {"type": "array", "items": {"type": "string", "pattern": "^[a-z0-9-]+$"}},
    "given": {"$ref": "#/$defs/names"},
    "without": {"$ref": "#/$defs/names"},
    "needs": {"type": "array", "items": {"$ref": "#/$defs/names"}},
    "options": {"type": "object", "additionalProperties": {"type": "object"}},
    "time": {"type": "number", "minimum": 0},
    "rounds": {"type": "integer", "minimum": 1, "maximum": 1000}
  },
  "$defs": {"names": {"type": "array", "items": {"type": "string"}}}
})json";

json::value read_pipeline(const fs::path& file) {
  if (!fs::is_regular_file(file))
    throw Error(fmt::format("there is no pipeline file {}.", file.string()));
  if (fs::file_size(file) > limits::kPipelineBytes)
    throw Error(fmt::format("{} is over the limit of 1 MiB for a pipeline file.", file.string()));
  const std::string text = read_file(file);
  if (contains(text, std::string_view("\0", 1)))
    throw Error(fmt::format("{} is not UTF-8 text. Save it as UTF-8.", file.string()));
  json::value document = parse_json(text, "the pipeline file " + file.string());
  static const Schema schema(parse_json(kPipelineSchema));
  if (const auto problems = schema.problems(document); !problems.empty())
    throw Error(fmt::format("the pipeline file {} is wrong: {}. The files in {} are examples.",
                            file.string(), join(problems, "; "),
                            (data_folder() / "pipelines").string()));
  return document;
}

Pipeline pipeline_from(const json::value& document, const fs::path& file) {
  Pipeline pipeline{file.stem(),
                    text_at(document, "description"),
                    texts_at(document, "plugins"),
                    texts_at(document, "given"),
                    texts_at(document, "without"),
                    {},
                    object_at(document, "options")};
  for (const json::value& choice : array_at(document, "needs"))
    pipeline.needs.push_back(json::value_to<std::vector<std::string>>(choice));
  pipeline.time = number_at(document, "time", pipeline.time);
  pipeline.rounds = static_cast<unsigned>(integer_at(document, "rounds", pipeline.rounds));
  return pipeline;
}

std::vector<fs::path> bundled_files() {
  const fs::path folder = fs::weakly_canonical(data_folder() / "pipelines");
  std::vector<fs::path> files;
  for (const std::string& name : files_below(folder)) files.push_back(folder / name);
  return files;
}

}  // namespace

bool names_a_pipeline_file(std::string_view name) {
  return contains(name, "/") || contains(name, ".");
}

Pipeline load_pipeline(const std::string& name_or_file) {
  if (names_a_pipeline_file(name_or_file))
    return pipeline_from(read_pipeline(name_or_file), name_or_file);
  std::vector<std::string> names;
  for (const fs::path& file : bundled_files()) {
    const json::value document = read_pipeline(file);
    if (name_or_file.empty() ? flag_at(document, "default") : file.stem() == name_or_file)
      return pipeline_from(document, file);
    names.push_back(file.stem());
  }
  throw Error(fmt::format("unknown pipeline '{}'. {} For a file, give its path, as in ./{}.",
                          name_or_file, suggest(name_or_file, names), name_or_file));
}

std::vector<Pipeline> bundled_pipelines() {
  std::vector<Pipeline> pipelines;
  for (const fs::path& file : bundled_files())
    pipelines.push_back(pipeline_from(read_pipeline(file), file));
  return pipelines;
}

}  // namespace crs::host
