// Chooses what to do with a parsed object: read it, print it, copy it, then take parts out of it.
#include <algorithm>
#include <iterator>

#include "harness/compose.hpp"
#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostUses = 20;
constexpr size_t kMostUsesOfAnObject = 8;
constexpr size_t kMostUsesOfAChild = 3;
constexpr size_t kMostRemovals = 2;
constexpr double kLeastNewWeight = 6;

bool removes_part(const Callable& function) {
  const size_t others = function.parameters.size() - !function.is_method();
  return has_word(last_name(function.name), "delete del remove erase") && others > 0;
}

bool copies(const Callable& function) {
  return has_word(last_name(function.name), "dup* copy clone");
}

/// Calls that move ownership, change the set-up or block are left to a person.
bool is_safe_use(const Callable& function) {
  const std::string_view name = last_name(function.name);
  if (function.input() || is_parsing_name(name) || is_creating_name(name) ||
      (is_destroying_name(name) && !removes_part(function)) ||
      has_word(name,
               "set add insert append prepend replace reset clear register attach detach take "
               "steal pop push swap move link unlink ref incref retain lock wait run begin "
               "start stop resume update put mark visit unsafe unchecked"))
    return false;
  const bool makes_object = function.result.base == Base::record && function.result.pointers > 0 &&
                            function.allocates && !is_getter(function);
  return !makes_object || (copies(function) && !function.is_method());
}

class UsePicker {
 public:
  UsePicker(Writer& writer, const Catalog& catalog, const Habits& habits, FunctionSet& reach)
      : writer_(writer), catalog_(catalog), habits_(habits), reach_(reach) {}

  void add(const Held& subject) {
    const std::vector<const Callable*> own = pick(subject, kMostUsesOfAnObject);
    for (const Callable* use : own)
      if (!removes_part(*use)) write(*use, subject, nullptr);
    const size_t before_changes = writer_.draft.uses.size();
    bool has_changed = add_child_uses(subject);
    for (const Callable* use : own)
      if (removes_part(*use)) has_changed |= write(*use, subject, nullptr);
    // A removal that leaves a stale link shows only when the object is walked again.
    const auto printer =
        std::ranges::find_if(own, [](const Callable* use) { return is_writing_name(use->name); });
    if (has_changed && before_changes > 0 && printer != own.end())
      write(**printer, subject, nullptr);
  }

 private:
  std::vector<const Callable*> candidates(const Held& subject) const {
    std::vector<const Callable*> found;
    for (const Callable& function : catalog_.functions()) {
      if (!applies_to(function, subject) || !is_safe_use(function)) continue;
      try {
        Writer attempt = writer_;
        attempt.call(function, subject);
        found.push_back(&function);
      } catch (const Unsupported&) {
        continue;
      }
    }
    return found;
  }

  std::vector<const Callable*> pick(const Held& subject, size_t most) {
    std::vector<const Callable*> readers = candidates(subject), removers;
    std::ranges::copy_if(readers, std::back_inserter(removers),
                         [](const auto* use) { return removes_part(*use); });
    std::erase_if(readers, [](const auto* use) { return removes_part(*use); });
    std::vector<const Callable*> picked = pick_from(readers, most);
    for (const Callable* remover : pick_from(removers, kMostRemovals)) picked.push_back(remover);
    return picked;
  }

  /// Greedily, by the code that each call adds. What the project's tests call counts double.
  std::vector<const Callable*> pick_from(std::vector<const Callable*> waiting, size_t most) {
    std::vector<const Callable*> picked;
    const auto gain = [&](const Callable* use) {
      return weight_beyond(use->reach, reach_) * (1 + habits_.after(*use));
    };
    while (picked.size() < most && !waiting.empty()) {
      const auto best = std::ranges::max_element(waiting, {}, gain);
      if (gain(*best) < kLeastNewWeight) break;
      picked.push_back(*best);
      reach_.insert((*best)->reach.begin(), (*best)->reach.end());
      waiting.erase(best);
    }
    return picked;
  }

  /// Returns whether any of them removes something.
  bool add_child_uses(const Held& subject) {
    std::vector<const Callable*> ways;
    for (const Callable* way : candidates(subject))
      if (way->result.base == Base::record && way->result.name != subject.type.name &&
          has_word(last_name(way->name), "root first top front"))
        ways.push_back(way);
    if (ways.empty()) return false;
    rank_by(ways, [](const Callable* way) {
      return std::tuple(has_word(way->name, "root"), !way->result.is_const,
                        -way->parameters.size());
    });
    const Callable& way = *ways.front();
    bool has_changed = false;
    for (const Callable* use :
         pick({way.result, "child", way.result.pointers == 1, way.result.is_const},
              kMostUsesOfAChild))
      has_changed |= write(*use, subject, &way) && removes_part(*use);
    return has_changed;
  }

  /// With `way`, the call is on the child that it leads to.
  bool write(const Callable& use, const Held& subject, const Callable* way) {
    if (writer_.draft.uses.size() == kMostUses) return false;
    Writer attempt = writer_;
    attempt.draft.body = {};
    try {
      const std::vector<Held> child = way ? attempt.call(*way, subject) : std::vector{subject};
      if (child.empty()) return false;
      Callable plain = use;  // Nothing is done with a borrowed result, so it needs no name.
      if (is_getter(use) || use.is_method() || !use.allocates) plain.result = {};
      attempt.call(plain, child.front());
    } catch (const Unsupported&) {
      return false;
    }
    attempt.draft.body.close_all();
    Block body = writer_.draft.body;
    body.add_use(attempt.draft.body, static_cast<int>(attempt.draft.uses.size()));
    attempt.draft.body = std::move(body);
    attempt.draft.uses.push_back(use.name);
    writer_ = std::move(attempt);
    return true;
  }

  Writer& writer_;
  const Catalog& catalog_;
  const Habits& habits_;
  FunctionSet& reach_;
};

}  // namespace

void add_uses(Writer& writer, const Catalog& catalog, const Habits& habits, const Held& subject,
              FunctionSet& reach) {
  UsePicker(writer, catalog, habits, reach).add(subject);
}

}  // namespace crs::recon
