#include "worker/environment.hpp"

#include <sys/prctl.h>

#include <algorithm>

#include "base/child.hpp"

namespace crs::host {
namespace {

bool matches(std::string_view name, std::string_view pattern) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                : name == pattern;
}

}  // namespace

std::vector<std::string> worker_environment(const std::vector<std::string>& asked_for) {
  std::vector<std::string> patterns{"PATH", "TMPDIR", "LD_LIBRARY_PATH"};
  patterns.insert(patterns.end(), asked_for.begin(), asked_for.end());
  std::vector<std::string> kept{"LANG=C.UTF-8"};
  for (const std::string& variable : own_environment()) {
    const std::string name = variable.substr(0, variable.find('='));
    if (name != "LANG" && !name.ends_with("_API_KEY") &&
        std::ranges::any_of(patterns,
                            [&](const std::string& pattern) { return matches(name, pattern); }))
      kept.push_back(variable);
  }
  return kept;
}

void hide_own_memory() { prctl(PR_SET_DUMPABLE, 0); }

}  // namespace crs::host
