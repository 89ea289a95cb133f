// Nothing goes on after a failure as if there had been none.
#include <fmt/format.h>

#include <algorithm>

#include "propose/fixes/establish.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostCalls = 3;

/// The function's failure that starts by calling what `report` calls.
const Failure* failure_like(const std::vector<Failure>& failures, const Node& report) {
  const auto found = std::ranges::find_if(failures, [&](const Failure& failure) {
    return failure.statements.size() > 1 && failure.statements.back()->op != "break" &&
           report.kind == Kind::call && !report.symbol.empty() &&
           failure.statements.end()[-2]->symbol == report.symbol && failure.reports;
  });
  return found == failures.end() ? nullptr : &*found;
}

/// It is the last statement under a condition.
bool ends_branch(const Node& statement) {
  const Node* body = statement.parent->kind == Kind::block ? statement.parent : &statement;
  return !statement.neighbour(1) && body->parent && body->parent->kind == Kind::branch;
}

/// An error is reported as the function's failures report theirs, but nothing returns.
void return_after_report(const Fault& fault, const Function& function, Proposals& proposals) {
  const std::vector<Failure> failures = failures_in(fault, function);
  Edit edit;
  const Node* first = nullptr;
  std::string leave;
  for (const Node* report : function.body->all([](const Node& one) {
         return one.is_statement && one.is_written && one.kind == Kind::call;
       })) {
    const Failure* model = ends_branch(*report) ? failure_like(failures, *report) : nullptr;
    // Its like in the same block are the same mistake.
    const bool is_beside =
        model && first && first->parent->parent->parent == report->parent->parent->parent;
    if (!model || fault.evidence.is_visited_by_seed(*report) ||
        (fault.evidence.crash_count(*report) == 0 && !is_beside &&
         fault.evidence.visits(*report, Run::faulty).empty()))
      continue;
    leave = model->statements.back()->flat();
    edit = edit + insert_after(*report, leave);
    if (!first) first = report;
  }
  if (!first) return;
  proposals.add(
      {"ignored-failure",
       0,
       first,
       edit,
       {"Fail after reporting an error",
        fmt::format("{} finds the input to be bad and reports that with {}, but goes on to use it.",
                    function.name, first->op),
        effect_of({{leave}}, function)}});
}

/// Whether the crashing run's last call of `callee` from `call` took one of its failures.
bool has_failed(const Fault& fault, const Function& callee, const Visit& call) {
  return std::ranges::any_of(failures_in(fault, callee), [&](const Failure& failure) {
    const Visit* taken = fault.evidence.last_visit(*failure.statements.back());
    return taken && taken->tick > call.tick && !failure.is_doubtful;
  });
}

bool test_result(const Fault& fault, const Visit& visit, int cost, Proposals& proposals) {
  const Node& call = *visit.site->node;
  const Function* callee = call.is_statement ? fault.program.callee(call.bare()) : nullptr;
  if (!callee || fault.is_on_path(*callee) || !has_failed(fault, *callee, visit)) return false;
  const std::optional<std::string> failed = failed_call(fault, *callee, call.bare().text);
  if (!failed) return false;
  Refusal refusal{Trouble::truncated, "unexpected end of input"};
  for (const Exit& exit : exits_at(fault, call, refusal))
    proposals.add({"ignored-failure",
                   cost + exit.cost,
                   &call,
                   replace(call, conditional(call, *failed, exit.statements)),
                   {fmt::format("Check the result of {}", callee->name),
                    fmt::format("{} can fail, and {} goes on as if it had not.", callee->name,
                                call.function->name),
                    effect_of(exit, *call.function)}});
  return true;
}

}  // namespace

void heed_failures(const Fault& fault, Proposals& proposals) {
  std::set<const Function*> seen;
  size_t calls = 0;
  for (const Visit* visit : fault.evidence.latest_visits()) {
    const Function& function = *visit->site->node->function;
    if (seen.insert(&function).second) return_after_report(fault, function, proposals);
    if (calls < kMostCalls)
      calls += test_result(fault, *visit, 2 + static_cast<int>(calls), proposals);
  }
}

}  // namespace crs::propose
