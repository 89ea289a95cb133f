#include "propose/write/failures.hpp"

#include <algorithm>

namespace crs::propose {
namespace {

/// The return that is reached when no branch leaves.
const Node* last_result(const Function& function) {
  for (const Node* statement : function.body->children) {
    while (statement->kind == Kind::label) statement = statement->children.back();
    if (statement->is(Kind::jump, "return"))
      return statement->children.empty() ? nullptr : &statement->child();
  }
  return nullptr;
}

bool is_code(const Node& node) {
  if (!node.value || !node.is_written || node.type.of != Type::integer || !node.parent)
    return false;
  const Node& parent = *node.parent;
  const bool is_given = parent.kind == Kind::jump || parent.kind == Kind::call ||
                        parent.is(Kind::binary, "=") || parent.is_macro;
  const bool is_named = !names_in(node.text).empty() && node.op != "sizeof" &&
                        node.type.name != "bool" && !node.text.starts_with("__");
  return is_given && (*node.value < 0 || is_named);
}

const Node* code_in(const std::vector<const Node*>& statements) {
  const Node* code = nullptr;
  // What is reported on the way says more than the plain failure that is returned.
  for (const Node* statement : statements)
    for (const Node* node : statement->all(is_code))
      if (!code) code = node;
  return code;
}

bool is_counted(const Node& object) {
  return std::ranges::any_of(writes_in(*object.function->body), [&](const Write& write) {
    return write.target && !write.value && write.path == object.path;
  });
}

/// A function that returns how much it did fails by returning that early.
bool is_count_so_far(const Function& function, const Node& result) {
  const Node* usual = last_result(function);
  return usual && usual != &result && result.bare().variable &&
         result.bare().variable == usual->bare().variable && function.result.of == Type::integer &&
         function.result.is_unsigned && is_counted(result.bare());
}

bool is_failing_result(const Function& function, const Node& result) {
  const Node& value = result.bare();
  const std::optional<long long> number = result.value ? result.value : value.value;
  if (!number)
    return value.kind == Kind::call &&
           value.any([](const Node& node) { return node.kind == Kind::string || is_code(node); });
  if (function.result.of == Type::pointer || function.result.name == "bool") return *number == 0;
  const Node* usual = last_result(function);
  return *number < 0 || !usual || usual->value != number;
}

/// Words for a person, and not a piece of the function's output.
bool has_message(const std::vector<const Node*>& statements) {
  return std::ranges::any_of(statements, [](const Node* statement) {
    return statement->any([](const Node& node) {
      return node.kind == Kind::string && node.op.find(' ') != std::string::npos;
    });
  });
}

bool reports(const std::vector<const Node*>& statements) {
  return code_in(statements) || has_message(statements);
}

/// Whether the code at a label cleans up and returns, and does not say that all went well.
bool leads_out(const Function& function, const std::string& name) {
  const std::vector<const Node*> labels =
      function.body->all([&](const Node& node) { return node.is(Kind::label, name); });
  if (labels.empty() || loop_around(*labels[0])) return false;
  for (const Node* next = labels[0]; next; next = next->neighbour(1)) {
    const Node* statement = next;
    while (statement->kind == Kind::label) statement = statement->children.back();
    if (!statement->is(Kind::jump, "return") || statement->children.empty()) continue;
    const Node& result = statement->child();
    return !result.value || is_failing_result(function, result);
  }
  return true;
}

bool is_failing(const Function& function, const std::vector<const Node*>& statements) {
  const std::vector<const Node*> jumps = statements.back()->all(Kind::jump);
  if (!jumps.empty() && jumps.back()->op == "goto")
    return leads_out(function, jumps.back()->symbol);
  if (jumps.empty() || !jumps.back()->is(Kind::jump, "return")) return true;
  const Node& jump = *jumps.back();
  if (jump.children.empty()) return true;
  const std::vector<const Node*> before(statements.begin(), statements.end() - 1);
  return is_failing_result(function, jump.child()) || is_count_so_far(function, jump.child()) ||
         reports(before);
}

/// Loops, and declarations that a copy would repeat, make it more than a way out.
bool is_plain_exit(const Program& program, const std::vector<const Node*>& statements) {
  constexpr size_t kMostStatements = 6;
  // A parser may report a bad entry and go on to the next.
  return !statements.empty() && statements.size() <= kMostStatements &&
         leaves(program, *statements.back(), has_message(statements)) &&
         std::ranges::all_of(statements, [](const Node* statement) {
           return statement->is_written && !statement->text.empty() && !statement->any(aborts) &&
                  (statement->is_macro || statement->is_expression ||
                   statement->kind == Kind::jump ||
                   (statement->kind == Kind::branch && statement->body->statements().size() == 1 &&
                    statement->all(Kind::jump).empty()));
         });
}

bool is_allocated(const Program& program, const Node& pointer) {
  if (allocates(program, pointer)) return true;
  if (pointer.is(Kind::binary, "=")) return allocates(program, pointer.child(1));
  const std::optional<Write> write = definition_at(program, pointer.path, pointer);
  return write && allocates(program, *write->value);
}

void add_troubles(const Program& program, const Node& condition, bool outcome, Failure& failure) {
  const Fact fact = plain_test(condition, outcome);
  if (!fact.test->is_logical()) {
    failure.troubles.insert(trouble_of(program, fact));
    return;
  }
  for (const Node* part : fact.test->children) add_troubles(program, *part, fact.outcome, failure);
}

std::optional<Failure> failure_of(const Fault& fault, const std::vector<const Node*>& statements,
                                  const Node* condition, bool outcome) {
  if (!is_plain_exit(fault.program, statements) ||
      !is_failing(*statements[0]->function, statements))
    return std::nullopt;
  Failure failure{.statements = statements,
                  .condition = condition,
                  .code = code_in(statements),
                  .reports = reports(statements)};
  const Node& last = *statements.back();
  failure.is_doubtful =
      fault.evidence.is_visited_by_seed(last) ||
      (last.is(Kind::jump, "return") && last.children.empty() && !failure.reports);
  if (!condition) {
    failure.troubles = {Trouble::invalid};
    return failure;
  }
  add_troubles(fault.program, *condition, outcome, failure);
  for (const Node* node :
       condition->all([](const Node& one) { return !one.path.empty() && !one.value; }))
    if (!node->parent || node->parent->kind != Kind::member) failure.tested.insert(node->path);
  return failure;
}

/// From a label to the first statement that leaves.
std::vector<const Node*> statements_of_case(const Program& program, const Node& label) {
  std::vector<const Node*> statements = label.children.back()->statements();
  for (const Node* next = label.neighbour(1);
       next && !statements.empty() && !leaves(program, *statements.back());
       next = next->neighbour(1))
    statements.push_back(next);
  return statements;
}

/// A function that tells what it has found fails when nothing matches.
void doubt_answers(std::vector<Failure>& failures) {
  const auto is_bare = [](const Failure& one) {
    return one.statements.size() == 1 && one.statements[0]->is(Kind::jump, "return") && one.code &&
           *one.code->value >= 0;
  };
  const auto is_last_resort = [](const Failure& one) {
    return !one.condition || !one.condition->parent->body->holds(*one.statements[0]);
  };
  if (std::ranges::any_of(failures, is_last_resort) && std::ranges::all_of(failures, is_bare))
    for (Failure& failure : failures) failure.is_doubtful |= !is_last_resort(failure);
}

/// Where other ways out give a code, a bare zero is more likely a success.
void doubt_bare_zeros(std::vector<Failure>& failures) {
  const auto gives_code = [](const Failure& one) {
    return one.code && *one.code->value != 0 && one.code->parent->kind != Kind::call;
  };
  if (std::ranges::none_of(failures, gives_code)) return;
  for (Failure& failure : failures) {
    const Node& only = *failure.statements[0];
    failure.is_doubtful |= only.is(Kind::jump, "return") && !only.children.empty() &&
                           only.function->result.of == Type::integer && only.child().value == 0;
  }
}

}  // namespace

Trouble trouble_of(const Program& program, const Fact& fact) {
  const Node& test = *fact.test;
  if (test.type.of == Type::pointer)
    return is_allocated(program, test) ? Trouble::no_memory : Trouble::missing;
  if (!test.is_comparison() || test.child(0).bare().type.size == 1) return Trouble::invalid;
  const Node &left = test.child(0).bare(), &right = test.child(1).bare();
  if (test.op == "==" || test.op == "!=") {
    const bool meets_limit = fact.outcome == (test.op == "==") &&
                             (left.type.is_address() || is_counted(left) || is_counted(right));
    return !meets_limit ? Trouble::invalid : right.value ? Trouble::too_large : Trouble::truncated;
  }
  const Sum passing = claim_of({&test, !fact.outcome}).sum;
  const std::vector<Part> variables = passing.variables();
  if (std::ranges::none_of(variables, [](const Part& part) { return part.times > 0; }))
    return Trouble::too_large;
  const bool is_sign_test =
      variables.size() == 1 && passing.fixed() >= -1 && !variables[0].atom.type.is_unsigned;
  return is_sign_test ? Trouble::invalid : Trouble::truncated;
}

std::vector<Failure> failures_in(const Fault& fault, const Function& function) {
  std::vector<Failure> failures;
  const auto add = [&](const std::vector<const Node*>& statements, const Node* condition,
                       bool outcome) {
    if (auto failure = failure_of(fault, statements, condition, outcome))
      failures.push_back(std::move(*failure));
  };
  for (const Node* node : function.body->all([](const Node& one) { return one.is_written; })) {
    if (node->is(Kind::label, "default"))
      add(statements_of_case(fault.program, *node), nullptr, true);
    if (node->kind != Kind::branch || !node->body) continue;
    add(node->body->statements(), node->condition, true);
    if (node->otherwise) add(node->otherwise->statements(), node->condition, false);
  }
  // Some functions succeed from inside, and fail by getting to their end.
  const Node* usual = last_result(function);
  if (failures.empty() && usual && usual->value && is_failing_result(function, *usual))
    add({usual->parent}, nullptr, true);
  if (!usual) doubt_answers(failures);
  doubt_bare_zeros(failures);
  return failures;
}

const std::vector<Failure>& all_failures(const Fault& fault) {
  if (!fault.failures) {
    fault.failures = std::make_shared<std::vector<Failure>>();
    for (const auto& [symbol, function] : fault.program.functions)
      std::ranges::move(failures_in(fault, *function), std::back_inserter(*fault.failures));
  }
  return *fault.failures;
}

bool are_alike(const Program& program, const Node& code, const Node& other) {
  const auto enumeration = [](const Node& node) {
    const std::vector<const Node*> constants = node.all(Kind::constant);
    return constants.empty() ? "" : constants[0]->symbol;
  };
  if (!enumeration(code).empty() || !enumeration(other).empty())
    return enumeration(code) == enumeration(other);
  const auto home = [&](const Node& node) -> const SourceFile* {
    const Names names = names_in(node.text);
    const auto macro = names.empty() ? program.macros.end() : program.macros.find(*names.begin());
    return macro == program.macros.end() ? nullptr : macro->second.file;
  };
  const Node &slot = *code.parent, &other_slot = *other.parent;
  return slot.kind == other_slot.kind && slot.op == other_slot.op && home(code) == home(other) &&
         names_in(code.text).empty() == names_in(other.text).empty() &&
         (*code.value < 0) == (*other.value < 0) &&
         (slot.kind != Kind::jump || code.function->result.name == other.function->result.name) &&
         (home(code) || code.function == other.function || !names_in(code.text).empty());
}

std::optional<std::string> failed_call(const Fault& fault, const Function& function,
                                       const std::string& result) {
  std::set<long long> values;
  for (const Failure& failure : failures_in(fault, function))
    for (const Node* jump : failure.statements.back()->all(Kind::jump))
      if (jump->op == "return" && !jump->children.empty() && jump->child().value)
        values.insert(*jump->child().value);
  const Node* usual = last_result(function);
  if (values.empty()) return std::nullopt;
  if (values == std::set<long long>{0}) return "!" + operand(result, "!");
  if (usual && usual->value && (usual->is_macro || !usual->symbol.empty() || *values.rbegin() >= 0))
    return operand(result, "!=") + " != " + usual->text;
  if (*values.rbegin() < 0 && !function.result.is_unsigned) return operand(result, "<") + " < 0";
  return std::nullopt;
}

}  // namespace crs::propose
