// Scores a run against known answers.
#pragma once

#include "results/last_run.hpp"

namespace crs::host {

struct Labels {
  struct Row {
    std::string name;  ///< Of a record.
    Pairs cells;       ///< By column, in lower case.
  };
  std::vector<std::string> columns;  ///< Without that of the names.
  std::vector<Row> rows;
};

/// From CSV or JSON. Throws Error, naming the file.
Labels read_labels(const fs::path& file);

/// Scores the type whose records the labels name most of. Throws Error when they name none.
json::object score_run(Store& store, const Labels& labels);

}  // namespace crs::host
