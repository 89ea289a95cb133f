#include "bundle.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <crs/toolkit/text.hpp>
#include <memory>

namespace crs::oss {
namespace {

constexpr const char* kManifest = "manifest.json";

class Tarball {
 public:
  explicit Tarball(const fs::path& file) {
    check(archive_write_set_format_gnutar(archive_.get()));
    check(archive_write_add_filter_gzip(archive_.get()));
    check(archive_write_open_filename(archive_.get(), file.c_str()));
  }

  void add(const std::string& path, std::string_view bytes, bool executable = false) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_copy_pathname(entry.get(), path.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | (executable ? 0755 : 0644));
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(bytes.size()));
    check(archive_write_header(archive_.get(), entry.get()));
    check(archive_write_data(archive_.get(), bytes.data(), bytes.size()));
  }

  void close() { check(archive_write_close(archive_.get())); }

 private:
  void check(la_ssize_t result) const {
    if (result >= 0) return;
    const char* reason = archive_error_string(archive_.get());
    throw Error(std::string("cannot write the report: ") + (reason ? reason : "unknown error"));
  }

  std::unique_ptr<archive, decltype(&archive_write_free)> archive_{archive_write_new(),
                                                                   archive_write_free};
};

/// Empty when a label is missing, or would lead out of the bundle.
std::string results_path(const Artifact& artifact, std::string path) {
  path = replace_all(std::move(path), "{id}", artifact.id());
  for (const auto& [name, value] : artifact.labels())
    path = replace_all(std::move(path), "{" + name + "}", value);
  const bool leads_out = path.starts_with('/') || contains("/" + path + "/", "/../");
  return contains(path, "{") || leads_out ? "" : path;
}

}  // namespace

void Bundle::add(const Artifact& artifact, const json::value& type) {
  const json::value& descriptor = member(type, "descriptor");
  const std::string stem = replace_all(artifact.type(), "/", "-");
  const std::string media_type = text_at(descriptor, "media_type");
  std::string path = results_path(artifact, text_at(descriptor, "path"));
  if (path.empty() || path == kManifest || artifacts_.contains(path))
    path =
        "artifacts/" + stem + "/" + artifact.id() + (media_type.ends_with("json") ? ".json" : "");
  artifacts_.emplace(path, artifact);

  json::object entry{{"path", path},
                     {"type", artifact.type()},
                     {"media_type", media_type},
                     {"schema", nullptr},
                     {"id", artifact.id()},
                     {"labels", json::value_from(artifact.labels())},
                     {"references", json::value_from(artifact.references())}};
  if (!artifact.is_folder()) entry["sha256"] = artifact.digest();
  if (const json::value& schema = member(type, "schema"); !schema.is_null()) {
    const std::string schema_path = "schemas/" + stem + ".json";
    entry["schema"] = schema_path;
    if (!schemas_.contains(schema_path)) schemas_[schema_path] = pretty_json(schema);
  }
  entries_.push_back(std::move(entry));
}

std::string Bundle::manifest(const std::string& target) const {
  return pretty_json(
      json::object{{"format", "crs-bundle/1"}, {"target", target}, {"artifacts", entries_}});
}

void Bundle::write(const fs::path& file, const std::string& manifest_text) const {
  Tarball tarball(file);
  tarball.add(kManifest, manifest_text);
  for (const auto& [path, schema] : schemas_) tarball.add(path, schema);
  for (const auto& [path, artifact] : artifacts_) {
    if (!artifact.is_folder()) {
      tarball.add(path, artifact.read());
      continue;
    }
    const fs::path folder = artifact.path();
    for (const std::string& name : files_below(folder)) {
      const fs::perms permissions = fs::status(folder / name).permissions();
      tarball.add(path + "/" + name, read_file(folder / name),
                  (permissions & fs::perms::owner_exec) != fs::perms::none);
    }
  }
  tarball.close();
}

}  // namespace crs::oss
