#include "record.hpp"

#include <fmt/format.h>

namespace crs::triage {
namespace {

void clear_rank(json::object& record) {
  for (const char* name : {"severity", "severity_alignment", "verify_verdict", "owner_hint"})
    record[name] = nullptr;
  record["severity_label"] = "";
}

}  // namespace

json::object new_record(size_t index, const std::string& source) {
  static const json::object blank = {
      {"id", ""},
      {"source", ""},
      {"title", ""},
      {"file", ""},
      {"line", 0},
      {"category", ""},
      {"claimed_severity", ""},
      {"verdict", "true_positive"},
      {"proof", "none"},
      {"verify_verdict", "needs_manual_test"},
      {"confidence", 0},
      {"severity", nullptr},
      {"severity_label", ""},
      {"severity_alignment", nullptr},
      {"preconditions", json::array()},
      {"access_level", ""},
      {"threat_match", nullptr},
      {"rationale", ""},
      {"vote_breakdown", {{"true_positive", 0}, {"false_positive", 0}, {"cannot_verify", 0}}},
      {"refute_reasons", json::array()},
      {"exclusion_rule", nullptr},
      {"first_links", json::array()},
      {"duplicate_of", nullptr},
      {"absorbed", json::array()},
      {"owner_hint", nullptr},
      {"missing_fields", json::array()}};
  json::object record = blank;
  record["id"] = fmt::format("f{:03}", index + 1);
  record["source"] = source;
  return record;
}

void set_place(json::object& record, const std::string& file, int line) {
  record["file"] = file;
  record["line"] = line;
}

void refute(json::object& record, std::string_view reason, const std::string& rationale) {
  clear_rank(record);
  record["verdict"] = "false_positive";
  record["refute_reasons"] = json::array{reason};
  record["rationale"] = rationale;
}

void absorb(json::object& into, json::object& record, const std::string& rationale) {
  clear_rank(record);
  record["verdict"] = "duplicate";
  record["duplicate_of"] = into["id"];
  record["refute_reasons"] = json::array{"duplicate"};
  record["rationale"] = rationale;
  record["proof"] = into["proof"];
  record["confidence"] = into["confidence"];
  append(into, "absorbed", record["id"]);
}

void append(json::object& record, std::string_view name, json::value value) {
  json::value& list = record[name];
  if (!list.is_array()) list.emplace_array();
  list.as_array().push_back(std::move(value));
}

std::string text_of(const json::object& record, std::string_view name) {
  const json::value* value = record.if_contains(name);
  return value && value->is_string() ? std::string(value->get_string()) : "";
}

}  // namespace crs::triage
