// Who should look at a file.
#pragma once

#include <crs/task.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "case.hpp"
#include "sources.hpp"

namespace crs::triage {

/// For each file that a line of a CODEOWNERS file gives owners, those of the last such line.
std::map<std::string, std::string> code_owners(std::string_view text,
                                               const std::vector<std::string>& files);

/// Sets owner_hint from CODEOWNERS or OWNERS, else git's history, else the top folder.
void assign_owners(const Task& task, const Sources& sources, Cases& cases);

}  // namespace crs::triage
