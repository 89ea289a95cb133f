// Chooses what to do with a parsed object: read it, print it, copy it, then take parts out of it.
#include "harness/uses.hpp"

#include <algorithm>
#include <utility>

#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostUses = 80;
constexpr size_t kMostUsesOfAnObject = 10;
constexpr size_t kMostUsesOfAChild = 3;
constexpr size_t kMostRemovals = 2;
constexpr size_t kMostSteps = 2;
constexpr double kLeastWeightOfAUse = 6;

bool removes_part(const Callable& function) {
  return has_word(last_name(function.name), "delete del remove erase") &&
         function.parameters.size() > !function.is_method();
}

/// Calls that move ownership, change the set-up or block are left to a person.
bool has_consequences(const Callable& function) {
  const std::string_view name = last_name(function.name);
  return function.input() || is_creating_name(name) || function.asserts ||
         (is_destroying_name(name) && !removes_part(function)) ||
         has_word(
             name,
             "set add insert append prepend replace reset clear register attach detach take "
             "steal pop push swap move link unlink ref incref retain lock wait run begin "
             "start stop resume update put mark visit unsafe unchecked support enable disable");
}

bool makes_object(const Callable& function) {
  return function.result.base == Base::record && function.result.pointers > 0 &&
         function.allocates && !is_getter(function);
}

bool is_removal(const Callable& function) {
  return removes_part(function) && !has_consequences(function);
}

bool only_reads(const Callable& function) {
  return function.is_method() ? function.is_const : function.subject()->is_const;
}

bool fills_buffer(const Callable& function) {
  return function.find(Role::output) && function.result.is(Base::integer) &&
         has_word(last_name(function.name), "read fread decod* get");
}

void write_plainly(Writer& writer, const Callable& function, const Held& subject) {
  writer.open_each(function, subject);
  if (fills_buffer(function) && is_parsing_name(function.name) && !function.index())
    return writer.read_repeatedly(function, subject);
  Callable plain = function;  // Nothing is done with a borrowed result, so it needs no name.
  if (is_getter(function) || function.is_method() || !function.allocates) plain.result = {};
  writer.call(plain, subject);
}

/// As in y = y_new(x) and then y_parse(y, x): an object made for the parsed one, and filled from
/// it.
void add_later_stage(UsePicker& picker, const Held& subject) {
  const auto makes_other = [&](const Callable& one) {
    return is_creating_name(one.name) && makes_object(one) && only_reads(one) && !one.is_method() &&
           one.others() == 0 && one.result.name != subject.type.name;
  };
  const auto is_stage = [](const Callable& one) {
    return is_parsing_name(one.name) && !has_consequences(one) && !makes_object(one);
  };
  picker.writer.earlier = subject;
  for (const Callable* maker : picker.callable(subject, makes_other)) {
    const Held made{maker->result, "made", true};
    for (const Callable* stage : picker.pick(picker.callable(made, is_stage), 1))
      picker.write_call(picker.writer.draft.body, *stage, subject, maker);
  }
  picker.writer.earlier.reset();
}

/// Returns whether any of them removes something.
bool add_child_uses(UsePicker& picker, const Held& subject) {
  Callables ways = picker.callable(subject, [&](const Callable& way) {
    return is_reader(way) && way.result.base == Base::record && !way.index() &&
           way.result.name != subject.type.name &&
           has_word(last_name(way.name), "root first top front");
  });
  if (ways.empty()) return false;
  rank_by(ways, [](const Callable* way) {
    return std::tuple(has_word(way->name, "root"), !way->result.is_const, -way->parameters.size());
  });
  const Callable& way = *ways.front();
  const Held child{way.result, "child", way.result.pointers == 1, way.result.is_const};
  Block& body = picker.writer.draft.body;
  for (const Callable* use : picker.pick(picker.callable(child, is_reader), kMostUsesOfAChild))
    picker.write_call(body, *use, subject, &way);
  bool has_changed = false;
  for (const Callable* use : picker.pick(picker.callable(child, is_removal), kMostRemovals))
    has_changed |= picker.write_call(body, *use, subject, &way);
  return has_changed;
}

}  // namespace

bool copies(const Callable& function) {
  return has_word(last_name(function.name), "dup* copy clone");
}

bool only_looks(const Callable& function) {
  return !has_consequences(function) && !removes_part(function) &&
         (!is_parsing_name(function.name) || only_reads(function));
}

bool is_reader(const Callable& function) {
  return only_looks(function) &&
         (!makes_object(function) || (copies(function) && !function.is_method()));
}

Callables UsePicker::callable(const Held& subject,
                              const std::function<bool(const Callable&)>& wanted) const {
  Writer blank = writer;  // Copying what is written for each attempt would be slow.
  blank.draft = {.is_cxx = writer.draft.is_cxx};
  Callables found;
  for (const Callable& function : catalog.functions()) {
    if (!applies_to(function, subject) || !wanted(function) ||
        hindsight.refused.contains(function.name) || catalog.intrudes(function, reach))
      continue;
    if (subject.is_spent && !only_reads(function) && !is_getter(function) &&
        !is_writing_name(function.name) && !fills_buffer(function) && habits.after(function) == 0)
      continue;
    try {
      Writer attempt = blank;
      write_plainly(attempt, function, subject);
      found.push_back(&function);
    } catch (const Unsupported&) {
      continue;
    }
  }
  return found;
}

