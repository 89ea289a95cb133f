// A patch's explanation, as a commit message.
#pragma once

#include "propose/fixes/fixes.hpp"

namespace crs::propose {

/// One edit of a patch, apart from the tree that it was made in.
struct Reason {
  std::string function;
  Explanation explanation;
};

/// A subject, and for each edit a paragraph: the cause, the property, and the effect.
std::string commit_message(const std::vector<Reason>& reasons, const CrashReport& crash);

}  // namespace crs::propose
