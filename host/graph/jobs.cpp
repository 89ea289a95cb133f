#include "graph/jobs.hpp"

#include <algorithm>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/json.hpp>

#include "base/installation.hpp"

namespace crs::host {

const std::vector<JobInfo>& jobs() {
  static const std::vector<JobInfo> all = [] {
    const json::value document = parse_json(read_file(data_folder() / "jobs.json"), "jobs.json");
    std::vector<JobInfo> list;
    for (const auto& job : document.as_object())
      list.push_back(
          {job.key(), text_at(job.value(), "description"), texts_at(job.value(), "makes")});
    return list;
  }();
  return all;
}

const JobInfo* find_job(const std::string& name) {
  const auto found = std::ranges::find(jobs(), name, &JobInfo::name);
  return found == jobs().end() ? nullptr : &*found;
}

std::vector<std::string> job_names() {
  std::vector<std::string> names;
  for (const JobInfo& job : jobs()) names.push_back(job.name);
  return names;
}

}  // namespace crs::host
