// A job is a part of a pipeline that --use can give to another plugin. It is known by its types.
#pragma once

#include <string>
#include <vector>

namespace crs::host {

struct JobInfo {
  std::string name;
  std::string description;
  std::vector<std::string> makes;
};

/// From jobs.json in the installation.
const std::vector<JobInfo>& jobs();
/// Null for an unknown name.
const JobInfo* find_job(const std::string& name);
std::vector<std::string> job_names();

}  // namespace crs::host
