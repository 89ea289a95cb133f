#include "propose/fixes/bounds/limits.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/stated_sizes.hpp"
#include "propose/source/ordering.hpp"
#include "propose/write/conditions.hpp"
#include "verify/observe/mutate.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostSamples = 200;
constexpr size_t kMostLimits = 3;
constexpr Number kUnlikely = 128;

bool is_sized_array(const Atom& base) {
  // A last member of one element is an old way to write a flexible one.
  return base.type.of == Type::array && base.type.size > base.type.target_size;
}

std::optional<Number> room_at(const Visit& visit, const Access& access) {
  if (is_sized_array(access.base)) return access.base.type.size / access.unit;
  if (access.base.type.is_sequence()) {
    const Value* size = visit.find(primary(access.base.text) + ".size()");
    return size ? std::optional(size->number) : std::nullopt;
  }
  const Value* base = visit.find(access.base.text);
  if (!base || !base->end) return std::nullopt;
  return (Number{base->end} - base->number) / access.unit;
}

Sum declared_length(const Access& access) {
  const Atom& array = access.base;
  const SourceFile& file = access.node->file();
  const std::string extent = array.node ? array.node->extent : "";
  std::string text = size_of(array.text, file);
  if (access.unit == array.type.target_size && !names_in(extent).empty() &&
      is_in_scope(extent, *access.node))
    text = extent;
  else if (access.unit > 1)
    text += " / " + size_of(primary(array.text) + "[0]", file);
  return constant_atom(text, array.type.size / access.unit);
}

Atom atom_of(const Term& term, const Function& function) {
  const std::vector<const Node*> uses =
      function.body->all([&](const Node& node) { return node.path == term.text; });
  return {.text = term.text, .type = term.type, .node = uses.empty() ? nullptr : uses[0]};
}

struct Sample {
  const Visit* visit;
  Number room;
};

class Finder {
 public:
  Finder(const Fault& fault, const Access& access) : fault_(fault), access_(access) {
    for (const Visit* visit : verify::spread(fault.evidence.visits(*access.node), kMostSamples))
      if (const std::optional<Number> room = room_at(*visit, access))
        samples_.push_back({visit, *room});
    for (const Node* test : access.node->function->body->all(&Node::is_comparison))
      for (const Node* node : test->all([](const Node& one) { return !one.path.empty(); }))
        compared_.insert(node->path);
  }

  std::vector<Limit> find() {
    if (samples_.empty()) return {};
    std::vector<Atom> numbers, pointers;
    for (const Term& term : samples_[0].visit->site->terms) {
      if (term.type.of == Type::integer && !term.type.is_enum && term.type.name != "bool" &&
          !contains(term.text, "[") && !(term.text.starts_with('*') && term.type.size == 1))
        numbers.push_back(atom_of(term, *access_.node->function));
      if (term.type.is_address() && term.type.target == access_.base.type.target &&
          term.text != access_.base.text && shares_object(term))
        pointers.push_back(atom_of(term, *access_.node->function));
    }
    if (access_.unit != access_.base.type.target_size) pointers.clear();
    for (const Atom& end : pointers) weigh(Sum(end) - access_.base, 0);
    for (const Atom& number : numbers) {
      weigh(number, 0);
      for (const Atom& start : pointers) weigh(Sum(start) + number - access_.base, 0);
    }
    // Where one number says it all, a second is there by chance.
    if (!exact_.empty()) numbers.clear();
    for (const Atom& number : numbers) {
      for (const Atom& other : numbers) {
        if (&other != &number && !is_always(other, 0)) weigh(Sum(number) - other, 1);
        if (&other > &number && !is_always(other, 1) && !is_always(number, 1))
          weigh(product_of(number, other), 2);
      }
    }
    weigh_constants();
    // What is right every time leaves nothing to be said for what is right mostly.
    if (!exact_.empty())
      std::erase_if(limits_,
                    [&](const Limit& limit) { return loose_.contains(limit.room.text()); });
    order_by(limits_, &Limit::cost);
    if (limits_.size() > kMostLimits) limits_.resize(kMostLimits);
    return limits_;
  }

 private:
  bool is_always(const Atom& atom, Number value) const {
    return std::ranges::all_of(
        samples_, [&](const Sample& sample) { return sample.visit->value_of(atom) == value; });
  }

  bool shares_object(const Term& term) const {
    return 2 * std::ranges::count_if(samples_,
                                     [&](const Sample& sample) {
                                       const Value *own = sample.visit->find(term.text),
                                                   *base = sample.visit->find(access_.base.text);
                                       return own && base && own->end == base->end;
                                     }) >=
           std::ssize(samples_);
  }

  bool is_meant_as_size(const Sum& room) const {
    return std::ranges::any_of(fault_.allocated,
                               [&](const Node* call) {
                                 return overlap(names_in(call->text), names_in(room.text()));
                               }) ||
           std::ranges::any_of(room.parts,
                               [](const Part& part) { return part.atom.type.is_address(); }) ||
           std::ranges::any_of(room.parts, [&](const Part& part) {
             return access_.node->function->parameter_index(part.atom.text).has_value();
           });
  }

