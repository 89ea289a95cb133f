// Judges a diff from its text alone. The verify step and the proposers' loops share it.
#pragma once

#include <crs/plugin.hpp>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/diff.hpp>
#include <memory>

#include "verify/verdict.hpp"

namespace crs::verify {

struct Request {
  std::string_view diff;
  /// A proposal may edit only the library. A maintainer's commit may touch anything.
  bool is_proposal = true;
  /// It is several verified patches in one. Each has been weighed against its own fault, which
  /// the whole cannot be, so only what it breaks is held against it.
  bool is_combination = false;
  /// Inputs of the fault that the diff is meant to fix; when a group holds two faults, those of
  /// one. Without any, the verifier works out which bug the diff is for.
  std::vector<Sample> bug = {};
  std::vector<Sample> attacks = {};  ///< Further inputs to try.
};

class Baseline;

/// Keep one for a task: work on the unpatched code is done once, and an input that refused one
/// candidate is tried on the next. For one thread at a time.
class Verifier {
 public:
  /// Reads the step's inputs of the types in `inputs()`, and the option `effort`.
  Verifier(const Task& task, const Build& build, unsigned random_seed = 1);
  /// For patches that go on top of others, which `patched` has.
  static Verifier on_top(const Task& task, const Build& patched, unsigned random_seed = 1);
  Verifier(Verifier&&) noexcept;
  ~Verifier();

  /// What a step that uses a Verifier must consume besides build/1.
  static std::vector<Input> inputs();

  /// Throws Stopped.
  Verdict judge(const Request& request);

 private:
  Verifier(std::unique_ptr<Baseline> baseline, unsigned random_seed);

  std::unique_ptr<Baseline> baseline_;
  unsigned random_seed_;
};

/// Throws Error when it does not apply or build.
Build with_diff(const Build& build, std::string_view diff);

/// For a diff that no input can test: its scope and, if there is a build, whether it builds.
/// `read` gives the target's files.
Verdict look_over(const Request& request, const FileReader& read, const Build* build);

}  // namespace crs::verify
