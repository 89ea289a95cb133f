#include "store/artifact.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "base/limits.hpp"

namespace crs::host {
namespace {

constexpr size_t kIdLength = 32;

Pairs as_text(const Pairs& pairs) {
  Pairs valid;
  for (const auto& [name, value] : pairs) valid.emplace(valid_utf8(name), valid_utf8(value));
  return valid;
}

std::string hex_at(const json::value& description, const char* name, size_t length) {
  std::string text = text_at(description, name);
  if (text.size() != length || text.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw Error(fmt::format("an artifact has a malformed {}", name));
  return text;
}

}  // namespace

StoredArtifact make_artifact(std::string target, std::string type, Content content,
                             const Pairs& labels, const Pairs& references) {
  StoredArtifact artifact{"",
                          std::move(target),
                          std::move(type),
                          as_text(labels),
                          as_text(references),
                          std::move(content)};
  // Ids are stored, so this spelling must never change: every string with its length before it.
  std::string identity;
  const auto add = [&](std::string_view text) {
    identity += fmt::format("{}:{}", text.size(), text);
  };
  for (const Pairs* pairs : {&artifact.labels, &artifact.references}) {
    add(std::to_string(pairs->size()));
    for (const auto& [name, value] : *pairs) {
      add(name);
      add(value);
    }
  }
  if (identity.size() > limits::kLabelBytes)
    throw Error(fmt::format("labels and references take more than {} bytes", limits::kLabelBytes));
  add(artifact.target);
  add(artifact.type);
  add(artifact.content.is_folder ? "folder" : "file");
  add(artifact.content.digest);
  artifact.id = sha256(identity).substr(0, kIdLength);
  return artifact;
}

json::object to_json(const StoredArtifact& artifact) {
  json::object description(9);
  description["id"] = artifact.id;
  description["target"] = artifact.target;
  description["type"] = artifact.type;
  description["digest"] = artifact.content.digest;
  description["bytes"] = artifact.content.bytes;
  description["folder"] = artifact.content.is_folder;
  description["labels"] = to_json(artifact.labels);
  description["references"] = to_json(artifact.references);
  return description;
}

StoredArtifact artifact_from(const json::value& description) {
  return {
      hex_at(description, "id", kIdLength),
      text_at(description, "target"),
      text_at(description, "type"),
      pairs_from(member(description, "labels")),
      pairs_from(member(description, "references")),
      {hex_at(description, "digest", 64), static_cast<uint64_t>(integer_at(description, "bytes")),
       flag_at(description, "folder")}};
}

json::object to_json(const Pairs& pairs) {
  json::object object;
  for (const auto& [name, value] : pairs) object[name] = value;
  return object;
}

Pairs pairs_from(const json::value& object) {
  Pairs pairs;
  if (!object.is_object()) return pairs;
  for (const auto& item : object.get_object())
    if (item.value().is_string()) pairs.emplace(item.key(), item.value().get_string());
  return pairs;
}

}  // namespace crs::host
