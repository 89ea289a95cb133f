// A draft of what to tell a project's users about a bug. It says only what the run saw.
#pragma once

#include "bugs/numbering.hpp"

namespace crs::report {

struct Project {
  std::string name;
  std::string repository;  ///< Its address. Like `head`, it may be empty.
  std::string head;
};

/// `patch` may be null.
std::string advisory_markdown(const Project& project, const Bug& bug, const PatchEntry* patch);
/// In the Open Source Vulnerability format.
json::object advisory_osv(const Project& project, const Bug& bug, const PatchEntry* patch);

}  // namespace crs::report
