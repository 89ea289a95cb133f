// Reads a source-index/1: a target's functions, who calls whom, and where untrusted bytes enter.
// Every path is relative to the target.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

/// An operation that memory-safety faults tend to come from. It is not a claim of a fault.
struct RiskyOperation {
  /// copy, unbounded-copy, index, pointer-walk, allocation, sized-allocation, stack-allocation,
  /// free, format, command, loop, recursion, stop or check. The schema says what each means.
  std::string kind;
  int line = 0;
  std::string code;  ///< The start of its line of source.
};

struct SourceFunction {
  std::string name;  ///< With its namespaces and classes, without parameters.
  std::string file;
  int line = 0;
  int last_line = 0;
  std::string signature;
  /// False in a harness, a test or an example.
  bool is_library = true;
  /// Declared in a header that the library's users include.
  bool is_public = false;
  /// Its conditions, loops and cases.
  int branches = 0;
  /// Indexes of what it may call: by name, through a virtual call, or by taking the address.
  std::vector<size_t> calls;
  std::vector<RiskyOperation> risks;
  /// The literals that it compares input with, as a fuzzer's dictionary would hold them.
  std::vector<std::string> words;
};

/// A function that takes untrusted bytes from outside the library.
struct EntryPoint {
  size_t function = 0;
  /// buffer, string, file, path, descriptor, stream, callback, network, arguments or harness.
  std::string input;
  std::string reason;  ///< In words, as in "takes `size` bytes at `data`".
  /// From 0 to 1, relative to the target's most exposed entry point.
  double score = 0;
};

/// A source file that the index covers.
struct IndexedFile {
  std::string path;
  int lines = 0;
  std::string problem;  ///< Its first error. Functions may then be missing.
};

class SourceIndex {
 public:
  SourceIndex() = default;
  /// Throws Error when an index points past the functions.
  SourceIndex(std::vector<SourceFunction> functions, std::vector<EntryPoint> entry_points,
              std::vector<IndexedFile> files = {});
  explicit SourceIndex(const json::value& document);
  explicit SourceIndex(const Artifact& artifact) : SourceIndex(parse_json(artifact)) {}

  json::value to_json() const;

  const std::vector<SourceFunction>& functions() const { return functions_; }
  /// The highest score first.
  const std::vector<EntryPoint>& entry_points() const { return entry_points_; }
  const std::vector<IndexedFile>& files() const { return files_; }
  const SourceFunction& function(const EntryPoint& entry) const {
    return functions_[entry.function];
  }

  // Functions come back as pointers into functions(), and are taken as references into it.

  /// The innermost function around a line, or null.
  const SourceFunction* function_at(std::string_view file, int line) const;
  /// `name` may leave out leading scopes, and may have parameters as in a stack trace.
  std::vector<const SourceFunction*> functions_named(std::string_view name) const;
  std::vector<const SourceFunction*> callers_of(const SourceFunction& callee) const;
  /// Itself, then all that it may call, the nearest first.
  std::vector<const SourceFunction*> reachable_from(const SourceFunction& start) const;
  /// The highest score first.
  std::vector<const EntryPoint*> entry_points_reaching(const SourceFunction& callee) const;
  /// A shortest chain of calls, with both ends. Empty when there is none.
  std::vector<const SourceFunction*> call_path(const SourceFunction& from,
                                               const SourceFunction& to) const;

  size_t index_of(const SourceFunction& one) const { return &one - functions_.data(); }

 private:
  std::vector<SourceFunction> functions_;
  std::vector<EntryPoint> entry_points_;
  std::vector<IndexedFile> files_;
  std::vector<std::vector<size_t>> callers_;
  std::vector<size_t> by_place_;
};

}  // namespace crs
