#include <fmt/chrono.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kShortest = 6;
constexpr size_t kShown = 8;

bool is_date(const std::string& text) {
  static const RE2 pattern(R"((\d{4})-(\d\d)-(\d\d))");
  int year = 0, month = 0, day = 0;
  return RE2::FullMatch(text, pattern, &year, &month, &day) &&
         (std::chrono::year(year) / month / day).ok();
}

Acceptance acceptance_in(const json::value& entry) {
  if (!entry.is_object()) throw Error(R"(must be like {"identity": "...", "reason": "..."})");
  Acceptance one;
  for (const auto& field : entry.get_object()) {
    const std::string name = lower(trim(field.key()));
    std::string* slot = name == "identity"  ? &one.identity
                        : name == "reason"  ? &one.reason
                        : name == "expires" ? &one.expires
                                            : nullptr;
    if (!slot)
      throw Error(
          fmt::format(R"(has "{}", but takes identity, reason and expires)", head(name, 60)));
    if (field.value().is_null()) continue;
    if (!field.value().is_string()) throw Error("needs a string for its " + name);
    *slot = trim(field.value().get_string());
  }
  if (one.identity.size() < kShortest)
    throw Error("needs an identity of six or more characters, as the table of bugs shows it");
  if (one.reason.empty()) throw Error("needs a reason");
  if (!one.expires.empty() && !is_date(one.expires))
    throw Error(
        fmt::format("expires on '{}', which is no date like 2027-01-31", head(one.expires, 60)));
  return one;
}

std::vector<Acceptance> acceptances_of(const fs::path& target) {
  const json::value settings =
      parse_json(read_inside(target, "crs.json", size_t{1} << 20).value_or("{}"), "crs.json");
  if (!settings.is_object()) throw Error("crs.json must hold one JSON object");
  for (const auto& entry : settings.get_object())
    if (lower(trim(entry.key())) == "accepted") return acceptances_in(entry.value());
  return {};
}

}  // namespace

std::string short_identity(const std::string& identity) {
  const bool is_hash = identity.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? identity.substr(0, kShown) : identity;
}

bool names_identity(std::string_view name, std::string_view identity) {
  return name == identity || (name.size() >= kShortest && lower(identity).starts_with(lower(name)));
}

bool names_bug(const std::string& name, const Bug& bug) {
  return name == bug.id || names_identity(name, bug.identity) || name == bug.file ||
         name == bug.file + ":" + std::to_string(bug.line) ||
         name == text_at(bug.finding, "function") || lower(name) == lower(bug.severity);
}

bool Acceptance::has_expired() const {
  return !expires.empty() && expires < fmt::format("{:%F}", fmt::gmtime(std::time(nullptr)));
}

std::vector<Acceptance> acceptances_in(const json::value& list) {
  if (list.is_null()) return {};
  if (!list.is_array()) throw Error(R"(crs.json: "accepted" must be a list)");
  std::vector<Acceptance> all;
  for (const json::value& entry : list.get_array()) {
    try {
      all.push_back(acceptance_in(entry));
    } catch (const Error& error) {
      throw Error(
          fmt::format(R"(crs.json: entry {} of "accepted" {})", all.size() + 1, error.what()));
    }
  }
  return all;
}

std::vector<Acceptance> read_acceptances(const Task& task) {
  return acceptances_of(task.input("target/1").path());
}

void declare_expired_acceptances(const Task& task) {
  std::string expired;
  try {
    if (!task.origin().empty())
      expired = std::to_string(
          std::ranges::count_if(acceptances_of(task.origin()), &Acceptance::has_expired));
  } catch (const Error&) {
    expired = "unknown";  // The step itself will say why.
  }
  task.declare_fact("expired", expired);
}

const Acceptance* acceptance_of(const std::vector<Acceptance>& all, std::string_view identity) {
  const auto found = std::ranges::find_if(all, [&](const Acceptance& one) {
    return names_identity(one.identity, identity) && !one.has_expired();
  });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace crs
