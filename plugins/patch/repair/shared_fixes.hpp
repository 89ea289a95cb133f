// One fault can be several bugs, each with its own job. The first job to fix it tells the others.
#pragma once

#include <crs/plugin.hpp>
#include <crs/toolkit/files.hpp>
#include <optional>
#include <string>
#include <vector>

#include "repair/search.hpp"

namespace crs::repair {

class SharedFixes {
 public:
  explicit SharedFixes(const Task& task);

  void publish(const Fix& fix) const;
  /// A published fix that silences every one of these inputs.
  std::optional<Fix> covering(const std::vector<Sample>& inputs) const;

 private:
  fs::path cache_;
  fs::path folder_;
};

}  // namespace crs::repair
