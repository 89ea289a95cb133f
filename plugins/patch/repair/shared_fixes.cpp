#include "repair/shared_fixes.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <set>

namespace crs::repair {

SharedFixes::SharedFixes(const Task& task)
    : cache_(task.cache()),
      folder_(cache_ / "fixes" /
              sha256(task.input("build/1").digest() + task.input("triage/1").digest() +
                     compact_json(options_of(task)))) {
  fs::create_directories(folder_);
}

void SharedFixes::publish(const Fix& fix) const {
  const json::object record = {{"kind", fix.kind},
                               {"explanation", valid_utf8(fix.explanation)},
                               {"job", fix.job},
                               {"silenced", json_array(fix.silenced)}};
  const TemporaryFolder draft(cache_);
  write_file(draft / "fix/diff", fix.diff);
  write_file(draft / "fix/record", compact_json(record));
  std::error_code another_was_first;
  fs::rename(draft / "fix", folder_ / sha256(fix.diff), another_was_first);
}

std::optional<Fix> SharedFixes::covering(const std::vector<Sample>& inputs) const {
  for (const fs::path& folder : fs::directory_iterator(folder_)) {
    const json::value record = parse_json(read_file(folder / "record"));
    std::vector<std::string> silenced = texts_at(record, "silenced");
    const std::set<std::string> ids(silenced.begin(), silenced.end());
    if (std::ranges::all_of(inputs, [&](const Sample& one) { return ids.contains(one.artifact); }))
      return Fix{.diff = read_file(folder / "diff"),
                 .kind = text_at(record, "kind"),
                 .explanation = text_at(record, "explanation"),
                 .job = text_at(record, "job"),
                 .silenced = std::move(silenced)};
  }
  return std::nullopt;
}

}  // namespace crs::repair
