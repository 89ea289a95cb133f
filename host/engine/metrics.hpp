// The figures that a step's tasks report, added up.
#pragma once

#include <crs/plugin.h>

#include <algorithm>
#include <crs/toolkit/json.hpp>

namespace crs::host {

class Metrics {
 public:
  /// `reported` maps each name to [value, kind].
  void add(const json::value& reported, bool running) {
    if (!reported.is_object()) return;
    for (const auto& metric : reported.get_object()) {
      const json::array* pair = metric.value().if_array();
      if (!pair || pair->size() != 2 || !pair->front().is_number()) continue;
      if (pair->back() == CRS_METRIC_GAUGE && !running) continue;
      const auto value = pair->front().to_number<double>();
      double& total = totals_.emplace(metric.key(), 0.0).first->value().get_double();
      total = pair->back() == CRS_METRIC_MAX ? std::max(total, value) : total + value;
    }
  }

  const json::object& totals() const { return totals_; }

 private:
  json::object totals_;
};

}  // namespace crs::host
