// A workspace with a small target and a pipeline of the toy plugin.
#pragma once

#include <algorithm>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {

using Words = std::vector<std::string>;

struct ToyRun : Workspace {
  ToyRun() {
    write("target/words.txt", "apple avocado banana cherry fig ant\n");
    write("toy.json", R"({"plugins": ["toy"]})");
  }

  Words command(const Words& more, const std::string& out = "out") const {
    Words words{"run",           "target",
                "--out",         out,
                "--pipeline",    "toy.json",
                "--plugin-path", plugin_dir("toy"),
                "--set",         "toy.journal=" + (path() / "journal").string()};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  /// The same, for a shell script.
  std::string line(const Words& more, const std::string& out = "out") const {
    std::string text = shell_quote(program().string());
    for (const std::string& word : command(more, out)) text += " " + shell_quote(word);
    return text;
  }

  Result run(const Words& more = {}, const std::string& out = "out") const {
    return crs(command(more, out));
  }

  /// What the plugin has really done since the last call, sorted.
  Words journal() const {
    const std::string text = has("journal") ? read("journal") : "";
    fs::remove(path() / "journal");
    Words lines;
    for (const std::string_view entry : lines_of(text)) lines.emplace_back(entry);
    std::ranges::sort(lines);
    return lines;
  }

  size_t tally(const std::string& out = "out") const {
    return array_at(read_json(out + "/TALLY.json"), "words").size();
  }

  json::value ask(const Words& words) const {
    Words with_json = words;
    with_json.emplace_back("--json");
    return parse_json(crs(with_json).out);
  }
};

inline size_t count_starting(const Words& lines, const std::string& start) {
  return static_cast<size_t>(std::ranges::count_if(
      lines, [&](const std::string& line) { return line.starts_with(start); }));
}

inline json::array events_in(const std::string& text, const std::string& kind) {
  json::array events;
  for (const std::string_view line : lines_of(text))
    if (line.ends_with('}'))
      if (json::value event = parse_json(line); text_at(event, "event") == kind)
        events.push_back(std::move(event));
  return events;
}

}  // namespace crs::test
