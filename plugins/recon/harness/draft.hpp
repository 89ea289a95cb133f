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
  size_t depth() const { return deferred_.size() - 1; }
  const std::vector<Line>& lines() const { return lines_; }

 private:
  std::vector<Line> lines_;
  std::vector<std::vector<std::string>> deferred_{1};
};

struct Draft {
  std::string name;
  bool is_cxx = false;
  bool catches = false;  ///< Exceptions.
  bool catches_exit = false;
  bool ignores_leaks = false;
  std::string header;  ///< As an #include spells it. A program has none.
  std::string summary;
  std::vector<std::string> entry_points;
  /// Statements that read the input's first bytes. Zeros choose the defaults.
  std::vector<std::string> choices;
  size_t choice_bytes = 0;
  /// Definitions by name, each after those that it uses. Only those that are used get written.
  std::vector<std::pair<std::string, std::string>> helpers;
  Block body;
  std::vector<std::string> uses;  ///< The name of each optional call.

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

}  // namespace crs::recon
