// What one parsed file says, in a form that outlives its syntax tree.
#pragma once

#include <crs/toolkit/ast.hpp>
#include <crs/toolkit/source_index.hpp>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "survey/source/unit_parser.hpp"

namespace crs::recon {

/// From a symbol that is not a function's body to those that using it may call: a table's entries,
/// a field's values, a virtual method's overriders, a constructor's destructor.
using Links = std::map<std::string, std::set<std::string>>;

/// The least value of an argument.
struct Floor {
  long long value = 0;
  bool is_deliberate = false;  ///< A caller tests for it, or the library itself always passes it.
};

/// An allocator that hands out parts of a larger block.
struct Pool {
  std::string linker_name;
  size_t size_argument = 0;
};

/// For each argument of a call, its value if that is a constant. A null pointer is zero.
using Constants = std::vector<std::optional<long long>>;

struct Definition {
  SourceFunction function;  ///< Without `calls`, which only the whole program can resolve.
  std::string symbol;
  std::vector<std::string> parameters;
  /// The symbols it uses, in order. `calls_directly` leaves out those whose address it takes.
  std::vector<std::string> uses;
  std::set<std::string> calls_directly;
  bool receives = false;  ///< From the network.
  /// What it returns at the end of its main path: a constant, or another function's result.
  std::optional<long long> success;
  std::string success_from;
  std::set<std::string> pointer_fields;  ///< The names of those that it reads or writes.
  std::map<std::string, std::vector<Floor>> passes;  ///< By callee.
  std::vector<long long> asserted;                   ///< The least value of each parameter.
  std::optional<Pool> pool;
  std::vector<std::pair<std::string, Constants>> constants;  ///< By callee, outside the library.
  std::set<std::string> bounded;  ///< The variables that it compares with an upper limit.
  /// The parameters that it takes for a struct with pointers in it, which no input can be.
  std::set<std::string> handles;
};

/// A function in a public header.
struct Declaration {
  std::string header;  ///< The one to include for it.
  std::string input;   ///< As in EntryPoint; empty when it takes none.
  std::string reason;
  size_t input_parameter = 0;
  std::string input_field;   ///< Its name, when the input is in a field of what the function takes.
  std::string input_holder;  ///< The struct with that field.
  std::set<std::string> takes;  ///< Structs and classes.
  std::set<std::string> fills;
  size_t parameters = 0;
  bool is_deprecated = false;
  bool is_direct = false;  ///< `header` has the declaration itself, not by way of an #include.
};

struct UnitFacts {
  std::string problem;
  std::map<std::string, int> lines;  ///< Of each of the target's files that it read.
  std::vector<Definition> definitions;
  std::map<std::string, Declaration> declarations;  ///< By symbol.
  Links links;
  std::map<std::string, std::vector<std::string>> table_words;  ///< By a variable's symbol.
};

UnitFacts read_unit(const Sources& sources, const UnitParser& parser, const SourceUnit& unit,
                    const std::set<std::string>& headers);

/// Fills in what the body of a function, or the initialiser of a variable, uses and does.
void read_body(CXCursor cursor, std::string_view file_text, Definition& definition, Links& links);

/// Fills in `passes` and `asserted`.
void read_floors(CXCursor body, std::string_view file_text, Definition& definition);
/// Makes `known` hold for one more call.
void lower_floors(std::vector<Floor>& known, const std::vector<Floor>& passed);

void read_constants(CXCursor call, const std::string& callee, Definition& definition);
void read_bounded(CXCursor body, Definition& definition);
void read_handles(CXCursor function, CXCursor body, Definition& definition);

/// A for, while or do loop that does not step a counter or a cursor on every pass.
bool is_uncounted_loop(CXCursor loop, std::string_view file_text);

/// Adds the risk `stop` to a function that always ends the process, and `check` to one whose only
/// tests are of a truth value that it is given.
void read_stops(CXCursor function, CXCursor body, Definition& definition);

std::optional<Pool> read_pool(CXCursor cursor, std::string_view file_text);

/// The functions that take untrusted bytes, scored. `definitions` parallels the index's functions.
std::vector<EntryPoint> find_entry_points(const SourceIndex& index,
                                          const std::vector<Definition>& definitions,
                                          const std::map<std::string, Declaration>& declarations);

}  // namespace crs::recon
