#include "sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/text.hpp>
#include <tuple>

namespace crs::triage {
namespace {

/// How far up a fingerprint looks for the start of its function.
constexpr int max_function_lines = 1000;

std::string name_of(std::string_view path) { return lower(path.substr(path.rfind('/') + 1)); }

/// Components shared at the end; then whether that is all of the candidate; then letter case.
std::tuple<size_t, bool, bool> likeness(std::string_view path, std::string_view candidate) {
  const auto wanted = split(path, '/'), parts = split(candidate, '/');
  const auto end = std::mismatch(parts.rbegin(), parts.rend(), wanted.rbegin(), wanted.rend(),
                                 [](auto a, auto b) { return lower(a) == lower(b); });
  return {end.first - parts.rbegin(), end.first == parts.rend(), parts.back() == wanted.back()};
}

/// The components of a path that name something.
size_t depth_of(std::string_view path) {
  return std::ranges::count_if(split(path, '/'), [](std::string_view part) {
    return !part.empty() && part != "." && part != "..";
  });
}

}  // namespace

Resolved Sources::find(const std::string& given) {
  const std::string path = fs::path(replace_all(given, "\\", "/")).lexically_normal();
  if (by_name_.empty())
    for (const std::string& file : files_below(root_)) by_name_[name_of(file)].push_back(file);
  const auto named = by_name_.find(name_of(path));
  if (named == by_name_.end() || path.starts_with("/usr/include/") || path.starts_with("/usr/lib"))
    return {"", "the target has no file " + given};

  std::vector<std::string> best;
  std::tuple<size_t, bool, bool> best_likeness;
  for (const std::string& candidate : named->second) {
    const auto score = likeness(path, candidate);
    // Two paths that name different folders for a file are not of the same file.
    if (!std::get<1>(score) && std::get<0>(score) < depth_of(path)) continue;
    if (score > best_likeness) best.clear();
    if (score < best_likeness) continue;
    best_likeness = score;
    best.push_back(candidate);
  }
  if (best.empty())
    return {"", fmt::format("the target has no file {}, only {}", given, named->second.front())};
  if (best.size() == 1) {
    fs::path root = path;
    for (size_t shared = std::get<0>(best_likeness); shared > 0; --shared)
      root = root.parent_path();
    return {best[0], "", root};
  }
  return {"", fmt::format("{} could be {} or {}; give more of its path", given, best[0], best[1])};
}

const Resolved& Sources::resolve(const std::string& path) {
  const auto [entry, is_new] = resolved_.try_emplace(path);
  if (is_new) entry->second = find(path);
  return entry->second;
}

bool Sources::has_code() {
  if (!has_code_)
    has_code_ = std::ranges::any_of(files_below(root_), [](const std::string& file) {
      return role_by_name(fs::path("a").replace_extension(fs::path(file).extension())) ==
             FileRole::library;
    });
  return *has_code_;
}

CrashReport Sources::in_target(CrashReport report) {
  const auto is_inside = [&](const Frame& frame) {
    return frame.code != Code::runtime && !resolve(frame.file).path.empty();
  };
  if (std::ranges::none_of(report.stack, is_inside)) return report;
  for (Stack* stack : {&report.stack, &report.allocated, &report.freed, &report.conflicting})
    for (Frame& frame : *stack) {
      if (is_inside(frame))
        frame.file = resolve(frame.file).path;
      else
        frame.code = Code::runtime;
    }
  return report;
}

int Sources::line_at(const std::string& file, size_t offset) {
  const std::vector<std::string_view>& all = lines(file);
  const std::string& text = files_.at(file).text;
  if (offset > text.size()) return static_cast<int>(all.size() + 1);
  const auto start_of = [&](std::string_view one) {
    return static_cast<size_t>(one.data() - text.data());
  };
  return static_cast<int>(std::ranges::upper_bound(all, offset, {}, start_of) - all.begin());
}

const std::vector<std::string_view>& Sources::lines(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  if (is_new && !file.empty() && !file.starts_with('/')) {
    entry->second.text = read_inside(root_, file).value_or("");
    entry->second.lines = lines_of(entry->second.text);
  }
  return entry->second.lines;
}

std::string_view Sources::line(const std::string& file, int number) {
  const auto& all = lines(file);
  return number >= 1 && static_cast<size_t>(number) <= all.size() ? trim(all[number - 1]) : "";
}

std::string Sources::fingerprint(const std::string& file, int number) {
  const std::string_view text = line(file, number);
  if (text.empty()) return std::to_string(number);
  const auto& all = lines(file);
  int equal_above = 0;
  for (int i = number - 2; i >= std::max(0, number - max_function_lines); --i) {
    if (all[i].starts_with('}')) break;
    equal_above += trim(all[i]) == text;
  }
  std::string squeezed(text.substr(0, 500));
  std::erase_if(squeezed, [](char c) { return c == ' ' || c == '\t'; });
  return fmt::format("{} {}", squeezed, equal_above);
}

}  // namespace crs::triage
