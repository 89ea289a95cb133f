#include "propose/fixes/bounds/accesses.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/containers.hpp"

namespace crs::propose {
namespace {

/// A function of the C library that takes a pointer and a count, by the positions of those.
struct Ranged {
  std::vector<size_t> written;
  std::vector<size_t> read;
  size_t count;
};

/// With the range counted in smaller units.
std::optional<Access> in_units(Access access, long long unit) {
  if (access.unit % unit != 0) return std::nullopt;
  const long long ratio = access.unit / unit;
  const std::string factor = ratio > 1 && unit == 1 && !access.base.type.target.empty()
                                 ? "sizeof(" + access.base.type.target + ")"
                                 : "";
  access.offset = access.offset.scaled(ratio, factor);
  access.length = access.length.scaled(ratio, factor);
  access.unit = unit;
  return access;
}

/// `access`, whose base is what `pointer` evaluates to.
std::optional<Access> through(const Access& access, const Node& pointer) {
  std::optional<Access> outer = pointed_at(pointer);
  if (!outer) return std::nullopt;
  const long long unit = std::min(outer->unit, access.unit);
  const std::optional<Access> inner = in_units(access, unit);
  outer = in_units(*outer, unit);
  if (!inner || !outer) return std::nullopt;
  return Access{access.node,   outer->base, outer->offset + inner->offset,
                inner->length, unit,        access.writes};
}

void add_bytes(const Node& call, const Node& pointer, const Sum& bytes, bool writes,
               std::vector<Access>& found) {
  std::optional<Access> access = pointed_at(pointer);
  if (!access) return;
  const std::optional<Sum> elements = bytes.divided(access->unit);
  if (!elements) access = in_units(*access, 1);
  found.push_back(
      {&call, access->base, access->offset, elements.value_or(bytes), access->unit, writes});
}

Sum length_of(const Node& text) {
  return Atom{.text = "strlen(" + text.text + ")", .type = size_type(), .node = &text};
}

void add_call(const Node& call, std::vector<Access>& found) {
  static const std::map<std::string, Ranged> kRanged = {
      {"memcpy", {{0}, {1}, 2}},   {"memmove", {{0}, {1}, 2}},   {"memset", {{0}, {}, 2}},
      {"memcmp", {{}, {0, 1}, 2}}, {"strncmp", {{}, {0, 1}, 2}}, {"strncasecmp", {{}, {0, 1}, 2}},
      {"strncpy", {{0}, {1}, 2}},  {"memchr", {{}, {0}, 2}},     {"strndup", {{}, {0}, 1}},
      {"snprintf", {{0}, {}, 1}},  {"read", {{1}, {}, 2}},       {"write", {{}, {1}, 2}},
      {"assign", {{}, {0}, 1}},    {"append", {{}, {0}, 1}},     {"basic_string", {{}, {0}, 1}}};
  const std::string name = library_name(call);
  const std::vector<const Node*>& given = call.arguments;
  if (const auto ranged = kRanged.find(name);
      ranged != kRanged.end() && given.size() > ranged->second.count &&
      given[ranged->second.count]->type.of == Type::integer) {
    const Sum bytes = sum_of(*given[ranged->second.count]);
    for (const size_t index : ranged->second.written)
      add_bytes(call, *given[index], bytes, true, found);
    for (const size_t index : ranged->second.read)
      add_bytes(call, *given[index], bytes, false, found);
  } else if ((name == "fread" || name == "fwrite") && given.size() == 4) {
    const Sum size = sum_of(*given[1]), count = sum_of(*given[2]);
    if (size.value() || count.value())
      add_bytes(call, *given[0],
                size.value() ? count.scaled(static_cast<long long>(*size.value()))
                             : size.scaled(static_cast<long long>(*count.value())),
                name == "fread", found);
  } else if ((name == "strcpy" || name == "strcat") && given.size() >= 2) {
    add_bytes(call, *given[0],
              (name == "strcat" ? length_of(*given[0]) : Sum()) + length_of(*given[1]) + 1, true,
              found);
  }
}

bool is_written_to(const Node& object) {
  const Node* parent = object.parent;
  if (parent->kind == Kind::member && object.type.of == Type::record) return is_written_to(*parent);
  const std::optional<Write> write = write_of(*parent);
  return write && write->target == &object;
}

void add_element(const Node& node, std::vector<Access>& found) {
  const Node& pointer = node.child();
  if (!pointer.type.is_address() || pointer.path == "this") return;
  const Access own{
      &node, {.type = pointer.type},   node.kind == Kind::index ? sum_of(node.child(1)) : Sum(),
      1,     pointer.type.target_size, is_written_to(node)};
  if (const std::optional<Access> access = through(own, pointer)) found.push_back(*access);
}

bool is_plain(const Node& statement) {
  return statement.is_written && statement.all(Kind::loop).empty() &&
         (statement.is_expression || statement.kind == Kind::declaration ||
          statement.is(Kind::jump, "return"));
}

/// Itself, or both ways of a choice between two, as for the two orders of bytes. Empty when it is
/// more than that.
std::vector<const Node*> plain_parts(const Node& statement) {
  if (is_plain(statement)) return {&statement};
  if (statement.kind != Kind::branch || !statement.otherwise) return {};
  std::vector<const Node*> parts = statement.body->statements();
  std::ranges::copy(statement.otherwise->statements(), std::back_inserter(parts));
  return std::ranges::all_of(parts, [](const Node* part) { return is_plain(*part); })
             ? parts
             : std::vector<const Node*>();
}

/// What a function runs before it decides anything.
std::vector<const Node*> opening_of(const Function& function) {
  std::vector<const Node*> opening;
  for (const Node* statement : function.body->children) {
    const std::vector<const Node*> parts = plain_parts(*statement);
    if (parts.empty()) break;
    opening.insert(opening.end(), parts.begin(), parts.end());
  }
  return opening;
}

/// With those that its callees open with.
std::vector<Access> certain_accesses(const Program& program, const Node& statement, int depth) {
  std::vector<Access> found = accesses_in(statement);
  std::erase_if(found, [&](const Access& access) {
    for (const Node* node = access.node; node != &statement; node = node->parent)
      if (node->parent->kind == Kind::choice && node->parent->condition != node) return true;
    return false;
  });
  for (const Node* call : nodes_of(statement)) {
    const Function* callee = depth < 2 ? program.callee(*call) : nullptr;
    for (const Node* first : callee ? opening_of(*callee) : std::vector<const Node*>())
      for (const Access& inner : certain_accesses(program, *first, depth + 1))
        if (const std::optional<Access> access = from_call(program, inner, *call))
          found.push_back(*access);
  }
  return found;
}

/// When `access` is made by a call, those that other calls of the same function make in
/// `statement`.
std::vector<Access> accesses_like(const Access& access, const Node& statement) {
  std::vector<Access> found;
  const Node& model = *access.node;
  for (const Node* call :
       model.kind == Kind::call ? nodes_of(statement) : std::vector<const Node*>()) {
    if (!call->is(Kind::call, model.op) || call->type.name != model.type.name ||
        call->arguments.size() != model.arguments.size() ||
        std::ranges::count(model.arguments, Type::pointer,
                           [](const Node* one) { return one->type.of; }) != 1)
      continue;
    for (size_t i = 0; i < model.arguments.size(); ++i) {
      const std::optional<Access> own = pointed_at(*model.arguments[i]),
                                  other = pointed_at(*call->arguments[i]);
      if (!own || !other || other->base.text != access.base.text ||
          !(access.offset + access.length - own->offset).value())
        continue;
      found.push_back(access);
      found.back().offset = access.offset - own->offset + other->offset;
    }
  }
  return found;
}

Sum reach_of(const Access& access) { return Sum(access.base) + access.offset + access.length; }

/// How far the cursors have moved since the first of some statements. Nothing: in an unknown way.
class Moves {
 public:
  void pass(const Node& statement) {
    for (const Write& write : writes_in(statement)) {
      const std::optional<Sum> advance = advance_of(write);
      std::optional<Number>& moved = moved_.try_emplace(write.path, 0).first->second;
      moved = moved && advance && advance->value() ? std::optional(*moved + *advance->value())
                                                   : std::nullopt;
    }
  }

