// A build as a folder, with build.json to describe it.
#include <fmt/format.h>

#include "build/state.hpp"

namespace crs {
namespace {

json::array indexes_json(const std::vector<size_t>& indexes) {
  return json::array(indexes.begin(), indexes.end());
}

std::vector<size_t> indexes_at(const json::value& value, std::string_view name, size_t limit) {
  std::vector<size_t> indexes;
  for (const json::value& index : array_at(value, name)) {
    indexes.push_back(index.to_number<size_t>());
    if (indexes.back() >= limit) throw Error("build.json refers to a unit that it does not have");
  }
  return indexes;
}

json::object pairs_json(const Pairs& pairs) {
  json::object object;
  for (const auto& [name, value] : pairs) object[name] = value;
  return object;
}

Pairs pairs_at(const json::value& value, std::string_view name) {
  Pairs pairs;
  for (const auto& entry : object_at(value, name))
    pairs[std::string(entry.key())] = std::string(entry.value().as_string());
  return pairs;
}

json::object recipe_json(const Recipe& recipe) {
  json::array programs;
  for (const Program& program : recipe.programs)
    programs.push_back({{"name", program.name}, {"arguments", json_array(program.arguments)}});
  return {{"system", recipe.system},
          {"sanitizer", recipe.sanitizer},
          {"script", recipe.script},
          {"test_script", recipe.test_script},
          {"makes_harnesses", recipe.makes_harnesses},
          {"is_guess", recipe.is_guess},
          {"flags", json_array(recipe.flags)},
          {"link_flags", json_array(recipe.link_flags)},
          {"harness_sources", json_array(recipe.harness_sources)},
          {"programs", programs},
          {"seeds", json_array(recipe.seeds)},
          {"dictionaries", json_array(recipe.dictionaries)},
          {"focus_areas", json_array(recipe.focus_areas)},
          {"known_bugs", json_array(recipe.known_bugs)}};
}

Recipe recipe_from(const json::value& value) {
  std::vector<Program> programs;
  for (const json::value& program : array_at(value, "programs"))
    programs.push_back({text_at(program, "name"), texts_at(program, "arguments")});
  return {.system = text_at(value, "system"),
          .sanitizer = text_at(value, "sanitizer"),
          .script = text_at(value, "script"),
          .test_script = text_at(value, "test_script"),
          .makes_harnesses = flag_at(value, "makes_harnesses"),
          .is_guess = flag_at(value, "is_guess"),
          .flags = texts_at(value, "flags"),
          .link_flags = texts_at(value, "link_flags"),
          .harness_sources = texts_at(value, "harness_sources"),
          .programs = programs,
          .seeds = texts_at(value, "seeds"),
          .dictionaries = texts_at(value, "dictionaries"),
          .focus_areas = texts_at(value, "focus_areas"),
          .known_bugs = texts_at(value, "known_bugs")};
}

json::object unit_json(const Unit& unit) {
  return {{"source", unit.source},
          {"folder", unit.folder},
          {"flags", json_array(unit.flags)},
          {"is_cxx", unit.is_cxx},
          {"includes", json_array(unit.includes)},
          {"object", unit.object}};
}

Unit unit_from(const json::value& value) {
  return {text_at(value, "source"), text_at(value, "folder"),    texts_at(value, "flags"),
          flag_at(value, "is_cxx"), texts_at(value, "includes"), text_at(value, "object")};
}

json::object harness_json(const Harness& harness) {
  json::object object = {{"name", harness.name},
                         {"source", harness.source},
                         {"is_generated", harness.is_generated},
                         {"units", indexes_json(harness.units)},
                         {"link_folder", harness.link_folder},
                         {"link_flags", json_array(harness.link_flags)},
                         {"fuzzer_flags", json_array(harness.fuzzer_flags)},
                         {"environment", pairs_json(harness.environment)},
                         {"program", harness.program}};
  if (harness.arguments) object["arguments"] = json_array(*harness.arguments);
  return object;
}

Harness harness_from(const json::value& value, size_t unit_count) {
  Harness harness;
  harness.name = text_at(value, "name");
  harness.source = text_at(value, "source");
  harness.is_generated = flag_at(value, "is_generated");
  if (member(value, "arguments").is_array()) harness.arguments = texts_at(value, "arguments");
  harness.units = indexes_at(value, "units", unit_count);
  harness.link_folder = text_at(value, "link_folder");
  harness.link_flags = texts_at(value, "link_flags");
  harness.fuzzer_flags = texts_at(value, "fuzzer_flags");
  harness.environment = pairs_at(value, "environment");
  harness.program = text_at(value, "program");
  return harness;
}

}  // namespace

void save_build(const Build& build, const fs::path& folder) {
  const BuildState& state = build.state();
  copy_folder(state.root, folder);
  for (size_t index = 0; index < state.layers.size(); ++index) {
    const fs::path layer = folder / "layers" / std::to_string(index);
    if (!fs::exists(layer)) copy_folder(state.layers[index], layer);
    write_file(layer / ".keep", "");
  }
  json::array units;
  for (const Unit& unit : state.units) units.push_back(unit_json(unit));
  json::array harnesses;
  for (const Harness& harness : state.harnesses) harnesses.push_back(harness_json(harness));
  write_file(folder / "build.json",
             pretty_json(json::object{{"recipe", recipe_json(state.recipe)},
                                      {"harnesses", harnesses},
                                      {"units", units},
                                      {"library", indexes_json(state.library)},
                                      {"library_link_flags", json_array(state.library_link_flags)},
                                      {"left_out", json_array(state.left_out)},
                                      {"generated", json_array(state.generated)},
                                      {"layers", state.layers.size()},
                                      {"overlay", pairs_json(state.overlay)},
                                      {"changes", pairs_json(state.changes)}}));
}

BuildState load_build(const Task& task, const fs::path& folder) {
  const auto text = read_inside(folder, "build.json", size_t{1} << 30);
  if (!text) throw Error("the build has no build.json. Give a folder that recon made");
  const json::value manifest = parse_json(*text, "build.json");
  BuildState state{.task = task, .root = folder, .recipe = recipe_from(member(manifest, "recipe"))};
  for (int64_t index = 0; index < integer_at(manifest, "layers"); ++index)
    state.layers.push_back(folder / "layers" / std::to_string(index));
  for (const json::value& unit : array_at(manifest, "units"))
    state.units.push_back(unit_from(unit));
  for (const json::value& harness : array_at(manifest, "harnesses"))
    state.harnesses.push_back(harness_from(harness, state.units.size()));
  state.library = indexes_at(manifest, "library", state.units.size());
  state.library_link_flags = texts_at(manifest, "library_link_flags");
  state.left_out = texts_at(manifest, "left_out");
  state.generated = texts_at(manifest, "generated");
  state.overlay = pairs_at(manifest, "overlay");
  state.changes = pairs_at(manifest, "changes");
  return state;
}

}  // namespace crs
