#include "survey/source/sources.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

/// Tests only teach call order and lend sample inputs, so a few are enough.
constexpr size_t kMostCUsers = 40;
constexpr size_t kMostCxxUsers = 6;

bool is_source(const std::string& path) {
  return path.ends_with(".c") || (is_cxx_file(path) && !is_header(path));
}

std::optional<std::string> below(const fs::path& folder, const fs::path& file) {
  const std::string prefix = (folder / "").lexically_normal(), name = file.lexically_normal();
  if (!name.starts_with(prefix)) return std::nullopt;
  return name.substr(prefix.size());
}

}  // namespace

bool is_header(const std::string& path) {
  static const RE2 pattern(R"(\.(h|hh|hpp|hxx|h\+\+)$)");
  return RE2::PartialMatch(path, pattern);
}

bool is_cxx_file(const std::string& path) {
  static const RE2 pattern(R"(\.(C|cc|cpp|cxx|c\+\+|hh|hpp|hxx|h\+\+)$)");
  return RE2::PartialMatch(path, pattern);
}

Sources::Sources(const Task& task) {
  if (const auto compilation = task.optional_input("compilation/1")) {
    build_.emplace(task, *compilation);
    root_ = build_->source_folder();
    folders_ = {root_, build_->outside("/src"), build_->outside("/work")};
  } else {
    root_ = task.input("target/1").path();
    folders_ = {root_};
  }
  files_ = files_below(root_);
  guessed_ = guess_flags(root_, files_);
  if (build_) add_compiled_units();
  add_other_units();
}

void Sources::add_compiled_units() {
  std::set<std::string> seen;
  for (const Unit& unit : build_->units()) {
    const std::string path = build_->target_path(unit.source).value_or(unit.source);
    if (is_library(path) && seen.insert(path).second)
      units_.push_back({path, build_->parse_flags(path)});
  }
  std::ranges::sort(units_, {}, &SourceUnit::path);
}

void Sources::add_other_units() {
  std::set<std::string> compiled;
  for (const SourceUnit& unit : units_) compiled.insert(unit.path);
  // Some sources are for other platforms. If most were left out, the build ended early.
  const size_t in_tree = std::ranges::count_if(
      files_, [&](const std::string& path) { return is_source(path) && is_library(path); });
  const bool has_library = !compiled.empty() && compiled.size() * 4 >= in_tree;
  std::vector<std::string> users;
  for (const std::string& path : files_) {
    if (!is_source(path)) continue;
    if (!is_library(path))
      users.push_back(path);
    else if (!has_library && !compiled.contains(path))
      units_.push_back({path, guessed_flags(is_cxx_file(path))});
  }
  rank_by(users, [](const std::string& path) {
    return std::pair(has_word(path, "fuzz* harness*"), has_word(path, "example* sample* demo*"));
  });
  size_t c_users = 0, cxx_users = 0;
  for (const std::string& path : users) {
    const bool is_cxx = is_cxx_file(path);
    if (is_cxx ? ++cxx_users > kMostCxxUsers : ++c_users > kMostCUsers) continue;
    units_.push_back({path, guessed_flags(is_cxx), false});
  }
}

std::vector<std::string> Sources::guessed_flags(bool is_cxx) const {
  std::vector<std::string> flags{is_cxx ? "-xc++" : "-xc"};
  if (is_cxx) flags.emplace_back("-std=gnu++17");
  // Generated headers are only where the build put them, and the code may need its standard.
  if (build_ && !units_.empty() && units_.front().is_library)
    for (const std::string& flag : units_.front().flags)
      if ((flag.size() > 2 && flag.starts_with("-I")) ||
          (is_cxx && flag.starts_with("-std=") && contains(flag, "++2")))
        flags.push_back(flag);
  for (const std::string& flag : guessed_)
    if (!flag.starts_with("-std=") || contains(flag, "++") == is_cxx) flags.push_back(flag);
  return flags;
}

SourceUnit Sources::unit_for_header(const std::string& path) const {
  static const RE2 cxx(R"((?m)^\s*(namespace\s+\w+|template\s*<|class\s+\w+))");
  static const RE2 body_switch(R"(#\s*if.*?\b(\w+_IMPLEMENTATION)\b)");
  const std::string text = read_inside(root_, path).value_or("");
  SourceUnit unit{path, guessed_flags(is_cxx_file(path) || RE2::PartialMatch(text, cxx))};
  if (std::string macro; RE2::PartialMatch(text, body_switch, &macro))
    unit.flags.push_back("-D" + macro);
  return unit;
}

fs::path Sources::file(const std::string& path) const {
  return build_ && path.starts_with('/') ? build_->outside(path) : root_ / path;
}

std::optional<std::string> Sources::path_of(const fs::path& file) const {
  if (auto path = below(root_, file)) return path;
  if (!build_) return std::nullopt;
  for (const std::string inside : {"/src", "/work"})
    if (const auto path = below(build_->outside(inside), file)) return inside + "/" + *path;
  return std::nullopt;
}

bool Sources::is_library(const std::string& path) const {
  const FileRole role = build_ ? build_->role_of(path) : role_by_name(path);
  // What the build wrote cannot be patched, but the library's calls go through it.
  return role == FileRole::library ||
         (path.starts_with("/work/") && role_by_name(path.substr(6)) == FileRole::library);
}

}  // namespace crs::recon