  std::optional<Sum> at_start(Sum sum) const {
    for (const Part& part : sum.variables()) {
      const auto found = moved_.find(part.atom.text);
      if (found == moved_.end()) continue;
      if (!found->second) return std::nullopt;
      sum.constant += *found->second * part.times;
    }
    return sum;
  }

 private:
  std::map<std::string, std::optional<Number>> moved_;
};

/// The furthest that the statements from `first` on reach, when `access` is in one of them.
std::optional<Access> reach_from(const Program& program, const Node& first, const Access& access) {
  Moves moves;
  std::optional<Sum> own;
  std::vector<Sum> reaches;
  for (const Node* statement = &first; statement && is_plain(*statement);
       statement = statement->neighbour(1)) {
    if (statement->holds(*access.node)) own = moves.at_start(reach_of(access));
    Sum stepped;  // As in `*p++ << 8 | *p++`.
    std::vector<Access> others = certain_accesses(program, *statement, 0);
    if (std::ranges::count(others, access.base.text,
                           [](const Access& one) { return one.base.text; }) == 0)
      others = accesses_like(access, *statement);
    for (const Access& other : others) {
      const std::optional<Sum> reach = moves.at_start(reach_of(other));
      if (other.base.text != access.base.text || other.unit != access.unit || !reach) continue;
      reaches.push_back(*reach + stepped);
      if (other.node->any([](const Node& node) { return node.op == "x++"; })) stepped = stepped + 1;
    }
    if (reaches.empty()) return std::nullopt;
    moves.pass(*statement);
  }
  if (!own || !(reaches[0] - *own).value()) return std::nullopt;
  Number more = (*own - reach_of(access)).fixed();
  for (const Sum& reach : reaches)
    more = std::max(more, (reach - reach_of(access)).value().value_or(0));
  Access widened = access;
  widened.node = &first;
  widened.length.constant += more;
  return widened;
}

/// `counter` goes up by one to a bound, or down by one to zero.
std::optional<Sum> rounds_left(const Program& program, const Node& loop) {
  const Claims claims = claims_of(*loop.condition, true);
  if (claims.size() != 1 || claims[0].form == Claim::as_written || loop.op == "do")
    return std::nullopt;
  Sum rounds = claims[0].sum + (claims[0].form == Claim::not_zero ? 0 : 1);
  int steps = 0;
  for (const Write& write : writes_in(loop)) {
    const bool is_start =
        loop.op == "for" && loop.child().holds(*write.node) && &loop.child() != loop.condition;
    if (is_start || rounds.times(write.path) == 0) continue;
    const std::optional<Sum> advance = advance_of(write);
    if (!advance || advance->value() != -rounds.times(write.path) || ++steps > 1)
      return std::nullopt;
  }
  return steps == 1 && can_be_tested(program, claims) ? std::optional(rounds) : std::nullopt;
}

}  // namespace

std::string library_name(const Node& call) {
  std::string name = call.kind == Kind::call ? replace_all(call.op, "__builtin_", "") : "";
  if (name.starts_with("__") && name.ends_with("_chk")) name = name.substr(2, name.size() - 6);
  return name;
}

std::optional<Sum> advance_of(const Write& write) {
  const Node& node = *write.node;
  if (!write.target) return std::nullopt;
  if (node.kind == Kind::unary) return Sum(node.op.ends_with("++") ? 1 : -1);
  if (node.op == "+=" || node.op == "-=")
    return sum_of(node.child(1)).scaled(node.op == "+=" ? 1 : -1);
  if (!write.value || sum_of(*write.value).times(write.path) != 1) return std::nullopt;
  return sum_of(*write.value).without(write.path);
}

std::optional<Access> pointed_at(const Node& pointer) {
  // A sequence counts in its own elements, which a pointer to bytes does too.
  if (const auto place = place_in_container(pointer); place && pointer.bare().type.target_size == 1)
    return place;
  if (!pointer.type.is_address() || pointer.kind == Kind::string || pointer.value)
    return std::nullopt;
  if (pointer.kind == Kind::cast) return pointed_at(pointer.child());
  const long long unit = pointer.type.target_size;
  const Sum sum = sum_of(pointer);
  const auto base = std::ranges::find_if(
      sum.parts, [](const Part& part) { return part.times == 1 && part.atom.type.is_address(); });
  if (base == sum.parts.end() || base->atom.text.empty()) return std::nullopt;
  const Access access{&pointer, base->atom, sum.without(base->atom.text), 0, unit};
  const bool is_recast = base->atom.node && base->atom.node->kind == Kind::cast;
  return is_recast ? through(access, *base->atom.node) : access;
}

std::vector<Access> accesses_in(const Node& step) {
  std::vector<Access> found;
  for (const Node* node : nodes_of(step)) {
    const bool is_element = node->kind == Kind::index || node->is(Kind::unary, "*") ||
                            (node->kind == Kind::member && !node->children.empty());
    if (node->kind == Kind::call) add_call(*node, found);
    if (std::optional<Access> access = container_access(*node);
        access && !node->parent->is(Kind::unary, "&")) {
      access->writes = is_written_to(*node);
      found.push_back(*access);
    }
    if (is_element && !node->children.empty() && !node->parent->is(Kind::unary, "&"))
      add_element(*node, found);
  }
  return found;
}

std::vector<Access> ranges_handed_to(const Node& call) {
  std::vector<Access> found;
  for (size_t i = 1; i < call.arguments.size(); ++i) {
    const Node& count = *call.arguments[i];
    std::optional<Access> range = pointed_at(*call.arguments[i - 1]);
    if (!range || count.type.of != Type::integer || count.type.is_enum ||
        count.type.name == "bool" || count.value)
      continue;
    range->node = &call;
    range->length = sum_of(count);
    found.push_back(*range);
  }
  return found;
}

std::optional<Access> from_definition(const Program& program, const Access& access) {
  const std::optional<Write> write = definition_at(program, access.base.text, *access.node);
  if (!write || access.base.type.of != Type::pointer || !is_pure(program, *write->value) ||
      !is_unchanged(program, write->value->text, *write->node, *access.node))
    return std::nullopt;
  const std::optional<Access> result = through(access, *write->value);
  return result && result->base.text != access.base.text ? result : std::nullopt;
}

std::optional<Access> from_call(const Program& program, const Access& access, const Node& call) {
  const Function& callee = *access.node->function;
  Access inner = access;
  inner.offset = expanded(program, access.offset, *access.node);
  inner.length = expanded(program, access.length, *access.node);
  if (!is_unchanged(program, reach_of(inner).text(), *access.node)) return std::nullopt;
  const auto offset = seen_from_call(inner.offset, callee, call),
             length = seen_from_call(inner.length, callee, call);
  if (!offset || !length) return std::nullopt;
  inner = {&call, access.base, *offset, *length, access.unit, access.writes};
  if (const auto index = callee.parameter_index(access.base.text))
    return *index < call.arguments.size() ? through(inner, *call.arguments[*index]) : std::nullopt;
  const std::optional<Sum> base = seen_from_call(Sum(access.base), callee, call);
  if (!base || !base->only_atom()) return std::nullopt;
  inner.base = *base->only_atom();
  return inner;
}

std::optional<Access> over_loop(const Program& program, const Access& access) {
  const Node* loop = loop_around(*access.node);
  const Node& statement = access.node->statement();
  if (!loop || !loop->condition || !loop->is_written ||
      std::ranges::count(loop->body->statements(), &statement) == 0)
    return std::nullopt;
  std::optional<Sum> rounds = rounds_left(program, *loop);
  if (!rounds) return std::nullopt;
  Access whole = access;
  whole.node = loop;
  Number stride = 0;
  std::vector<Write> starts;
  for (const Write& write : writes_in(*loop)) {
    const long long times = reach_of(access).times(write.path);
    const std::optional<Sum> advance = advance_of(write);
    if (loop->op == "for" && &loop->child() != loop->condition &&
        loop->child().holds(*write.node) && write.value)
      starts.push_back(write);
    else if (times != 0 && (!advance || !advance->value() ||
                            (write.node->statement().parent != statement.parent &&
                             &write.node->statement() != loop)))
      return std::nullopt;
    else if (times != 0)
      stride += *advance->value() * times;
  }
  if (stride <= 0) return std::nullopt;
  whole.length = whole.length + (*rounds - 1).scaled(static_cast<long long>(stride));
  for (const Write& start : starts) {
    if (start.path == whole.base.text) return std::nullopt;
    whole.offset = whole.offset.with(start.path, sum_of(*start.value));
    whole.length = whole.length.with(start.path, sum_of(*start.value));
  }
  return is_in_scope(reach_of(whole).text(), *loop) ? std::optional(whole) : std::nullopt;
}

std::optional<Access> with_neighbours(const Program& program, const Access& access) {
  const Node& statement = access.node->statement();
  if (&step_of(*access.node) != &statement || !is_plain(statement)) return std::nullopt;
  std::optional<Access> widest;
  for (const Node* first = &statement; first && is_plain(*first); first = first->neighbour(-1))
    if (const auto found = reach_from(program, *first, access);
        found && is_in_scope(reach_of(*found).text(), *first))
      widest = found;
  const bool is_same =
      widest && widest->node == &statement && (widest->length - access.length).value() == 0;
  return is_same ? std::nullopt : widest;
}

}  // namespace crs::propose
