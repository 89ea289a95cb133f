// A recursion that the input drives has a greatest depth.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/establish.hpp"

namespace crs::propose {
namespace {

using Cycle = std::set<const Function*>;

bool reaches(const Program& program, const Function& from, const Function& to, Cycle& seen) {
  return from.body->any([&](const Node& call) {
    const Function* callee = program.callee(call);
    return callee &&
           (callee == &to || (seen.insert(callee).second && reaches(program, *callee, to, seen)));
  });
}

/// The functions that repeat on the stack, and those that can stand between them on other input.
Cycle cycle_of(const Fault& fault) {
  Cycle cycle;
  for (const Node* node : fault.path)
    if (std::ranges::count(fault.path, node->function, &Node::function) > 1)
      cycle.insert(node->function);
  if (cycle.empty()) return cycle;
  const Function& member = **cycle.begin();
  for (const auto& [symbol, function] : fault.program.functions) {
    Cycle there, back;
    if (reaches(fault.program, member, *function, there) &&
        reaches(fault.program, *function, member, back))
      cycle.insert(function);
  }
  return cycle;
}

/// A round limit that leaves most of the stack free, going by how deep the crashing run got.
int limit_for(const Fault& fault, const Function& function) {
  const uint64_t reached = fault.evidence.crash_count(*function.body);
  for (const int limit : {1000, 500, 200})
    if (reached == 0 ? limit == 200 : reached >= 16U * limit) return limit;
  return 100;
}

class Depth {
 public:
  Depth(const Fault& fault, const Cycle& cycle, const Function& guarded)
      : fault_(fault), cycle_(cycle), guarded_(guarded), name_(fresh_name(guarded, "depth")) {
    while (std::ranges::any_of(
        cycle, [&](const Function* one) { return fresh_name(*one, name_) != name_; }))
      name_ = "nesting_" + name_;
    while (contains(guarded.file->text, limit_)) limit_ = "MAX_RECURSION_" + limit_.substr(4);
  }

  void offer(Proposals& proposals) const {
    const Node* place = &guarded_.body->child();
    while (place->kind == Kind::declaration && place->neighbour(1)) place = place->neighbour(1);
    const std::optional<Edit> passed = as_parameter();
    if (!passed && !guarded_.is_cxx) return;
    const Function* first = *std::ranges::min_element(cycle_, {}, [&](const Function* one) {
      return std::pair(one->file != guarded_.file, one->signature.whole.begin);
    });
    const int limit = limit_for(fault_, guarded_);
    const Edit constant = insert_above(
        *first,
        fmt::format(
            "/* Deeper input is refused, so that it cannot exhaust the stack. */\n#define {} {}",
            limit_, limit));
    for (const Exit& exit : exits_at(fault_, *place, {Trouble::too_large, "nesting too deep"})) {
      // What lies deeper would be dropped without a word.
      if (exit.cost >= kQuietExit) continue;
      const std::string guard = conditional(
          *place, fmt::format("{} {} {}", name_, passed ? ">=" : ">", limit_), exit.statements);
      proposals.add({"depth",
                     exit.cost + (passed ? 0 : 2),
                     place,
                     constant + passed.value_or(Edit()) +
                         insert_before(*place, (passed ? "" : counter()) + guard),
                     {"Limit the depth of recursion",
                      fmt::format("{} calls itself once for each level of nesting in the input, "
                                  "until the stack is used up.",
                                  guarded_.name),
                      fmt::format("Input nested more than {} deep now leaves it by {}.", limit,
                                  as_code(exit.statements))}});
    }
  }

 private:
  /// For C++ whose signatures are not ours to change.
  std::string counter() const {
    return fmt::format(
        "static thread_local int {0} = 0;\nstruct Level {{\n{1}Level() {{ ++{0}; }}\n{1}~Level() "
        "{{ --{0}; }}\n}} level;\n",
        name_, indent_step(*guarded_.body));
  }

  static Edit appended(const SourceFile& file, const Span& list, const std::string& item) {
    const std::vector<std::string_view> tokens = tokens_of(file.at(list));
    if (tokens.empty() || (tokens.size() == 1 && tokens[0] == "void"))
      return replace(file, list, item);
    const size_t end = tokens.back().data() + tokens.back().size() - file.text.data();
    return replace(file, {end, end}, ", " + item);
  }

