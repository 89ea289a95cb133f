#include "propose/fixes/bounds/stated_sizes.hpp"

#include <algorithm>

namespace crs::propose {
namespace {

/// "a->b." of "a->b.c".
std::string owner_of(const Node& member) {
  return member.path.substr(0, member.path.size() - std::min(member.path.size(), member.op.size()));
}

/// Of a call that is told one size, or a count and a size.
std::optional<Sum> bytes_asked_by(const Program& program, const Node& value) {
  const Node& call = value.bare();
  if (call.kind != Kind::call || !allocates(program, call)) return std::nullopt;
  std::vector<Sum> numbers;
  for (const Node* given : call.children)
    if (given->type.of == Type::integer) numbers.push_back(sum_of(*given));
  if (call.op == "new") numbers.emplace_back(call.type.target_size);
  if (numbers.size() == 1 && call.op != "new") return numbers[0];
  if (numbers.size() != 2) return std::nullopt;
  if (numbers[0].value()) std::swap(numbers[0], numbers[1]);
  if (const std::optional<Number> times = numbers[1].value())
    return numbers[0].scaled(static_cast<long long>(*times));
  const Atom *count = numbers[0].only_atom(), *size = numbers[1].only_atom();
  return count && size ? std::optional<Sum>(product_of(*count, *size)) : std::nullopt;
}

/// Puts a size into the members of the struct that keeps the block.
class Translation {
 public:
  /// `kept` is the member that the block was stored in, and `used` the same member elsewhere.
  Translation(const Node& kept, const Node& used) : kept_(kept), used_(used) {}

  std::optional<Sum> of(Sum size) const {
    for (Part& part : size.parts) {
      const std::optional<Atom> atom = part.atom.value ? part.atom : of(part.atom);
      if (!atom) return std::nullopt;
      part.atom = *atom;
    }
    return size;
  }

 private:
  std::optional<Atom> of(const Atom& atom) const {
    if (atom.op == "*") {
      const std::optional<Sum> a = of(atom.operands[0]), b = of(atom.operands[1]);
      if (!a || !b || !a->only_atom() || !b->only_atom()) return std::nullopt;
      return product_of(*a->only_atom(), *b->only_atom());
    }
    const Node* member = atom.node ? member_with(*atom.node) : nullptr;
    if (!member) return std::nullopt;
    return Atom{.text = owner_of(used_) + member->op, .type = member->type, .node = member};
  }

  bool is_beside(const Node* node) const {
    return node && node->kind == Kind::member && owner_of(*node) == owner_of(kept_);
  }

  /// Itself, or the member that it is stored in.
  const Node* member_with(const Node& object) const {
    if (is_beside(&object)) return &object;
    for (const Write& write : writes_in(*kept_.function->body))
      if (is_beside(write.target) && write.value && object.variable &&
          write.value->bare().variable == object.variable)
        return write.target;
    return nullptr;
  }

  const Node& kept_;
  const Node& used_;
};

std::optional<Sum> bytes_of_member(const Program& program, const Node& used) {
  for (const auto& [symbol, function] : program.functions)
    for (const Write& write : writes_in(*function->body)) {
      const Node* kept = write.target;
      if (!kept || !write.value || kept->kind != Kind::member || kept->op != used.op ||
          kept->symbol != used.symbol || kept->path.empty())
        continue;
      if (const std::optional<Sum> bytes = bytes_asked_by(program, *write.value))
        if (std::optional<Sum> own = Translation(*kept, used).of(*bytes)) return own;
    }
  return std::nullopt;
}

std::optional<Sum> bytes_of_variable(const Program& program, const Access& access) {
  const std::optional<Write> write = definition_at(program, access.base.text, *access.node);
  const std::optional<Sum> bytes = write ? bytes_asked_by(program, *write->value) : std::nullopt;
  return bytes && is_unchanged(program, bytes->text(), *write->node, *access.node) ? bytes
                                                                                   : std::nullopt;
}

}  // namespace

std::optional<Sum> count_kept_for(const Program& program, const Access& access) {
  const Node* array = access.base.node;
  if (!array || array->kind != Kind::member || access.writes ||
      access.unit != array->type.target_size)
    return std::nullopt;
  const std::string owner = access.base.text.substr(0, access.base.text.size() - array->op.size());
  for (const Node& element : array->file().nodes) {
    if (element.kind != Kind::index || element.child().op != array->op ||
        element.child().symbol != array->symbol || !element.child(1).variable)
      continue;
    for (const Fact& fact : facts_at(program, element)) {
      const Sum count = claim_of(fact).sum + sum_of(element.child(1)) + 1;
      const Atom* atom = count.only_atom();
      if (!atom || !atom->node || atom->node->kind != Kind::member ||
          atom->node->symbol != array->symbol)
        continue;
      return Atom{.text = owner + atom->node->op, .type = atom->type, .node = atom->node};
    }
  }
  return std::nullopt;
}

std::optional<Sum> size_allocated_for(const Program& program, const Access& access) {
  const Node* base = access.base.node;
  if (!base || base->path != access.base.text || base->type.of != Type::pointer)
    return std::nullopt;
  const std::optional<Sum> bytes = base->kind == Kind::member ? bytes_of_member(program, *base)
                                                              : bytes_of_variable(program, access);
  return bytes && !bytes->value() ? bytes->divided(access.unit) : std::nullopt;
}

}  // namespace crs::propose
