// Reads what compiler.sh recorded. The target's build could write there too.
#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <tuple>

#include "build/state.hpp"

namespace crs {
namespace {

constexpr size_t kKeyLength = 24;

std::string read_record(const fs::path& folder, const std::string& name,
                        const std::string& prefix) {
  std::string text = read_inside(folder, name).value_or("");
  return prefix.empty() ? text : replace_all(std::move(text), prefix, "");
}

/// Each word ends with `end`.
Words words_of(const std::string& text, char end) {
  const auto parts = split(text, end);
  return parts.empty() ? Words() : Words(parts.begin(), parts.end() - 1);
}

RecordedUnit recorded_unit(const Words& words, const Words& includes, const std::string& object) {
  RecordedUnit record{.unit = {}, .entry = words[3], .system_includes = {}};
  Unit& unit = record.unit;
  unit.folder = words[1];
  unit.source = absolute_in(unit.folder, words[2]);
  unit.flags.assign(words.begin() + 4, words.end());
  unit.is_cxx = words[0].ends_with("++") || is_cxx_source(unit.source) ||
                std::ranges::count(unit.flags, "c++") || std::ranges::count(unit.flags, "-xc++");
  unit.object = object;
  std::set<std::string> own = {unit.source};
  for (const std::string& include : includes) {
    const std::string path = absolute_in(unit.folder, include);
    if (is_in_tree(path))
      own.insert(path);
    else
      record.system_includes.push_back(path);
  }
  unit.includes.assign(own.begin(), own.end());
  return record;
}

std::set<std::string> keys_after(const std::string& binary, std::string_view mark) {
  std::set<std::string> keys;
  for (size_t at = binary.find(mark); at != std::string::npos; at = binary.find(mark, at + 1))
    keys.insert(binary.substr(at + mark.size(), kKeyLength));
  return keys;
}

}  // namespace

Records read_records(const fs::path& folder, const std::string& layer, const std::string& prefix) {
  Records records;
  for (const std::string& file : files_below(folder)) {
    const std::string key = file.substr(0, kKeyLength);
    if (contains(file, "/") || (file != key + ".unit" && file != key + ".link")) continue;
    const Words words = words_of(read_record(folder, file, prefix), '\0');
    if (file.ends_with(".unit") && words.size() >= 4) {
      const Words includes = words_of(read_record(folder, key + ".includes", prefix), '\n');
      records.units.push_back(recorded_unit(words, includes, layer + "/" + key + ".o"));
    } else if (file.ends_with(".link") && words.size() >= 2) {
      records.links[key] = {words[0], absolute_in(words[0], words[1]),
                            Words(words.begin() + 2, words.end())};
    }
  }
  std::ranges::sort(records.units, {}, [](const RecordedUnit& record) {
    return std::tie(record.unit.source, record.unit.flags, record.unit.object);
  });
  records.failed = words_of(read_record(folder, "failed", prefix), '\n');
  return records;
}

std::vector<size_t> units_in(const std::string& binary, const std::vector<Unit>& units) {
  const std::set<std::string> keys = keys_after(binary, "crs-unit-");
  std::vector<size_t> found;
  for (size_t index = 0; index < units.size(); ++index)
    if (keys.contains(fs::path(units[index].object).stem())) found.push_back(index);
  return found;
}

std::string link_id_in(const std::string& binary) {
  const std::set<std::string> ids = keys_after(binary, "crs_link_");
  return ids.empty() ? "" : *ids.begin();
}

}  // namespace crs
