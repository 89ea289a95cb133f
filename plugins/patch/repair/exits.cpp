#include "repair/exits.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>
#include <set>

#include "repair/cheapest.hpp"
#include "repair/ingredients.hpp"

namespace crs::repair {
namespace {

std::vector<const Node*> statements_of(const Node& body) {
  return body.kind == Kind::block ? body.children : std::vector<const Node*>{&body};
}

bool leaves(const Node& statement) {
  return statement.kind == Kind::jump || (statement.kind == Kind::macro && statement.has_jump);
}

/// Tells a function's failures from its successes by what it returns.
class Convention {
 public:
  explicit Convention(const Function& function) : function_(function) {
    function.body->walk([&](const Node& node) {
      if (node.kind != Kind::jump || !node.text.starts_with("return")) return;
      const std::string value = returned(node.text);
      has_error_codes_ |= names_a_failure(value) || value.starts_with('-');
      has_true_ |= value == "1" || value == "true";
      // The first return that needs no condition is how it ends when all went well.
      if (node.parent == function.body && success_.empty()) success_ = value;
    });
  }

  double cost_of(const std::string& jump) const {
    static const RE2 kTidies("(?i)clean|out|done|end|exit|free|finish");
    if (jump.starts_with("goto"))
      return names_a_failure(jump) ? 0 : RE2::PartialMatch(jump, kTidies) ? 0.7 : 2.5;
    if (jump.starts_with("break") || jump.starts_with("continue")) return 1.6;
    if (!jump.starts_with("return"))
      return names_a_failure(jump) || jump.starts_with("throw") ? 0 : 1.5;
    const std::string value = returned(jump);
    if (value.empty()) return 0.3;
    if (names_a_failure(value) || value.starts_with('-') || value == "NULL" || value == "nullptr" ||
        value == "false")
      return 0;
    if (value == "0" &&
        (function_.result.of == ValueType::pointer || (has_true_ && success_ != "0")))
      return 0;
    if (value == "0") return has_error_codes_ || success_ == "0" ? 2.5 : 0.6;
    return value == "1" && success_ == "0" ? 0.3 : 2.2;
  }

 private:
  static std::string returned(const std::string& jump) {
    return replace_all(key_of(jump.substr(6, jump.rfind(';') - 6)), " ", "");
  }

  static bool names_a_failure(const std::string& text) {
    static const RE2 kFailure(
        "(?i:err|fail|invalid|bad|corrupt|overflow|abort|illegal|malform|nomem|oom)|\\bE[A-Z]{4,}"
        "\\b");
    static const RE2 kNone("(?i)no_?err|err(or)?_(ok|none|success)");
    return RE2::PartialMatch(text, kFailure) && !RE2::PartialMatch(text, kNone);
  }

  const Function& function_;
  bool has_error_codes_ = false;
  bool has_true_ = false;
  std::string success_;
};

bool is_usable(const Node& statement, const Site& site) {
  if (statement.text.empty() || gives_up(names_in(statement.text))) return false;
  return std::all_of(statement.locals.begin(), statement.locals.end(), [&](const Variable* local) {
    return local->scope.holds(site.offset()) || statement.span.holds(local->scope.begin);
  });
}

bool is_in_loop(const Site& site) {
  for (const Node* node = (site.next ? site.next : site.previous)->parent; node;
       node = node->parent)
    if (node->kind == Kind::loop) return true;
  return false;
}

void add_exits(const Node& body, const Site& site, const Convention& convention,
               std::vector<Exit>& exits) {
  const std::vector<const Node*> statements = statements_of(body);
  if (statements.empty() || !leaves(*statements.back()) || !is_usable(*statements.back(), site))
    return;
  const std::string& jump = statements.back()->text;
  // The nearest one before has cleaned up what is held here, and no more.
  const int lines = site.line() - site.file().line_of(body.span.begin);
  const double cost = convention.cost_of(jump) + 0.04 * std::log2(1 + std::abs(lines)) +
                      (lines < 0 ? 0.05 : 0) + (contains(jump, "\"") ? 0.6 : 0);
  exits.push_back({{jump}, cost + (statements.size() > 1 ? 0.35 : 0)});
  if (statements.size() == 1 || statements.size() > 6) return;
  Exit whole{{}, cost};
  for (const Node* statement : statements) {
    if (!is_usable(*statement, site)) return;
    whole.statements.push_back(statement->text);
    // A message was written for another fault.
    whole.cost += contains(statement->text, "\"") ? 0.5 : 0.05;
  }
  exits.push_back(std::move(whole));
}

std::vector<std::string> plain_exits(const Site& site) {
  const Function& function = *site.function;
  std::vector<std::string> jumps;
  if (function.returns_nothing) jumps = {"return;"};
  if (function.result.of == ValueType::pointer) jumps = {"return NULL;"};
  if (function.result.of == ValueType::integer) jumps = {"return 0;"};
  if (function.result.of == ValueType::integer && !function.result.is_unsigned)
    jumps.emplace_back("return -1;");
  if (is_in_loop(site)) jumps.emplace_back("break;");
  return jumps;
}

}  // namespace

bool is_guard(const Node& statement) {
  if (statement.kind != Kind::branch || !statement.condition || statement.children.size() != 2)
    return false;
  const std::vector<const Node*> body = statements_of(*statement.children[1]);
  return !body.empty() && leaves(*body.back());
}

std::vector<Exit> exits_at(const Site& site) {
  const Convention convention(*site.function);
  std::vector<Exit> exits;
  site.function->body->walk([&](const Node& node) {
    if (node.is_statement && node.parent->kind == Kind::branch)
      add_exits(node, site, convention, exits);
    if (node.kind == Kind::jump && node.parent->kind != Kind::branch && is_usable(node, site))
      exits.push_back({{node.text}, convention.cost_of(node.text) + 0.5});
  });
  // The callers may not know a value that the function never returns.
  for (const std::string& jump : plain_exits(site))
    exits.push_back({{jump}, convention.cost_of(jump) + (jump == "return -1;" ? 1.5 : 0.6)});

  keep_cheapest(exits, exits.size());
  std::set<std::string> seen;
  std::erase_if(exits, [&](const Exit& exit) {
    const std::string key = key_of(join(exit.statements, " "));
    return !seen.insert(key).second ||
           (!is_in_loop(site) && (key.ends_with("break ; ") || key.ends_with("continue ; ")));
  });
  keep_cheapest(exits, 5);
  return exits;
}

}  // namespace crs::repair