Callables UsePicker::pick(Callables waiting, size_t most) {
  Callables picked;
  // What the project's tests call counts double.
  const auto gain = [&](const Callable* use) {
    return weight_beyond(use->reach, reach) * (1 + habits.after(*use));
  };
  while (picked.size() < most && !waiting.empty()) {
    const auto best = std::ranges::max_element(waiting, {}, gain);
    if (gain(*best) < kLeastWeightOfAUse) break;
    picked.push_back(*best);
    reach.insert((*best)->reach.begin(), (*best)->reach.end());
    waiting.erase(best);
  }
  return picked;
}

Callables UsePicker::pick_steps(const Held& subject) {
  // Without an example of it, only reading out the content is known to be in order.
  const auto is_step = [&](const Callable& function) {
    return is_parsing_name(function.name) && !has_consequences(function) && !only_reads(function) &&
           !makes_object(function) &&
           (fills_buffer(function) || habits.after(function) >= (subject.is_spent ? 0.5 : 0.01));
  };
  Callables steps = callable(subject, is_step);
  Callables readers;
  std::erase_if(steps, [&](const Callable* step) {
    if (fills_buffer(*step)) readers.push_back(step);
    return fills_buffer(*step) ||
           (subject.is_spent && !step->find(Role::output) && step->others() > 0);
  });
  steps = pick(std::move(steps), kMostSteps);
  rank_by(steps, [&](const Callable* step) { return -static_cast<long>(habits.position(*step)); });
  for (const Callable* reader : pick(std::move(readers), kMostSteps)) steps.push_back(reader);
  return steps;
}

bool UsePicker::write(Block& block, const Use& use, const std::function<void(Writer&)>& compose) {
  if (writer.draft.uses.size() == kMostUses) return false;
  Writer attempt = writer;
  attempt.draft.body = {};
  try {
    compose(attempt);
  } catch (const Unsupported&) {
    return false;
  }
  attempt.draft.body.close_all();
  const Block written = std::exchange(attempt.draft.body, writer.draft.body);
  attempt.draft.uses.push_back(use);
  writer = std::move(attempt);
  block.add_use(written, static_cast<int>(writer.draft.uses.size()) - 1);
  return true;
}

bool UsePicker::write_call(Block& block, const Callable& function, const Held& subject,
                           const Callable* way) {
  const auto call_of = [&](const Callable& called) {
    return [&](Writer& attempt) {
      if (way) attempt.open_each(*way, subject);
      const std::vector<Held> child = way ? attempt.call(*way, subject) : std::vector{subject};
      if (child.empty()) throw Unsupported{way->name + " gives no object"};
      write_plainly(attempt, called, child.front());
    };
  };
  const bool hands_out = std::ranges::any_of(function.parameters, [](const Parameter& one) {
    return one.role == Role::result && one.type.pointers == 2 && !one.type.is_const;
  });
  const bool gives = function.result.pointers > 0 && !function.result.is_const;
  const bool frees =
      function.allocates && (hands_out || (gives && !is_getter(function) && !function.is_method()));
  const Use use{.name = function.name,
                .only_reads = only_reads(function) && !frees,
                .may_leak = function.allocates && gives && !frees && !function.is_method()};
  if (!write(block, use, call_of(function))) return false;
  if (!frees) return true;
  // Only the trial can tell whether the result is the caller's to free.
  Callable lending = function;
  lending.allocates = false;
  const int owning = static_cast<int>(writer.draft.uses.size()) - 1;
  write(block, {.name = function.name, .instead_of = owning, .may_leak = true}, call_of(lending));
  return true;
}

void add_uses(UsePicker& picker, const Held& subject) {
  Block& body = picker.writer.draft.body;
  for (const Callable* step : picker.pick_steps(subject)) picker.write_call(body, *step, subject);
  add_later_stage(picker, subject);
  add_walk(picker, subject);
  const Callables readers = picker.pick(picker.callable(subject, is_reader), kMostUsesOfAnObject);
  for (const Callable* reader : readers) picker.write_call(body, *reader, subject);
  bool has_changed = add_child_uses(picker, subject);
  for (const Callable* removal : picker.pick(picker.callable(subject, is_removal), kMostRemovals))
    has_changed |= picker.write_call(body, *removal, subject);
  // A removal that leaves a stale link shows only when the object is walked again.
  const auto printer =
      std::ranges::find_if(readers, [](const Callable* use) { return is_writing_name(use->name); });
  if (has_changed && printer != readers.end()) picker.write_call(body, **printer, subject);
}

}  // namespace crs::recon
