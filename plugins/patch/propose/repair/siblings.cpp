#include "propose/repair/siblings.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostSites = 12;
/// Shorter code is like too much else.
constexpr size_t kFewestTokens = 7;

bool is_alike(const std::vector<std::string_view>& own,
              const std::vector<std::string_view>& other) {
  if (own.size() != other.size()) return false;
  std::set<std::string_view> renamed;
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] == other[i] || (is_number(own[i]) && is_number(other[i]))) continue;
    if (!is_identifier(own[i]) || !is_identifier(other[i])) return false;
    renamed.insert(own[i]);
  }
  return renamed.size() <= 1;
}

/// With `is_unchecked`, only where no test follows.
void add_lookalikes(const Program& program, const Node& step, bool is_unchecked,
                    json::array& sites) {
  const std::vector<std::string_view> tokens = tokens_of(step.text);
  if (tokens.size() < kFewestTokens) return;
  for (const auto& [path, file] : program.files)
    for (const Node& node : file.nodes) {
      if (&node == &step || node.kind != step.kind || !is_step(node) ||
          sites.size() == kMostSites || !is_alike(tokens, tokens_of(node.text)))
        continue;
      if (const Node* next = node.neighbour(1);
          !is_unchecked || !next || next->kind != Kind::branch)
        sites.push_back(site_json(node, "It is written like the faulting code: " + node.text));
    }
}

}  // namespace

json::array lookalikes_of(const Fault& fault) {
  json::array sites;
  if (fault.path.empty()) return sites;
  const Node& step = step_of(*fault.path[0]);
  add_lookalikes(fault.program, step, false, sites);
  if (fault.crash.kind != "null-dereference") return sites;
  for (const Node* pointer : nodes_of(step))
    if (const auto write =
            pointer->variable ? definition_at(fault.program, pointer->op, step) : std::nullopt;
        write && write->value->bare().kind == Kind::call)
      add_lookalikes(fault.program, write->node->statement(), true, sites);
  return sites;
}

json::object site_json(const Node& node, const std::string& note) {
  return {{"file", node.file().path},
          {"line", node.line()},
          {"function", node.function->name},
          {"note", note}};
}

}  // namespace crs::propose
