// Which functions and statements a change is in, going by the compiler's view of the source.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "verify/observe/change.hpp"

namespace crs::verify {

/// Places are those of the patched code.
struct ChangedCode {
  struct Function {
    std::string name;
    std::string analyzer_name;  ///< As clang's -analyze-function wants it.
    LineRange lines;
    std::string old_analyzer_name = {};  ///< Its parameters may have changed.
  };

  /// A changed line, a gap where lines were taken out, or a changed macro.
  struct Stretch {
    Place place;
    std::vector<Place> lines;  ///< Where its code runs.
    std::optional<LineRange> function = {};
    bool is_compiled = true;
  };

  std::vector<Function> functions;
  std::vector<Stretch> stretches;
  std::map<Place, Line::Exit> exits;  ///< The returns and gotos of the changed functions.
  std::set<Place> idle;               ///< Their lines that hold no more than braces.
  std::set<Place> refusals;           ///< See Line::is_refusal.
  std::set<std::string> dropped_calls;
  /// Functions that the sanitizers no longer check, however the attribute is spelled.
  std::vector<std::string> unchecked;
};

ChangedCode find_changed_code(const Change& change, const Build& unpatched, const Build& patched);

}  // namespace crs::verify
