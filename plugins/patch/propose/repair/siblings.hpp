// Code that is like the faulting code, and so may have the same mistake.
#pragma once

#include "propose/fault/fault.hpp"

namespace crs::propose {

/// Sites, as in a repair-report/1, of steps that differ from the faulting one only in their
/// constants, or in one name. For a null pointer, also those like the call that it came from.
json::array lookalikes_of(const Fault& fault);

json::object site_json(const Node& node, const std::string& note);

}  // namespace crs::propose
