// A harness as text, with the calls that a trial may still take out.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace crs::recon {

/// A line of a Block that marks where the library has accepted the input. Only a trial prints it.
constexpr const char* kAcceptedMark = "@accepted";

/// Followed by its number and a space, a trial prints this when an optional call runs in full.
constexpr const char* kUseMark = "@use";
/// Starts a line that names bytes which the library wrote, and their count. A trial prints the mark
/// and the bytes in hex.
constexpr const char* kOutputMark = "@output";

/// Nested statements. What is deferred runs, last first, when its block closes.
class Block {
 public:
  struct Line {
    std::string text;
    size_t depth = 0;
    int use = -1;  ///< The optional call that it is part of.
  };

  void line(const std::string& text) { lines_.push_back({text, depth()}); }
  void defer(const std::string& text) { deferred_.back().push_back(text); }
  void open(const std::string& head);
  void close();
  void close_all();
  void add_use(const Block& use, int number);
  void append(const Block& other) {
    lines_.insert(lines_.end(), other.lines_.begin(), other.lines_.end());
  }
  size_t depth() const { return deferred_.size() - 1; }
  const std::vector<Line>& lines() const { return lines_; }

 private:
  std::vector<Line> lines_;
  std::vector<std::vector<std::string>> deferred_{1};
};

/// An optional call.
struct Use {
  std::string name;
  bool only_reads = false;  ///< So it may stay even if the trial never gets to it.
  int instead_of = -1;      ///< It is wanted only if that one is taken out.
  bool may_leak = false;
};

/// A function of the harness that is called for each part of a parsed object.
struct Visitor {
  std::string name;
  std::string parameter;  ///< Its declaration. The variable is `part`.
  Block body;
};

struct Draft {
  std::string name;
  bool is_cxx = false;
  bool catches = false;  ///< Exceptions.
  bool catches_exit = false;
  bool refuses_commands = false;
  bool ignores_leaks = false;
  bool guesses_zero = false;         ///< For a number or an answer that nothing says more about.
  std::vector<std::string> headers;  ///< As an #include spells them. A program has none.
  std::string summary;
  std::vector<std::string> entry_points;
  /// Statements that read the input's first bytes. Zeros choose the defaults.
  std::vector<std::string> choices;
  size_t choice_bytes = 0;
  /// Definitions by name, each after those that it uses. Only those that are used get written.
  std::vector<std::pair<std::string, std::string>> helpers;
  Block body;
  std::vector<Visitor> visitors;
  std::vector<Use> uses;

  std::string file() const { return name + (is_cxx ? ".cpp" : ".c"); }
};

struct Rendering {
  std::string text;
  std::vector<int> use_of_line;  ///< By line number.
};

/// The files of parts/, by name.
const std::map<std::string_view, std::string_view>& harness_parts();

/// In a trial, optional call N runs only when character N of $CRS_USES is 1.
Rendering render(const Draft& draft, const std::set<int>& uses, bool is_trial);

/// Whether two drafts differ in their optional calls at most.
bool has_same_core(const Draft& one, const Draft& other);

}  // namespace crs::recon
