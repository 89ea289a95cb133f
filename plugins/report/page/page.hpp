// report.html: the results as JSON, and the script in assets/ that shows them.
#pragma once

#include <crs/toolkit/diff.hpp>
#include <string>

#include "documents/results.hpp"

namespace crs::report {

/// What the page shows besides the bugs.
struct Surroundings {
  json::value run;       ///< From Task::describe.
  json::value coverage;  ///< Null when none was measured.
  FileReader read;       ///< The target's files.
};

json::object page_data(const Task& task, const Results& results, const Surroundings& around);

std::string page_html(const json::value& data);

}  // namespace crs::report
