// What one public header offers, and how the project's own tests and examples use it.
#pragma once

#include <crs/toolkit/source_index.hpp>
#include <map>
#include <optional>

#include "harness/contract.hpp"
#include "survey/source/api.hpp"
#include "survey/source/reach.hpp"

namespace crs::recon {

struct Callable : ApiFunction {
  const SourceFunction* source = nullptr;
  std::optional<long long> success;
  std::vector<const SourceFunction*> reach;
  bool allocates = false;
  bool exits = false;
  std::vector<Parameter> fields;  ///< As from input_fields.
  size_t holder = 0;              ///< The parameter that has them.
  Contract contract;
  std::string header;
  std::string template_arguments;
  bool asserts = false;          ///< It states a condition that its caller may have to keep.
  bool is_used_outside = false;  ///< By a test, an example or a program.

  /// Its class, or its first struct parameter; null when it has neither.
  const ApiType* subject() const;
  /// The parameter or field that brings the input, or null.
  const Parameter* any_input() const;
  bool has_input_in_subject() const {
    return !fields.empty() && &parameters[holder].type == subject();
  }
  /// The number that picks one of the subject's parts, or null.
  const Parameter* index() const;
  /// It returns what it takes, as a parser does that may be given a parent or an object to reuse.
  bool has_optional_subject() const;
  /// How many parameters it needs besides its subject.
  size_t others() const;
};

/// The calls around an entry point in the project's tests, examples and programs.
class Habits {
 public:
  Habits(const SourceIndex& index, const SourceFunction& entry);

  bool has_callers() const { return callers_ > 0; }
  /// The share of those callers that call `function` before, or after, the entry point.
  double before(const Callable& function) const { return share(before_, function); }
  double after(const Callable& function) const { return share(after_, function); }
  /// Where it tends to come among the calls of a caller.
  size_t position(const Callable& function) const;
  /// The strings in those callers.
  const std::vector<std::string>& samples() const { return samples_; }

 private:
  using Votes = std::map<const SourceFunction*, int>;
  double share(const Votes& votes, const Callable& function) const;

  int callers_ = 0;
  Votes before_, after_;
  std::map<const SourceFunction*, size_t> positions_;
  std::vector<std::string> samples_;
};

class Catalog {
 public:
  /// `api` is a source-api/1. `ast` is a file that only includes the header.
  Catalog(Ast ast, const SourceIndex& index, const json::value& api, const Build& build);

  const std::vector<Callable>& functions() const { return functions_; }
  const Callable* find(const SourceFunction& source) const;

  /// The functions and constructors that make or initialise a type, the likeliest first.
  std::vector<const Callable*> creators(const std::string& type, const Callable& user,
                                        const Habits& habits) const;
  /// The constructors of the classes that derive from a type and can be made, the likeliest first.
  std::vector<const Callable*> heirs(const std::string& type, const Habits& habits) const;
  /// Null when the type needs none, or has none.
  const Callable* destroyer(const std::string& type, const Callable& user,
                            const Habits& habits) const;
  /// The starts of the names that belong to other creators of a type, as x_write_ to x_write_new.
  std::vector<std::string> rival_prefixes(const std::string& type, const Callable& creator) const;
  /// What tells how many parts an indexed getter can give, or null.
  const Callable* counter(const Callable& getter) const;
  /// The function that parses the same kind of input into a struct which `user` only reads.
  const Callable* earlier_stage(const std::string& type, const Callable& user) const;
  /// The library's own functions that fit a callback's type.
  std::vector<std::string> own_callbacks(const ApiType& type) const;
  /// Whether it may change files, run a program or connect, in code that is not in `known`.
  bool intrudes(const Callable& function, const FunctionSet& known) const;
  /// Whether the header has a constant for success, and that is zero.
  bool succeeds_with_zero() const { return succeeds_with_zero_; }
  /// What frees the text that the library returns.
  std::string deallocator() const;
  bool is_returned(const std::string& type) const;
  /// Whether any of the functions may call longjmp.
  bool jumps() const { return jumps_; }
  /// A jmp_buf that the header declares; empty when there is none.
  const std::string& jump_variable() const { return jump_variable_; }

 private:
  void add(CXCursor cursor, const json::value& item, const SourceIndex& index, const Build& build);
  Contract contract_of(const Callable& function, const json::value& item,
                       std::string_view source_text) const;

  Ast ast_;
  bool jumps_ = false;
  bool succeeds_with_zero_ = false;
  FunctionSet intrusive_;
  std::map<std::string, std::string> texts_;
  std::string jump_variable_;
  std::vector<Callable> functions_;
};

/// Whether a test, an example or a program calls it.
bool is_used_outside(const SourceIndex& index, const SourceFunction& function);

/// A class and all that it derives from.
std::set<std::string> lineage_of(const ApiType& type);
bool is_complete(const ApiType& type);
/// It has methods, constructors or bases, so zeroing its bytes would not make one.
bool is_class(const ApiType& type);

}  // namespace crs::recon
