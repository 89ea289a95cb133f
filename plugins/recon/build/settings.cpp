#include "build/settings.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <utility>

namespace crs {
namespace {

constexpr size_t kLargestSettings = size_t{1} << 20;

std::optional<std::string> read_settings_file(const fs::path& target, const std::string& name) {
  auto text = read_inside(target, name, kLargestSettings);
  if (!text && fs::exists(fs::symlink_status(target / name)))
    throw Error(name + " must be a file of at most 1 MiB inside the target");
  if (text && contains(*text, std::string_view("\0", 1)))
    throw Error(name + " is not UTF-8 text. Save it as UTF-8");
  return text;
}

/// `words` is the program and its arguments.
Program program_from(Words words) {
  const std::string name = fs::path(words.front()).filename();
  words.erase(words.begin());
  return {name, std::move(words)};
}

std::string text_of(const std::string& name, const json::value& value) {
  if (!value.is_string()) throw Error(fmt::format("crs.json: \"{}\" must be a string", name));
  return std::string(value.get_string());
}

/// One string stands for a list of one.
Words texts_of(const std::string& name, const json::value& value) {
  if (value.is_string()) return {std::string(value.get_string())};
  if (!value.is_array() || !std::ranges::all_of(value.get_array(), &json::value::is_string))
    throw Error(fmt::format("crs.json: \"{}\" must be a list of strings", name));
  return json::value_to<Words>(value);
}

/// One string is split into words.
Words words_of(const std::string& name, const json::value& value) {
  return value.is_string() ? shell_words(text_of(name, value)) : texts_of(name, value);
}

void apply_member(Settings& settings, const std::string& name, const json::value& value) {
  if (name == "system")
    settings.system = lower(text_of(name, value));
  else if (name == "build")
    settings.build = text_of(name, value);
  else if (name == "test")
    settings.test = text_of(name, value);
  else if (name == "options")
    settings.options = words_of(name, value);
  else if (name == "sanitizer")
    settings.sanitizer = lower(text_of(name, value));
  else if (name == "flags")
    settings.flags = words_of(name, value);
  else if (name == "link_flags")
    settings.link_flags = words_of(name, value);
  else if (name == "sources")
    settings.sources = texts_of(name, value);
  else if (name == "harnesses")
    settings.harnesses = texts_of(name, value);
  else if (name == "seeds")
    settings.seeds = texts_of(name, value);
  else if (name == "dictionaries")
    settings.dictionaries = texts_of(name, value);
  else if (name == "focus_areas")
    settings.focus_areas = texts_of(name, value);
  else if (name == "known_bugs")
    settings.known_bugs = texts_of(name, value);
  else if (name == "accepted")
    acceptances_in(value);
  else if (name != "programs")
    throw Error(fmt::format(
        "crs.json has no member \"{}\". It takes system, build, test, options, sanitizer, flags, "
        "link_flags, sources, harnesses, programs, seeds, dictionaries, focus_areas, known_bugs "
        "and "
        "accepted",
        head(name, 60)));
  if (name != "programs") return;
  settings.programs.clear();
  for (const std::string& command : texts_of(name, value)) {
    if (shell_words(command).empty()) throw Error("crs.json: \"programs\" has an empty command");
    settings.programs.push_back(program_from(shell_words(command)));
  }
}

void apply_json(Settings& settings, const std::string& text) {
  const json::value document = parse_json(text, "crs.json");
  if (!document.is_object()) throw Error("crs.json must hold one JSON object");
  for (const auto& entry : document.get_object()) {
    const std::string name = lower(trim(entry.key()));
    if (!entry.value().is_null() && name != "$schema") apply_member(settings, name, entry.value());
  }
  sanitizer_flags(settings.sanitizer);
}

Words yaml_texts(const YAML::Node& node) {
  if (node.IsScalar()) return {node.Scalar()};
  Words texts;
  for (size_t index = 0; node.IsSequence() && index < node.size(); ++index) {
    // An entry with a colon and no quotes is a mapping to YAML, and a sentence to its author.
    const YAML::Node item = node[index];
    if (item.IsScalar()) texts.push_back(item.Scalar());
    if (item.IsMap())
      for (const auto& pair : item)
        texts.push_back(pair.first.Scalar() + ": " + pair.second.Scalar());
  }
  return texts;
}

/// Other tools use the name config.yaml too, so members that are not ours are left alone.
void apply_yaml(Settings& settings, const std::string& text) {
  if (!contains(lower(text), "_command") && !contains(lower(text), "binary_path") &&
      !contains(lower(text), "focus_areas") && !contains(lower(text), "known_bugs") &&
      !contains(lower(text), "attack_surface"))
    return;
  std::map<std::string, Words> members;
  try {
    // yaml-cpp reads a lone CR, and a no-break space after a name, as part of the text.
    const std::string lines = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
    const YAML::Node document =
        YAML::Load(replace_all(std::string(without_bom(lines)), ":\u00a0", ": "));
    if (!document.IsMap()) throw Error("config.yaml must hold `name: value` lines");
    for (const auto& pair : document) members[lower(pair.first.Scalar())] = yaml_texts(pair.second);
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("config.yaml, line {}: {}", error.mark.line + 1, error.msg));
  }
  std::string root = join(members["source_root"], "");
  while (root.ends_with('/')) root.pop_back();
  settings.build = join(members["build_command"], "\n");
  const std::string test = join(members["test_command"], "\n");
  if (root.starts_with('/') && !settings.build.empty()) {
    settings.source_root = root;
    settings.image_folder = fs::path(join(members["binary_path"], "")).parent_path();
    if (settings.image_folder.size() < 2) settings.image_folder = root;
    settings.image_test = test;
    if (!members["github_url"].empty() && !members["commit"].empty())
      settings.origin = members["github_url"].front() + " at " + members["commit"].front();
  } else if (!test.empty()) {
    settings.test = root.starts_with('/') ? replace_all(test, root, "${SRC}/project") : test;
  }
  settings.attack_surface = join(members["attack_surface"], " ");
  if (!members["binary_path"].empty())
    settings.programs = {program_from({members["binary_path"].front(), "@@"})};
  settings.focus_areas = members["focus_areas"];
  settings.known_bugs = members["known_bugs"];
}

}  // namespace

Settings read_settings(const fs::path& target) {
  Settings settings;
  if (const auto text = read_settings_file(target, "config.yaml")) apply_yaml(settings, *text);
  const std::string image_build = settings.build;
  if (const auto text = read_settings_file(target, "crs.json")) apply_json(settings, *text);
  if (settings.build == image_build) return settings;
  // A command of crs.json's is not written for the image.
  if (!settings.test && !settings.image_test.empty())
    settings.test = replace_all(settings.image_test, settings.source_root, "${SRC}/project");
  settings.source_root.clear();
  return settings;
}

Settings readable_settings(const Task& task) {
  try {
    return read_settings(task.input("target/1").path());
  } catch (const Error& error) {
    task.warn(std::string("going on without the target's settings: ") + error.what());
    return {};
  }
}

Words shell_words(std::string_view line) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (!quote && std::isspace(static_cast<unsigned char>(letter))) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = letter == '\\' && quote != '\'' && at + 1 < line.size() &&
                         (!quote || contains("\"\\$`", line.substr(at + 1, 1)));
    if (escapes)
      words.back() += line[++at];
    else if (quote ? letter == quote : letter == '"' || letter == '\'')
      quote = quote ? '\0' : letter;
    else
      words.back() += letter;
  }
  return words;
}

}  // namespace crs
