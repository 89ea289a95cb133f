#include "propose/write/exits.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/source/ordering.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostExits = 3;
constexpr size_t kFewCodes = 6;

/// How far a failure's purpose is from the trouble at hand.
int mismatch(const Failure& failure, const Refusal& refusal) {
  using enum Trouble;
  if (failure.troubles.contains(refusal.trouble))
    return failure.troubles.size() > 1 || !overlap(failure.tested, refusal.tested) ? 1 : 0;
  if (refusal.trouble == no_memory || failure.troubles == std::set{no_memory}) return 7;
  const bool is_bound = refusal.trouble == truncated || refusal.trouble == too_large;
  const bool has_bound =
      failure.troubles.contains(truncated) || failure.troubles.contains(too_large);
  if (is_bound && has_bound && overlap(failure.tested, refusal.tested)) return 1;
  return failure.troubles.contains(invalid) ? 2 + is_bound : 4;
}

/// The last string becomes the new message, and what filled in the old one goes.
std::string with_message(const std::string& statement, std::string message) {
  const std::vector<std::string_view> tokens = tokens_of(statement);
  const auto is_string = [](std::string_view token) { return token.starts_with('"'); };
  const auto last = std::find_if(tokens.rbegin(), tokens.rend(), is_string);
  if (last == tokens.rend() || message.empty() || !contains(*last, " ")) return statement;
  const std::string_view first = *(std::find_if_not(last, tokens.rend(), is_string) - 1);
  const std::string old(first.data(), last->data() + last->size());
  const char* end = last->data() + last->size();
  int depth = 0;
  for (auto token = last.base(); contains(old, "%") && token != tokens.end(); ++token) {
    depth += (*token == "(") - (*token == ")");
    if (depth < 0) break;
    end = token->data() + token->size();
  }
  if (std::isupper(static_cast<unsigned char>(old[1])))
    message[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(message[0])));
  for (const std::string ending : {".\\n", "\\n", "."})
    if (old.ends_with(ending + '"') && !message.ends_with("\\n")) message += ending;
  return std::string(statement.data(), first.data()) + '"' + message + '"' +
         std::string(end, statement.data() + statement.size());
}

/// The loop or switch that a `break` or `continue` at `place` would leave.
const Node* left_by(const std::string& jump, const Node& place) {
  const Node* node = place.parent;
  while (node && !node->repeats() && !(jump == "break" && node->kind == Kind::selection))
    node = node->parent;
  return node;
}

class ExitWriter {
 public:
  ExitWriter(const Fault& fault, const std::vector<Failure>& failures, const Node& place,
             const Refusal& refusal)
      : fault_(fault),
        place_(place),
        refusal_(refusal),
        function_(*place.function),
        all_(failures) {}

  std::vector<Exit> exits() {
    for (const Failure& failure : all_)
      if (failure.statements[0]->function == &function_) copy(failure);
    if (found_.empty()) make_up();
    if (std::ranges::all_of(found_, is_quiet) || ends_process()) borrow_report();
    order_by(found_, [](const auto& one) { return std::pair(one.first.cost, one.second); });
    std::vector<Exit> best;
    for (const auto& [exit, distance] : found_)
      if (best.size() < kMostExits &&
          std::ranges::count(best, exit.statements, &Exit::statements) == 0)
        best.push_back(exit);
    return best;
  }

 private:
  /// The code that the project gives for this trouble, of those that could stand for `code`.
  std::pair<std::string, int> best_code(const Node& code) const {
    std::pair<std::string, int> best = {code.text, 99};
    int nearest = 0;
    // Where there are many codes, they name what was being read, and not what was wrong with it.
    Names codes;
    for (const Failure& donor : all_)
      if (donor.code && are_alike(fault_.program, code, *donor.code))
        codes.insert(donor.code->text);
    const int borrowing = codes.size() > kFewCodes ? 4 : 1;
    for (const Failure& donor : all_) {
      if (!donor.code || !are_alike(fault_.program, code, *donor.code)) continue;
      const bool is_own = donor.code->function == &function_;
      const int cost = mismatch(donor, refusal_) + (is_own ? 0 : borrowing) + 3 * donor.is_doubtful;
      const int distance = is_own ? std::abs(donor.code->line() - place_.line())
                                  : 100000 - (&donor.code->file() == &place_.file());
      if (std::pair(cost, distance) >= std::pair(best.second, nearest)) continue;
      best = {donor.code->text, cost};
      nearest = distance;
    }
    // A bare -1 for everything says no more than that it failed.
    const bool is_only_code =
        names_in(code.text).empty() && std::ranges::all_of(all_, [&](const Failure& other) {
          return !other.code || other.code->function != &function_ ||
                 other.code->value == code.value;
        });
    if (is_only_code && code.function == &function_) return {code.text, std::min(best.second, 1)};
    return best;
  }