  /// A block of a fixed size has that size named where it is made.
  void weigh_constants() {
    Names seen;
    for (const Node* size :
         fault_.allocated.empty() ? std::vector<const Node*>() : fault_.allocated[0]->arguments)
      if (size->value && names_in(size->text).empty()) weigh(sum_of(*size), 2);
    for (const Path* path : {&fault_.allocated, &fault_.path})
      for (const Node* place : *path)
        for (const Node* node : nodes_of(step_of(*place))) {
          if (node->value && node->is_written && node->type.of == Type::integer &&
              !names_in(node->text).empty() && seen.insert(node->text).second &&
              !contains(node->text, "sizeof"))
            weigh(sum_of(*node), 1);
          if (node->type.of == Type::array && !names_in(node->extent).empty() &&
              seen.insert(node->extent).second)
            weigh(constant_atom(node->extent, node->type.size / node->type.target_size), 1);
        }
  }

  /// A terminator may follow what the program counts as the object.
  void weigh(const Sum& room, int cost) {
    size_t known = 0, over = 0, missed = 0;
    std::array<size_t, 2> equal = {};
    std::set<Number> values;
    for (const Sample& sample : samples_) {
      const std::optional<Number> value = sample.visit->value_of(room);
      const Number spare = value ? sample.room - *value : 2;
      known += value.has_value();
      over += spare < 0;
      if (spare == 0 || spare == 1) {
        ++equal.at(static_cast<size_t>(spare));
        values.insert(*value);
      } else if (++missed * 2 > samples_.size() || (missed > 20 && values.empty())) {
        return;
      }
    }
    const size_t spare = equal[1] > equal[0];
    if (values.empty() || equal.at(spare) * 2 < known || over * 10 > known) return;
    // One small number is equal to much by chance.
    if (values.size() < 2 && !room.value() && *values.begin() < kUnlikely &&
        !is_meant_as_size(room))
      return;
    const bool is_tested = std::ranges::any_of(room.variables(), [&](const Part& part) {
      return part.times > 0 && compared_.contains(part.atom.text);
    });
    cost += 2 * (equal.at(spare) < known) + (values.size() < 2 && !room.value()) + !is_tested;
    if (equal.at(spare) < known)
      loose_.insert({room.text(), (room + 1).text()});
    else if (values.size() > 2)
      exact_.insert(room.text());
    limits_.push_back({room, cost});
    if (spare) limits_.push_back({room + 1, cost + 1});
  }

  const Fault& fault_;
  const Access& access_;
  std::vector<Sample> samples_;
  Names compared_;
  Names exact_, loose_;  ///< Limits, by whether they were right in every sample.
  std::vector<Limit> limits_;
};

}  // namespace

std::vector<Limit> limits_of(const Fault& fault, const Access& access) {
  if (access.base.type.is_sequence())
    return {{Atom{.text = primary(access.base.text) + ".size()",
                  .type = size_type(),
                  .node = access.base.node->path.empty() ? access.base.node : nullptr},
             0, true}};
  std::vector<Limit> limits = is_sized_array(access.base)
                                  ? std::vector<Limit>{{declared_length(access), 0, true}}
                                  : Finder(fault, access).find();
  if (const std::optional<Sum> count = count_kept_for(fault.program, access))
    limits.insert(limits.begin(), {*count, 0, false});
  // Runs show nothing when the block is empty, or the access lands far from it.
  if (const std::optional<Sum> size = size_allocated_for(fault.program, access))
    limits.push_back({*size, 2, false});
  return limits;
}

std::optional<Sum> lead_of(const Fault& fault, const Access& access) {
  std::vector<const Visit*> visits = fault.evidence.visits(*access.node, Run::clean);
  if (visits.empty()) visits = fault.evidence.visits(*access.node);
  const auto is_start = [&](const std::string& term) {
    return std::ranges::all_of(visits, [&](const Visit* visit) {
      const Value *own = visit->find(term), *base = visit->find(access.base.text);
      return own && base && own->number == base->begin;
    });
  };
  if (!access.base.type.is_address() || access.base.type.of == Type::array ||
      is_start(access.base.text))
    return Sum();
  for (const Term& term : visits[0]->site->terms)
    if (term.type.is_address() && term.type.target == access.base.type.target &&
        is_start(term.text))
      return Sum(access.base) - atom_of(term, *access.node->function);
  // The start is not in sight, so the base has to do for it.
  return access.offset.value() ? std::nullopt : std::optional(Sum());
}

std::optional<Number> slack_at(const Visit& visit, const Access& access) {
  const auto room = room_at(visit, access), used = visit.value_of(access.offset + access.length);
  return room && used ? std::optional(*room - *used) : std::nullopt;
}

bool underflows_at(const Visit& visit, const Access& access) {
  const std::optional<Number> offset = visit.value_of(access.offset);
  if (!offset) return false;
  if (access.base.type.of != Type::pointer) return *offset < 0;
  const Value* base = visit.find(access.base.text);
  return base && base->end ? base->number + *offset * access.unit < base->begin : *offset < 0;
}

}  // namespace crs::propose
