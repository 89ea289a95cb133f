#include "merging/regression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "bugs/reproduce.hpp"
#include "documents/escape.hpp"

namespace crs::report {

void emit_regression_tests(const Task& task, const BugFolders& folders, const Numbered& numbered) {
  const Build* build = folders.build();
  if (!build || build->system() == "prebuilt") return;
  const TemporaryFolder folder(task.scratch());
  std::string list = "# identity, harness, crash or leak, title\n", landmark;
  std::vector<std::string> harnesses;
  for (const RankedBug& ranked : numbered.bugs) {
    const Bug& bug = ranked.bug;
    if (!bug.is_reproduced() ||
        !std::ranges::count(build->harnesses(), bug.harness, &Harness::name))
      continue;
    // Another plugin's identity may be any text.
    const bool is_plain = bug.identity.find_first_not_of("0123456789abcdef") == std::string::npos;
    std::string name = (is_plain ? bug.identity : sha256(bug.identity)).substr(0, 8);
    while (fs::exists(folder / "inputs" / name)) name = sha256(name).substr(0, 8);
    write_file(folder / "inputs" / name, folders.smallest_input_of(bug));
    list += fmt::format("{} {} {}{} {}\n", name, bug.harness,
                        contains(bug.category, "leak") ? "leak" : "crash",
                        bug.finding.contains("accepted") ? ",accepted" : "",
                        replace_all(visible(bug.title), "\n", " "));
    if (landmark.empty() && build->read(bug.file)) landmark = bug.file;
    if (!std::ranges::count(harnesses, bug.harness)) harnesses.push_back(bug.harness);
  }
  if (harnesses.empty()) return;
  for (const std::string& name : harnesses)
    if (const Harness& harness = build->harness(name); !harness.arguments)
      if (const std::optional<std::string> text = build->read(harness.source))
        write_file(folder / "harnesses" / fs::path(harness.source).filename(), *text);
  write_file(folder / "tests.txt", list);
  write_file(folder / "run.sh", regression_script(*build, harnesses, landmark), true);
  write_file(folder / "README.md", script_files().at("regression.md"));
  // For a run from the results folder. It names this machine's folders, so git is kept from it.
  write_file(folder / ".origin", task.origin().string() + "\n");
  write_file(folder / ".gitignore", ".origin\n");
  write_file(folder / ".gitattributes", "inputs/* binary\n");
  task.emit_path("regression-tests/1", folder.path());
}

}  // namespace crs::report
