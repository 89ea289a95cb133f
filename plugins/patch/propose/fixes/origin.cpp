#include "propose/fixes/origin.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace crs::propose {
namespace {

struct Source {
  const Node* write = nullptr;
  const Node* target = nullptr;  ///< Null for a definition.
  const Node* value = nullptr;
};

bool is_same_object(const Node& object, const Node& other) {
  if (object.variable || other.variable) return object.variable == other.variable;
  if (object.kind == Kind::member)
    return other.kind == Kind::member && other.op == object.op && other.symbol == object.symbol;
  return object.path == other.path && object.function == other.function;
}

std::optional<Source> source_in(const Program& program, const Node& step, const Node& object) {
  for (const Node* node : nodes_of(step)) {
    if (node->kind == Kind::definition && node->variable == object.variable &&
        !node->children.empty())
      return Source{node, nullptr, &node->child()};
    const std::optional<Write> write = write_of(*node);
    if (write && write->target && is_same_object(object, *write->target))
      return Source{node, write->target, write->value};
    for (const Node* argument : node->arguments)
      if (const Node& given = argument->bare(); given.is(Kind::unary, "&") &&
                                                is_same_object(object, given.child()) &&
                                                !is_pure(program, *node))
        return Source{node, &given.child(), nullptr};
  }
  return std::nullopt;
}

std::optional<Source> last_source(const Fault& fault, const Node& object, const Node& at) {
  const Visit* use = fault.evidence.last_visit(at);
  for (const Visit* visit : fault.evidence.history())
    if (use && visit->tick < use->tick)
      if (const auto source = source_in(fault.program, *visit->site->node, object)) return source;
  return std::nullopt;
}

/// "a->b." of "a->b.c".
std::string owner_of(const std::string& path, const std::string& member) {
  return path.substr(0, path.size() - std::min(path.size(), member.size()));
}

/// Other objects keep their names in the same function; elsewhere only members of the same struct
/// have one.
std::optional<Claims> moved(const Claims& claims, const Atom& atom, const Sum& value,
                            const Source& source, const Node& at, const Program& program) {
  Claims result = claims;
  for (Claim& claim : result) {
    if (claim.form == Claim::as_written) return std::nullopt;
    for (const Part& part : claim.sum.variables()) {
      const Node* other = part.atom.node;
      if (part.atom.text == atom.text) continue;
      if (source.write->function == at.function && is_in_scope(part.atom.text, *source.write) &&
          is_unchanged(program, part.atom.text, *source.write, at))
        continue;
      if (!other || other->kind != Kind::member || !source.target ||
          owner_of(part.atom.text, other->op) != owner_of(atom.text, atom.node->op))
        return std::nullopt;
      Atom sibling = part.atom;
      sibling.text = owner_of(source.target->path, source.target->op) + other->op;
      claim.sum = claim.sum.with(part.atom.text, sibling);
    }
    for (const Part& part : claim.sum.parts)
      if (part.atom.value && source.write->function != at.function &&
          part.atom.text.starts_with("sizeof") && part.atom.node == nullptr &&
          part.atom.text.find_first_of(".>") != std::string::npos)
        return std::nullopt;
    claim.sum = claim.sum.with(atom.text, value);
  }
  return result;
}

/// A call that takes a value and its two bounds.
bool is_clamp(const Program& program, const Node& value) {
  return value.kind == Kind::call && value.is_written && value.arguments.size() == 3 &&
         value.arguments[1]->value && value.arguments[2]->value && is_pure(program, value);
}

}  // namespace

std::vector<Origin> origins_of(const Fault& fault, const Claims& claims, const Node& at) {
  std::vector<Origin> origins;
  for (const Part& part : claims.back().sum.variables()) {
    const Atom& atom = part.atom;
    if (!atom.node || atom.node->path.empty()) continue;
    const std::optional<Source> source = last_source(fault, *atom.node, at);
    // A counter has no one origin.
    if (!source || (!source->value && source->write->kind != Kind::call) ||
        (source->value && source->value->value) || source->write->statement().repeats())
      continue;
    Atom written = atom;
    if (source->target)
      written = {.text = source->target->path, .type = atom.type, .node = source->target};
    if (const auto after = moved(claims, atom, written, *source, at, fault.program);
        after && !written.text.empty())
      origins.push_back({source->write, *after, false});
    const Node* copied = source->value ? &source->value->bare() : nullptr;
    if (!copied || (!copied->variable && copied->kind != Kind::member) || copied->path.empty())
      continue;
    if (const auto before = moved(claims, atom, sum_of(*copied), *source, at, fault.program))
      origins.push_back({source->write, *before, true});
  }
  return origins;
}

void clamp_at_origin(const Fault& fault, const Need& need, Proposals& proposals) {
  const std::optional<Write> own = write_of(*need.at);
  if (!own || !own->target || own->target->kind != Kind::member) return;
  const Node* model = nullptr;
  std::vector<const Node*> unclamped;
  for (const Function& function : need.at->file().functions)
    for (const Write& write : writes_in(*function.body)) {
      if (!write.target || !write.value || !is_same_object(*own->target, *write.target)) continue;
      if (is_clamp(fault.program, *write.value))
        model = write.value;
      else if (!write.value->value && write.value->is_written &&
               write.value->bare().kind != Kind::member)
        unclamped.push_back(write.value);
    }
  if (!model || unclamped.empty()) return;
  const auto clamped = [&](const std::string& value) {
    return fmt::format("{}({}, {}, {})", model->op, value, model->arguments[1]->text,
                       model->arguments[2]->text);
  };
  Edit edit;
  for (const Node* value : unclamped) edit = edit + replace(*value, clamped(value->text));
  proposals.add({"clamp",
                 need.cost - 2,
                 need.at,
                 edit,
                 {fmt::format("Keep {} in range", own->name), need.cause,
                  fmt::format("Each value that is given to {} is now clamped, as in {}.",
                              as_code(own->name), model->function->name)}});
}

}  // namespace crs::propose
