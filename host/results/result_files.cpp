#include "results/result_files.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "store/digest.hpp"

namespace crs::host {
namespace {

constexpr const char* kNotAFile = "not a file";
constexpr const char* kSetAside = ".crs-new";

bool stays_inside(const std::string& path) {
  for (const std::string_view part : split(path, '/'))
    if (part.empty() || part == ".." || part == ".crs" || part.size() > 240) return false;
  return true;
}

std::string joined(const std::string& folder, const std::string& path) {
  return (fs::path(folder) / path).lexically_normal();
}

}  // namespace

std::string fill_path(const std::string& pattern, const StoredArtifact& artifact) {
  std::string path;
  size_t copied = 0;
  for (size_t open = 0; (open = pattern.find('{', copied)) != std::string::npos;) {
    const size_t close = pattern.find('}', open);
    if (close == std::string::npos) break;
    const std::string name = pattern.substr(open + 1, close - open - 1);
    const auto label = artifact.labels.find(name);
    if (label == artifact.labels.end() && name != "id") return {};
    path.append(pattern, copied, open - copied)
        .append(label == artifact.labels.end() ? artifact.id : label->second);
    copied = close + 1;
  }
  path.append(pattern, copied);
  if (path.ends_with('/')) path.pop_back();
  return stays_inside(path) ? path : std::string();
}

ResultFiles::ResultFiles(Store& store) : store_(store) {
  for (Query row = store.database().query("SELECT path, digest, next FROM files"); row.next();)
    if (stays_inside(row.text(0))) written_[row.text(0)] = {row.text(1), row.text(2)};
}

std::string ResultFiles::digest_at(const std::string& path) const {
  fs::path place = store_.results();
  const fs::path last = place / path;
  for (const fs::path& part : fs::path(path)) {
    place /= part;
    const fs::file_status status = fs::symlink_status(place);
    if (!fs::exists(status)) return {};
    if (place == last ? !fs::is_regular_file(status) : !fs::is_directory(status)) return kNotAFile;
  }
  return digest_file(last).digest;
}

bool ResultFiles::is_ours(const std::string& path, const std::string& digest) const {
  const auto record = written_.find(path);
  return digest.empty() || (record != written_.end() &&
                            (digest == record->second.digest || digest == record->second.next));
}

bool ResultFiles::is_users(const std::string& path) const {
  const std::string digest = digest_at(path);
  return digest != kNotAFile && !is_ours(path, digest);
}

void ResultFiles::want(const std::string& folder, const TypeInfo& type, Row row, uint32_t rank) {
  const StoredArtifact artifact = store_.artifact(row);
  const std::string filled = fill_path(type.path, artifact);
  if (filled.empty()) return;
  const std::string path = joined(folder, filled);
  const Content& content = artifact.content;
  const fs::path source = content.data ? fs::path() : store_.blobs().path(content);
  if (!content.is_folder)
    return want_file(path, {row, rank, content.digest, source, content.data.value_or("")});
  for (const std::string& name : files_below(source))
    want_file(joined(path, name),
              {row, rank, digest_file(source / name).digest, source / name, ""});
}

void ResultFiles::want_text(const std::string& path, std::string_view text) {
  want_file(path, {0, 0, sha256(text), {}, std::string(text)});
}

void ResultFiles::want_file(const std::string& path, Wanted file) {
  if (!stays_inside(path)) return;
  Wanted& current = wanted_[path];
  if (file.rank >= current.rank) current = std::move(file);
}

std::vector<std::string> ResultFiles::wanted_in(const std::string& folder) const {
  std::vector<std::string> names;
  for (const auto& [path, file] : wanted_)
    if (fs::path(path).parent_path() == folder) names.push_back(fs::path(path).filename());
  return names;
}

std::vector<std::string> ResultFiles::write() {
  std::vector<std::string> warnings;
  std::map<std::string, std::string> found;
  for (auto entry = wanted_.begin(); entry != wanted_.end();) {
    const std::string path = entry->first;
    const std::string digest = digest_at(path);
    if (is_ours(path, digest)) {
      found[path] = digest;
    } else if (digest != entry->second.digest && !path.ends_with(kSetAside)) {
      warnings.push_back(
          fmt::format("left {0} as it is, since crs did not write it. The new result is {0}{1}.",
                      (store_.results() / path).string(), kSetAside));
      wanted_[path + kSetAside] = entry->second;
    }
    ++entry;
  }
  remove_stale();
  place_all(found);
  return warnings;
}

void ResultFiles::write_more() {
  std::map<std::string, std::string> found;
  for (const auto& [path, file] : wanted_)
    if (const std::string digest = digest_at(path); is_ours(path, digest)) found[path] = digest;
  place_all(found);
}

void ResultFiles::place_all(const std::map<std::string, std::string>& found) {
  Database& database = store_.database();
  const auto record = [&](const std::string& path, const std::string& digest) {
    const Wanted& file = wanted_.at(path);
    database.change("REPLACE INTO files VALUES(?, ?, ?, ?)", path, digest, file.digest,
                    file.artifact);
  };
  for (const auto& [path, digest] : found) record(path, digest);
  database.commit();
  for (const auto& [path, digest] : found) {
    if (digest == wanted_.at(path).digest) continue;
    place(path, wanted_.at(path));
    record(path, wanted_.at(path).digest);
  }
  database.commit();
}

void ResultFiles::remove_stale() {
  for (const auto& [path, record] : written_) {
    if (wanted_.contains(path)) continue;
    if (is_ours(path, digest_at(path))) {
      std::error_code not_empty;
      for (fs::path place = path;
           !place.empty() && fs::remove(store_.results() / place, not_empty);)
        place = place.parent_path();
    }
    store_.database().change("DELETE FROM files WHERE path = ?", path);
  }
}

void ResultFiles::place(const std::string& path, const Wanted& file) const {
  const fs::path staged = store_.folder() / "tmp/result";
  if (file.source.empty())
    write_file(staged, file.data);
  else
    write_file(staged, read_file(file.source),
               (fs::status(file.source).permissions() & fs::perms::owner_exec) != fs::perms::none);
  const fs::path destination = store_.results() / path;
  fs::create_directories(destination.parent_path());
  fs::rename(staged, destination);
}

}  // namespace crs::host
