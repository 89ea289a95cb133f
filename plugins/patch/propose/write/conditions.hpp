// Writes claims as conditions that cannot wrap, in the project's own idiom.
#pragma once

#include "propose/fault/fault.hpp"

namespace crs::propose {

/// A condition for `place` that is true when the claims do not all hold.
std::string failure_test(const Fault& fault, const Claims& claims, const Node& place);
/// The opposite.
std::string success_test(const Fault& fault, const Claims& claims, const Node& place);

/// NULL, nullptr or 0, whichever the file writes.
std::string null_in(const SourceFile& file);
std::string size_of(const std::string& object, const SourceFile& file);
std::string cast_to(const std::string& type, const std::string& expression, const Node& place);

}  // namespace crs::propose
