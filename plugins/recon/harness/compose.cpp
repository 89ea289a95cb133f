#include "harness/compose.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostSetupCalls = 3;

bool is_finishing_name(std::string_view name) {
  return has_word(last_name(name), "fini finish complete flush final");
}

bool changes_subject(const Callable& function) {
  return function.is_method() ? !function.is_const : !function.subject()->is_const;
}

class Composer {
 public:
  Composer(const Catalog& catalog, const Habits& habits, const Callable& entry, bool is_cxx,
           Caution caution)
      : catalog_(catalog),
        habits_(habits),
        entry_(entry),
        caution_(caution),
        writer_(catalog, habits, entry, is_cxx, caution) {}

  Composition compose() {
    std::optional<Held> handle = create_handle();
    writer_.catch_jump(handle);
    if (handle) set_up(*handle);
    if (!entry_.fields.empty()) writer_.fill_fields(*handle);
    std::vector<Held> subjects = call(entry_, handle);
    if (handle) subjects.push_back(*handle);
    if (!subjects.empty()) {
      Held& driven = handle ? subjects.back() : subjects.front();
      const std::vector<Held> products = drive(driven);
      // A decoder that has run to its end is in no state for further steps, only for questions.
      driven.is_const |= writer_.draft.entry_points.size() > 1;
      subjects.insert(subjects.begin(), products.begin(), products.end());
    }
    Composition composition{.core_reach = reach_};
    writer_.may_choose = false;
    writer_.draft.body.line(kAcceptedMark);
    // An object that is being written to holds nothing that was parsed.
    if (!is_writing_name(entry_.name))
      for (const Held& subject : subjects) add_uses(writer_, catalog_, habits_, subject, reach_);
    writer_.draft.body.close_all();
    composition.draft = std::move(writer_.draft);
    composition.reach = std::move(reach_);
    return composition;
  }

 private:
  std::vector<Held> call(const Callable& function, const std::optional<Held>& subject,
                         bool loop = false) {
    Writer attempt = writer_;
    if (loop)
      attempt.draft.body.open(has_word(function.name, "load* document")
                                  ? "for (int i = 0; i < 4; i++)"
                                  : "for (size_t i = 0; i < size + 4; i++)");
    std::vector<Held> made = attempt.call(function, subject, loop);
    writer_ = std::move(attempt);
    writer_.draft.entry_points.push_back(function.name);
    reach_.insert(function.reach.begin(), function.reach.end());
    return made;
  }

  std::optional<Held> create_handle() {
    const ApiType* type = entry_.subject();
    if (entry_.is_method()) return writer_.create(*type, entry_);
    if (!entry_.fields.empty())
      return catalog_.creators(type->name, entry_, habits_).empty() ? writer_.create_plain(*type)
                                                                    : writer_.create(*type, entry_);
    if (!type || entry_.is_constructor || is_creating_name(entry_.name) || type->pointers == 0 ||
        (type != &entry_.parameters[0].type && (type->is_const || !is_complete(*type))) ||
        catalog_.creators(type->name, entry_, habits_).empty())
      return std::nullopt;
    return writer_.create(*type, entry_);
  }

  /// What the project's own code does to the object between creating and feeding it.
  void set_up(const Held& handle) {
    if (caution_ == Caution::bare) return;
    const auto creators = catalog_.creators(handle.type.name, entry_, habits_);
    std::vector<const Callable*> steps;
    for (const Callable& function : catalog_.functions())
      if (habits_.before(function) > 0.5 && applies_to(function, handle) && !function.input() &&
          function.result.pointers == 0 && changes_subject(function) &&
          !function.find(Role::jump) && !is_destroying_name(function.name) &&
          !has_word(function.name, "get is *alloc* *free") &&
          std::ranges::count(creators, &function) == 0)
        steps.push_back(&function);
    rank_by(steps,
            [&](const Callable* step) { return -static_cast<long>(habits_.position(*step)); });
    keep_first(steps, kMostSetupCalls);
    for (const Callable* step : steps) {
      try {
        Callable unchecked = *step;  // Whether a setting was taken does not matter.
        unchecked.result.base = Base::nothing;
        Writer attempt = writer_;
        attempt.call(unchecked, handle);
        writer_ = std::move(attempt);
      } catch (const Unsupported&) {
        continue;
      }
    }
  }

  /// The calls that do the work when the entry point only attaches input, or that end a stream.
  std::vector<const Callable*> drivers_of(const Held& handle) const {
    const Callable* destroyer = catalog_.destroyer(handle.type.name, entry_, habits_);
    std::vector<const Callable*> drivers;
    for (const Callable& function : catalog_.functions()) {
      if (&function == &entry_ || &function == destroyer || function.input() ||
          !applies_to(function, handle) || !changes_subject(function) ||
          is_creating_name(function.name) ||
          has_word(last_name(function.name), "set add append insert get is") ||
          is_writing_name(function.name) != is_writing_name(entry_.name))
        continue;
      const bool does_more = weight_beyond(function.reach, reach_) > weight_beyond(reach_);
      const bool is_work = is_parsing_name(function.name) ||
                           has_word(function.name, "next run step") ||
                           (habits_.after(function) >= 0.5 && !is_destroying_name(function.name));
      if (is_finishing_name(function.name) || (does_more && is_work)) drivers.push_back(&function);
    }
    rank_by(drivers, [&](const Callable* driver) {
      return weight_beyond(driver->reach, reach_) * (1 + habits_.after(*driver) / 8);
    });
    return drivers;
  }

  std::vector<Held> drive(const Held& handle) {
    for (const Callable* driver : drivers_of(handle)) {
      const bool yields = std::ranges::count(driver->parameters, Role::object, &Parameter::role) >
                              !driver->is_method() ||
                          has_word(driver->name, "next step");
      try {
        return call(*driver, handle, yields && !writer_.success_test(*driver, "call").empty());
      } catch (const Unsupported&) {
        continue;
      }
    }
    return {};
  }

  const Catalog& catalog_;
  const Habits& habits_;
  const Callable& entry_;
  Caution caution_;
  Writer writer_;
  FunctionSet reach_;
};

}  // namespace

bool applies_to(const Callable& function, const Held& held) {
  const ApiType* subject = function.subject();
  if (!subject || function.is_constructor || !lineage_of(held.type).contains(subject->name))
    return false;
  return !held.is_const || (function.is_method() ? function.is_const : subject->is_const);
}

Composition compose(const Catalog& catalog, const Habits& habits, const Callable& entry,
                    bool is_cxx, Caution caution) {
  return Composer(catalog, habits, entry, is_cxx, caution).compose();
}

}  // namespace crs::recon
