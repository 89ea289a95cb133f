// A proposed fix, which can be written into the source or put behind the switch.
#pragma once

#include <string>
#include <vector>

#include "repair/sites.hpp"
#include "repair/weave.hpp"

namespace crs::repair {

struct Edit {
  enum Form { insert, replace_statement, replace_value, replace_condition };
  Form form = insert;
  Site site;                   ///< Where to insert.
  const Node* node = nullptr;  ///< What to replace.
  /// The new expression, or the condition under which the statements run.
  std::string expression = {};
  /// Lines after a statement's first are indented relative to it.
  std::vector<std::string> statements = {};
};

struct Candidate {
  std::string kind;
  /// A sentence that says what it does.
  std::string explanation;
  double cost = 0;
  /// All in one function.
  std::vector<Edit> edits;
  /// What inference saw against it. Running it says more.
  double doubt = 0;

  const Site& site() const { return edits[0].site; }
  /// Equal for candidates that make the same change.
  std::string key() const;
};

/// The new text of the candidate's file, in that file's own style.
std::string apply(const Candidate& candidate);

/// Makes the candidate take effect while edit `number` is switched on.
void weave_in(const Candidate& candidate, int number, Weave& weave);

}  // namespace crs::repair
