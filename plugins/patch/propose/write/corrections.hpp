// Changes of one token, wherever that token is written.
#pragma once

#include "propose/source/program.hpp"
#include "propose/write/edit.hpp"

namespace crs::propose {

/// Makes a comparison whose outcome allows equality no longer allow it, or the other way round.
/// One that a macro hides is changed in the macro. Empty when it cannot be told from others there.
Edit with_other_strictness(const Program& program, const Node& comparison);

/// Puts a condition in the place of a test, in parentheses if it needs them there.
Edit with_test(const Node& test, const std::string& condition);

/// Gives a variable or member that is declared alone another type. Empty for any other.
Edit with_type(const Program& program, const Node& object, const std::string& type);

}  // namespace crs::propose