  std::string inner_name(const Function& function) const { return function.name + "_at_depth"; }

  /// A function of the interface keeps its signature, and hands its work to one with a depth.
  Edit split(const Function& function) const {
    const SourceFile& file = *function.file;
    const Signature& signature = function.signature;
    Statements arguments;
    for (size_t i = 0; i < function.parameter_count; ++i)
      arguments.push_back(function.variables[i].name);
    const std::string result =
        function.result.spelling + (function.result.spelling.ends_with('*') ? "" : " ");
    const std::string head = fmt::format("static {}{}({}, int {})", result, inner_name(function),
                                         flatten(file.at(signature.parameters)), name_);
    const Span old_head{signature.whole.begin, signature.parameters.end + 1};
    const std::string wrapper = fmt::format(
        "\n\n{}{{\n{}{}{}({}, 0);\n}}", file.written({old_head.begin, function.body->span.begin}),
        indent_step(*function.body), function.result.of == Type::nothing ? "" : "return ",
        inner_name(function), join(arguments, ", "));
    const Function* first = *std::ranges::min_element(
        cycle_, {}, [](const Function* one) { return one->signature.whole.begin; });
    return (first == &function ? Edit() : insert_above(*first, head + ";")) +
           replace(file, old_head, head) +
           replace(file, {function.body->span.end, function.body->span.end}, wrapper);
  }

  std::optional<Edit> pass_depth(const Node& call, const Function& callee) const {
    const bool is_inside = cycle_.contains(call.function);
    if (!is_inside && !callee.is_internal) return Edit();
    const SourceFile& file = call.file();
    const size_t open = file.text.find('(', call.span.begin);
    const size_t close = file.text.rfind(')', call.span.end - 1);
    if (!call.is_written || call.is_macro || !call.span.holds(open)) return std::nullopt;
    const std::string depth = !is_inside                   ? "0"
                              : call.function == &guarded_ ? name_ + " + 1"
                                                           : name_;
    return (callee.is_internal ? Edit()
                               : replace(file, {call.span.begin, open}, inner_name(callee))) +
           appended(file, {open + 1, close}, depth);
  }

  std::optional<Edit> as_parameter() const {
    Edit edit;
    for (const Function* function : cycle_) {
      if (!function->owner.empty() || function->file != guarded_.file ||
          !function->signature.parameters.end)
        return std::nullopt;
      if (!function->is_internal) edit = edit + split(*function);
      for (const Signature& signature : fault_.program.signatures.at(function->symbol))
        if (function->is_internal)
          edit = edit + appended(*signature.file, signature.parameters, "int " + name_);
    }
    for (const auto& [symbol, caller] : fault_.program.functions)
      for (const Node* call : caller->body->all(Kind::call)) {
        const Function* callee = fault_.program.callee(*call);
        const std::optional<Edit> passed =
            cycle_.contains(callee) ? pass_depth(*call, *callee) : Edit();
        if (!passed) return std::nullopt;
        edit = edit + *passed;
      }
    return edit;
  }

  const Fault& fault_;
  const Cycle& cycle_;
  const Function& guarded_;
  std::string name_;
  std::string limit_ = "MAX_DEPTH";
};

/// Whether the others can still call one another for ever.
bool is_bypassed(const Program& program, const Cycle& cycle, const Function& guarded) {
  return std::ranges::any_of(cycle, [&](const Function* other) {
    Cycle seen = {&guarded};
    return other != &guarded && reaches(program, *other, *other, seen);
  });
}

}  // namespace

void bound_depth(const Fault& fault, Proposals& proposals) {
  const Cycle cycle = cycle_of(fault);
  std::set<const Function*> done;
  for (const Node* node : fault.path) {
    const Function& function = *node->function;
    if (!cycle.contains(&function) || !done.insert(&function).second) continue;
    proposals.note(*node, fmt::format("{} calls itself once for each level of nesting in the "
                                      "input, until the stack is used up.",
                                      function.name));
    const size_t known = proposals.candidates.size();
    Depth(fault, cycle, function).offer(proposals);
    for (size_t i = known; i < proposals.candidates.size(); ++i)
      proposals.candidates[i].cost += is_bypassed(fault.program, cycle, function) ? 6 : 0;
  }
}

}  // namespace crs::propose
