// What edits are made of, all taken from the project: the check or the statement that one place
// lacks usually stands in another.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "repair/sites.hpp"
#include "repair/syntax.hpp"

namespace crs::repair {

/// An expression without effects that can be evaluated at a site.
struct Term {
  enum Role { value, constant, test };
  Role role = value;
  std::string text;
  ValueType type = {};
  double cost = 0;
  bool is_focus = false;
  bool is_assignable = false;
  /// A limit that the function works out and never looks at.
  bool is_unused = false;
  /// In the crash, it was the end or the size of the object that was overrun.
  bool is_bound = false;
  const Node* origin = nullptr;  ///< Where a test is from.
  std::string origin_note = {};  ///< As in "parse_item, line 40".
};

/// Code from elsewhere, with its variables renamed to fit a site.
struct Borrowed {
  std::string text;
  double cost = 0;
  const Node* origin = nullptr;
  std::string origin_note = {};
};

class Ingredients {
 public:
  void add(const SourceFile& file);

  /// Variables, members and expressions in scope, the likeliest first.
  std::vector<Term> values(const Site& site) const;
  /// Those, with constants and borrowed tests.
  std::vector<Term> terms(const Site& site) const;
  /// Statements with effects, checks among them. Their text is as written.
  std::vector<Borrowed> statements(const Site& site, size_t count) const;
  /// Expressions that are `expression` and a little more, as `n + 1` is to `n`.
  std::vector<Borrowed> extensions(const Site& site, const Node& expression) const;
  /// `!p` or `p == NULL`, whichever the project writes more often.
  std::string null_test(const std::string& pointer) const;
  std::string null() const;

 private:
  struct Entry {
    const Function* function;
    const Node* node;
    std::string text;
    Names names;
    /// The code before and after it, which shows where else it belongs.
    Fingerprint before = {};
    std::vector<Fingerprint> after = {};
  };

  void add_tests(const Function& function, const Node& condition);
  void add_node(const Function& function, const Node& node);
  std::vector<Borrowed> borrow(const std::vector<Entry>& entries, const Site& site,
                               size_t count) const;
  std::vector<Term> constants(const Site& site, const std::vector<Term>& values) const;

  /// Whether a macro or function of the entry's own file is unknown at the site.
  bool needs_its_file(const Entry& entry, const Site& site) const;

  struct FileNames {
    Names defined;
    std::map<std::string, size_t> first_offsets;
  };
  std::map<const SourceFile*, FileNames> files_;
  std::vector<Entry> tests_, statements_, sums_, limits_;
  std::map<std::string, int> null_words_;
  int bare_null_tests_ = 0;
};

/// Whether code ends the process or asserts, which is never a fix.
bool gives_up(const Names& names);

}  // namespace crs::repair