  /// Whether the function's failures differ in what they tell the caller.
  bool tells_apart() const {
    return std::ranges::any_of(all_, [&](const Failure& failure) {
      return failure.statements[0]->function == &function_ && failure.reports;
    });
  }

  bool is_set_later(const Node& pointer) const {
    const std::vector<Write> writes = writes_in(*function_.body);
    return pointer.variable && pointer.variable->definition &&
           std::ranges::none_of(writes, [&](const Write& write) {
             return write.path == pointer.path && write.value &&
                    write.node->span.begin < place_.span.begin;
           });
  }

  void copy(const Failure& failure) {
    const Node& last = *failure.statements.back();
    const bool skips = last.is(Kind::jump, "break") || last.is(Kind::jump, "continue");
    if (skips && left_by(last.op, last) != left_by(last.op, place_)) return;
    Exit exit{.cost = 4 * failure.is_doubtful};
    const auto [code, cost] = failure.code ? best_code(*failure.code) : std::pair("", 0);
    exit.cost += cost;
    for (const Node* statement : failure.statements) {
      const Node* freed = released_by(fault_.program, *statement);
      std::string text = statement->flat();
      if (freed && (!is_in_scope(text, place_) || is_set_later(*freed))) continue;
      if (failure.code && statement->holds(*failure.code)) {
        const SourceFile& file = statement->file();
        text = flatten(std::string(file.at({statement->span.begin, failure.code->span.begin})) +
                       code + std::string(file.at({failure.code->span.end, statement->span.end})));
      } else if (const auto write = write_of(*statement); write && !write->value) {
        exit.cost += 2;  // It steps back over what was read there.
      }
      text = with_message(text, refusal_.message);
      if (!is_in_scope(text, place_)) return;
      exit.statements.push_back(text);
    }
    if (!failure.code) exit.cost += std::min(mismatch(failure, refusal_), tells_apart() ? 7 : 1);
    add(exit, !skips && !last.is(Kind::jump, "goto"), std::abs(last.line() - place_.line()));
  }

  /// For a function that has no way to fail yet.
  void make_up() {
    const Type& result = function_.result;
    if (result.of == Type::pointer) add({{"return " + null_in(place_.file()) + ";"}, 3}, true, 0);
    if (result.name == "bool") add({{"return false;"}, 3}, true, 0);
    if (result.of == Type::nothing) add({{"return;"}, kQuietExit}, true, 0);
    if (loop_around(place_)) add({{"break;"}, kQuietExit}, false, 1);
    if (result.of != Type::integer || result.name == "bool") return;
    // It may pass on the codes of the functions that it calls.
    for (const Failure& donor : all_) {
      const Function& other = *donor.statements[0]->function;
      const bool is_called =
          function_.body->any([&](const Node& node) { return node.symbol == other.symbol; });
      if (!donor.code || donor.code->parent->kind != Kind::jump ||
          other.result.of != Type::integer || (result.is_unsigned && *donor.code->value < 0))
        continue;
      const auto [code, cost] = best_code(*donor.code);
      add({{"return " + code + ";"}, cost + (is_called || result.is_enum ? 1 : kQuietExit)}, true,
          0);
    }
    if (found_.empty()) add({{"return 0;"}, kQuietExit}, true, 0);
  }

  static bool is_quiet(const std::pair<Exit, int>& one) { return one.first.cost >= kQuietExit; }

  /// Whether that is how the function already deals with some errors, as a program's may.
  bool ends_process() const {
    return function_.body->any([&](const Node& node) {
      return node.kind == Kind::call && !aborts(node) && leaves(fault_.program, node);
    });
  }

