// The findings of TRIAGE.json, one for each input.
#pragma once

#include <crs/toolkit/json.hpp>
#include <string>
#include <string_view>

namespace crs::triage {

/// Every reference field, saying that nothing is proven or refuted. `index` counts from 0.
json::object new_record(size_t index, const std::string& source);

void set_place(json::object& record, const std::string& file, int line);

/// Makes it a false positive. `reason` is one of the reference's refute_reasons.
void refute(json::object& record, std::string_view reason, const std::string& rationale);

/// Makes `record` a duplicate of `into`. Its own duplicates are the caller's to move.
void absorb(json::object& into, json::object& record, const std::string& rationale);

/// Adds to a member that is an array, or absent.
void append(json::object& record, std::string_view name, json::value value);

/// As text_at, without the copy that turning an object into a value makes.
std::string text_of(const json::object& record, std::string_view name);

}  // namespace crs::triage
