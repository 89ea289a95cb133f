// The objects whose values a probe records.
#pragma once

#include "propose/source/program.hpp"

namespace crs::propose {

struct Term {
  std::string text;  ///< As Node::path.
  Type type;
  std::string code;         ///< Records it, without touching memory that is not there.
  std::string record = {};  ///< The struct that it is a member of.
  std::string extent = {};  ///< As Node::extent.
};

/// The objects that `code` itself mentions, and those that may lose a block there. With
/// `is_thorough`, whatever a test at that place could be written with.
std::vector<Term> terms_at(const Program& program, const Node& code, bool is_thorough);

}  // namespace crs::propose