  /// Another function of the file says what is wrong before it leaves, in words that fit here too.
  void borrow_report() {
    for (const Failure& donor : all_) {
      const Node& last = *donor.statements.back();
      const bool fits = last.function->result.name == function_.result.name ||
                        (last.kind == Kind::call && ends_process());
      if (&last.file() != &place_.file() || donor.is_doubtful || !donor.reports || !fits ||
          (last.kind == Kind::jump && last.op != "return" && last.op != "throw"))
        continue;
      Exit exit{.cost = 3 + std::min(mismatch(donor, refusal_), 3)};
      for (const Node* statement : donor.statements)
        exit.statements.push_back(with_message(statement->flat(), refusal_.message));
      if (std::ranges::all_of(roots_in(join(exit.statements, " ")), [&](const std::string& name) {
            const Variable* theirs = last.function->find(name, last.span.begin);
            const Variable* ours = function_.find(name, place_.span.begin);
            return !theirs || (ours && ours->type.name == theirs->type.name);
          }))
        add(exit, true, std::abs(last.line() - place_.line()));
    }
  }

  /// The statements that release, further on, the blocks and files that were got on the way here.
  Statements releases() const {
    Statements found;
    for (const Node* before : statements_before(place_))
      for (const Write& write :
           writes_in(before->kind == Kind::branch ? *before->condition : *before)) {
        if (write.value && (allocates(fault_.program, *write.value) || opens_file(*write.value)))
          add_later_releases(write.path, found);
      }
    return found;
  }

  void add_later_releases(const std::string& holder, Statements& found) const {
    for (const Node* node = &place_; node->parent; node = node->parent)
      for (const Node* next = node; next; next = next->neighbour(1)) {
        const Node* later = next;
        while (later->kind == Kind::label) later = later->children.back();
        const Node* freed = released_by(fault_.program, *later);
        if (freed && freed->path == holder && later->is_statement && later->is_written)
          found.push_back(later->flat());
      }
  }

  void add(Exit exit, bool returns, int distance) {
    for (const std::string& release : returns ? releases() : Statements())
      if (std::ranges::count(exit.statements, release) == 0)
        exit.statements.insert(exit.statements.end() - 1, release);
    found_.emplace_back(std::move(exit), distance);
  }

  const Fault& fault_;
  const Node& place_;
  const Refusal& refusal_;
  const Function& function_;
  const std::vector<Failure>& all_;
  std::vector<std::pair<Exit, int>> found_;  ///< With its model's distance in lines.
};

}  // namespace

std::optional<Exit> checking_macro(const Fault& fault, const Node& place,
                                   const std::string& failure, const Refusal& refusal) {
  std::optional<Exit> best;
  for (const Node& use : place.file().nodes) {
    if (!use.is_macro || !use.is_statement || use.any(aborts) ||
        use.function->result.name != place.function->result.name)
      continue;
    const std::vector<const Node*> branches = use.all(Kind::branch);
    if (branches.empty() || !branches[0]->body || !leaves(fault.program, *branches[0]->body))
      continue;
    const Node* test = branches[0]->condition;
    bool fails_if_true = true;
    while (!test->is_written &&
           (test->is(Kind::unary, "!") || test->is(Kind::call, "__builtin_expect"))) {
      fails_if_true ^= test->kind == Kind::unary;
      test = &test->child();
    }
    if (!test->is_written || (!test->is_comparison() && !test->is_logical())) continue;
    const SourceFile& file = use.file();
    const std::string text =
        with_message(flatten(std::string(file.at({use.span.begin, test->span.begin})) +
                             (fails_if_true ? failure : negated(failure)) +
                             std::string(file.at({test->span.end, use.span.end}))),
                     refusal.message);
    Failure model{.troubles = {trouble_of(fault.program, plain_test(*test, fails_if_true))}};
    const int cost =
        std::min(mismatch(model, refusal), 3) - 1 + (use.function == place.function ? 0 : 2);
    if (is_in_scope(text, place) && (!best || cost < best->cost)) best = Exit{{text}, cost};
  }
  return best;
}

std::vector<Exit> exits_at(const Fault& fault, const Node& place, const Refusal& refusal) {
  return ExitWriter(fault, all_failures(fault), place, refusal).exits();
}

}  // namespace crs::propose
