// A report: one .tar.gz of artifacts, with a manifest.json that says what each is.
#pragma once

#include <crs/toolkit/files.hpp>
#include <crs/toolkit/json.hpp>
#include <map>
#include <string>

namespace crs::oss {

class Bundle {
 public:
  /// `type` is an element of describe("types"). The artifact goes to its path in a results folder,
  /// or below artifacts/ when it has none or an earlier one took it.
  void add(const Artifact& artifact, const json::value& type);

  bool empty() const { return artifacts_.empty(); }
  std::string manifest(const std::string& target) const;
  void write(const fs::path& file, const std::string& manifest_text) const;

 private:
  std::map<std::string, Artifact> artifacts_;  ///< By path.
  std::map<std::string, std::string> schemas_;
  json::array entries_;
};

}  // namespace crs::oss
