// What a function's comments say that its input must be like.
#pragma once

#include <string>
#include <string_view>

#include "survey/source/api.hpp"

namespace crs::recon {

/// Sizes are C expressions, such as 16 or BLOCK_SIZE, and empty when nothing is said.
struct Contract {
  std::string least;
  std::string most;
  std::string multiple;
  std::string padding;  ///< Bytes after the input that must be there to read.
  bool is_terminated = false;
  bool needs_roomy_output = false;
  bool trusts_input = false;  ///< It is not for input that nothing has checked.

  bool changes_size() const { return !least.empty() || !most.empty() || !multiple.empty(); }
};

/// The comments right above a declaration, and among its lines, as one line of prose.
std::string comments_at(std::string_view text, int first_line, int last_line);

/// A constant's name counts only if `header`, the text that the harness includes, has it.
Contract read_contract(const std::string& prose, const ApiFunction& function,
                       std::string_view header);

}  // namespace crs::recon
