#include "results/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "graph/pipeline.hpp"
#include "store/digest.hpp"

namespace crs::host {
namespace {

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    std::error_code ignored;
    if (is_left_out(*entry))
      entry.disable_recursion_pending();
    else if (!entry->is_directory(ignored))
      files.push_back(*entry);
    if (files.size() > limits::kFolderEntries)
      throw Error(fmt::format("{} holds more than the limit of {} files.", folder.string(),
                              limits::kFolderEntries));
  }
  std::ranges::sort(files, {}, &fs::path::native);
  return files;
}

/// A link in a folder that came from someone else could point at any of the user's files.
fs::path within(const fs::path& file, const fs::path& folder) {
  if (!fs::is_symlink(file)) return file;
  const fs::path real = fs::canonical(file);
  if (!real.native().starts_with((fs::canonical(folder) / "").native()))
    throw Error("it is a link to a file outside " + folder.string());
  return real;
}

Row add(Store& store, const std::string& target, const TypeInfo& type, Content content,
        const Pairs& labels) {
  try {
    type.check(content, store.blobs());
  } catch (const Error& error) {
    throw Error(fmt::format("{} is not a valid {}: {}", labels.at("source"), type.id,
                            labels.contains("error") ? labels.at("error") : error.what()));
  }
  return store.add(make_artifact(target, type.id, std::move(content), labels));
}

}  // namespace

Row import_target(Store& store, const std::string& target, const fs::path& folder) {
  return store.add(make_artifact(target, kTargetType, store.blobs().put_known_path(folder), {}));
}

std::vector<Row> import_input(Store& store, const std::string& target, const TypeInfo& type,
                              const fs::path& path) {
  if (!fs::is_directory(path) || type.whole_folders)
    return {add(store, target, type, store.blobs().put_known_path(fs::canonical(path)),
                {{"source", path}})};
  std::vector<Row> rows;
  for (const fs::path& file : files_in(path)) {
    Pairs labels{{"source", file}};
    Content content;
    try {
      content = store.blobs().put_known_path(within(file, path));
    } catch (const StoreError&) {
      throw;
    } catch (const std::exception& error) {
      labels["error"] = error.what();
      content = store.blobs().put("");
    }
    rows.push_back(add(store, target, type, std::move(content), labels));
  }
  return rows;
}

std::vector<std::pair<std::string, Row>> import_companions(Store& store, const std::string& target,
                                                           const Types& types,
                                                           const std::string& type,
                                                           const fs::path& folder) {
  const json::value& also = member(types.at(type).descriptor, "also");
  std::vector<std::pair<std::string, Row>> rows;
  if (also.is_null() || !fs::is_directory(folder)) return rows;
  for (const fs::path& file : files_in(folder))
    if (const std::string other = text_at(also, file.filename().native());
        types.contains(other) && fs::is_regular_file(fs::symlink_status(file)))
      rows.emplace_back(other, import_input(store, target, types.at(other), file).at(0));
  return rows;
}

}  // namespace crs::host
