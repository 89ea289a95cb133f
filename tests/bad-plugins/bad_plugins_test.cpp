#include <algorithm>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {
namespace {

/// Runs the sound plugin bad-none with these beside it.
Result run_with(const Workspace& work, const std::vector<std::string>& names) {
  work.write("target/main.c", "");
  work.write("sound.json", R"({"plugins": ["bad-none"]})");
  std::vector<std::string> words{"run", "target", "--out", "out", "--pipeline", "sound.json"};
  words.insert(words.end(), {"--jobs", "2", "--plugin-path", plugin_dir("bad-none")});
  for (const std::string& name : names)
    words.insert(words.end(), {"--plugin-path", plugin_dir(name), "--with", name});
  return work.crs(words);
}

bool has_line_with(const std::string& text, const std::string& name, const std::string& cause) {
  return std::ranges::any_of(lines_of(text), [&](std::string_view line) {
    return contains(line, name) && contains(line, cause);
  });
}

TEST_CASE("a bad plugin is named, the rest finishes, and the status is 3") {
  const auto [name, cause] = GENERATE(table<std::string, std::string>({
      {"bad-load-crash", "SIGSEGV"},
      {"bad-crash", "SIGSEGV"},
      {"bad-hang", "limit"},
      {"bad-throw", "threw an exception: std::bad_alloc"},
      {"bad-exit", "exited with status 0"},
      {"bad-print", "printed \"noise while loading\" to standard output"},
      {"bad-memory", "100 MB of memory"},
      {"bad-undeclared", "'target/1', which the step does not declare"},
      {"bad-invalid", R"($.ok: expected a boolean, found "yes")"},
  }));
  const Workspace work;
  const Result result = run_with(work, {name});
  INFO(name << "\n" << result.out << result.err);
  CHECK(result.status == 3);
  CHECK(has_line_with(result.out + result.err, name, cause));
  CHECK(work.has("out/bad-none.json"));
  CHECK_FALSE(work.has("out/" + name + ".json"));
}

TEST_CASE("two plugins that register one type differently are both named") {
  const Workspace work;
  const Result result = run_with(work, {"bad-rival"});
  CHECK(result.status == 2);
  CHECK(has_line_with(result.err, "'bad-rival' and '", "target/1 with different descriptors"));
}

TEST_CASE("plugin check explains each failure") {
  const auto [name, check, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"bad-leak", "symbol", "stray_symbol"},
      {"bad-load-crash", "load", "SIGSEGV"},
      {"bad-schema", "load", R"(the keyword "nullable" is not supported)"},
      {"bad-rival", "types", "different descriptors"},
      {"bad-hang", "step work", "Call should_stop"},
      {"bad-crash", "step work", "SIGSEGV"},
      {"bad-throw", "step work", "threw an exception"},
      {"bad-invalid", "step work", "$.ok: expected a boolean"},
  }));
  const Workspace work;
  const Result result =
      work.crs({"plugin", "check", plugin_dir(name) + "/" + name + ".so", "--json"});
  INFO(result.out << result.err);
  CHECK(result.status == 1);
  const json::value report = parse_json(result.out);
  Pairs failures;
  for (const json::value& entry : array_at(report, "checks"))
    if (text_at(entry, "status") == "failed")
      failures[text_at(entry, "name")] = text_at(entry, "detail");
  CHECK(failures.size() == 1);
  CHECK_CONTAINS(failures[check], cause);
}

TEST_CASE("plugin check tells what is no plugin at all") {
  const Workspace work;
  const std::string sound = read_file(plugin_dir("bad-none") + "/bad-none.so");
  work.write("sound.so", sound, true);
  work.write("cut.so", sound.substr(0, sound.size() / 2));
  work.write("text.so", "int main;");
  work.write("other.so", replace_all(sound, "crs_entry", "crs_other"));
  CHECK(work.crs({"plugin", "check", "sound.so"}).status == 0);
  CHECK_CONTAINS(work.crs({"plugin", "check", "cut.so"}).out, "cut short");
  CHECK_CONTAINS(work.crs({"plugin", "check", "text.so"}).out, "not a shared object");
  CHECK_CONTAINS(work.crs({"plugin", "check", "other.so"}).out, "does not export crs_entry");
  CHECK(work.crs({"plugin", "check", "absent.so"}).status == 2);
}

}  // namespace
}  // namespace crs::test
