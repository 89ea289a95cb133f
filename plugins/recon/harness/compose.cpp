#include "harness/compose.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "harness/uses.hpp"
#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostSetupCalls = 3;
constexpr double kLeastEnabledWeight = 20;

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

  Composition compose(const Hindsight& hindsight) {
    std::optional<Held> handle = create_handle();
    writer_.catch_jump(handle);
    if (handle) set_up(*handle);
    if (handle) prime(*handle);
    if (entry_.has_input_in_subject()) writer_.fill_fields(*handle);
    std::vector<Held> subjects = call(entry_, handle);
    if (handle) subjects.push_back(*handle);
    if (!subjects.empty()) {
      Held& driven = handle ? subjects.back() : subjects.front();
      if (const std::optional<Held> reader = wrap(driven)) driven = *reader;
      const size_t steps = writer_.draft.entry_points.size();
      const std::vector<Held> products = drive(driven);
      driven.is_spent = writer_.draft.entry_points.size() > steps;
      subjects.insert(subjects.begin(), products.begin(), products.end());
      validate(subjects.front());
    }
    Composition composition{.core_reach = reach_};
    composition.core_reach.insert(enabled_.begin(), enabled_.end());
    writer_.may_choose = false;
    writer_.draft.body.line(kAcceptedMark);
    std::erase_if(reach_,
                  [&](const SourceFunction* one) { return hindsight.missed.contains(one); });
    UsePicker picker{writer_, catalog_, habits_, hindsight, reach_};
    // An object that is being written to holds nothing that was parsed.
    if (!is_writing_name(entry_.name))
      for (const Held& subject : subjects) add_uses(picker, subject);
    writer_.draft.body.close_all();
    composition.draft = std::move(writer_.draft);
    composition.reach = std::move(reach_);
    composition.reach.insert(composition.core_reach.begin(), composition.core_reach.end());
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
    if (entry_.has_input_in_subject())
      return catalog_.creators(type->name, entry_, habits_).empty() ? writer_.create_plain(*type)
                                                                    : writer_.create(*type, entry_);
    if (!type || entry_.is_constructor || type->pointers == 0) return std::nullopt;
    if (entry_.has_optional_subject() && caution_ < Caution::bare) return std::nullopt;
    // An open that returns no object opens the one that it is given, unless it can also make it.
    const bool makes_it = is_creating_name(entry_.name) &&
                          (entry_.result.base == Base::record ||
                           (is_complete(*type) && !catalog_.is_returned(type->name)));
    if (makes_it || entry_.find(Role::object)->usual == 0 ||
        (type != &entry_.parameters[0].type && (type->is_const || !is_complete(*type))) ||
        catalog_.creators(type->name, entry_, habits_).empty())
      return std::nullopt;
    return writer_.create(*type, entry_);
  }

  /// Turns on the formats and features that the object starts without, the widest first.
  void enable(const Held& handle) {
    std::vector<const Callable*> switches;
    for (const Callable& function : catalog_.functions())
      if (applies_to(function, handle) && function.others() == 0 && function.result.pointers == 0 &&
          has_word(last_name(function.name), "support enable register"))
        switches.push_back(&function);
    const auto gain = [&](const Callable* one) { return weight_beyond(one->reach, enabled_); };
    for (size_t count = 0; count < kMostSetupCalls && !switches.empty(); ++count) {
      const Callable& best = **std::ranges::max_element(switches, {}, gain);
      if (gain(&best) < std::max(kLeastEnabledWeight, weight_beyond(enabled_) / 16)) return;
      writer_.draft.body.line(writer_.plain_call(best, handle) + ";");
      enabled_.insert(best.reach.begin(), best.reach.end());
    }
  }

  /// Where the library has a check of what it parsed, its other functions may count on it.
  void validate(const Held& parsed) {
    for (const Callable& function : catalog_.functions())
      if (applies_to(function, parsed) && function.others() == 0 && caution_ < Caution::bare &&
          has_word(last_name(function.name), "validate verify check") &&
          !reach_.contains(function.source) &&
          weight_beyond(function.reach) >= kLeastEnabledWeight &&
          !catalog_.intrudes(function, reach_) && !writer_.success_test(function, "call").empty()) {
        call(function, parsed);
        return;
      }
  }

  /// What the project's own code does to the object between creating and feeding it.
  void set_up(const Held& handle) {
    if (caution_ <= Caution::bare) enable(handle);
    if (caution_ >= Caution::bare) return;
    const auto creators = catalog_.creators(handle.type.name, entry_, habits_);
    std::vector<const Callable*> steps;
    for (const Callable& function : catalog_.functions())
      if (habits_.before(function) > 0.5 && applies_to(function, handle) && !function.input() &&
          function.result.pointers == 0 && changes_subject(function) &&
          !enabled_.contains(function.source) && !function.find(Role::jump) &&
          !is_destroying_name(function.name) &&
          !has_word(function.name, "get is open next *alloc* *free") &&
          !function.find(Role::result) && !function.find(Role::output) &&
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

  /// A buffer that is not const looks like an output, unless it is named as the entry point's is.
  Callable with_entrys_input(Callable function) const {
    const Parameter* buffer = function.find(Role::output);
    if (!buffer || buffer->name != entry_.input()->name) return function;
    for (Parameter& parameter : function.parameters) {
      if (parameter.role == Role::output) parameter.role = Role::buffer;
      if (parameter.role == Role::output_size) parameter.role = Role::buffer_size;
    }
    return function;
  }

  /// A decoder may have to see the head of its input before it is fed.
  void prime(const Held& handle) {
    if (!entry_.find(Role::buffer) || entry_.contract.changes_size()) return;
    // With no caller to go by, the name has to do.
    const auto votes = [&](const Callable& one) {
      return habits_.has_callers() ? habits_.before(one) : 1;
    };
    std::vector<Callable> primers;
    double share = 0;
    for (const Callable& function : catalog_.functions()) {
      if (&function == &entry_ || !applies_to(function, handle) || votes(function) == 0 ||
          !has_word(last_name(function.name), "init* header* start begin"))
        continue;
      if (Callable primer = with_entrys_input(function); primer.find(Role::buffer)) {
        primers.push_back(std::move(primer));
        share += votes(function);
      }
    }
    if (share >= 0.5)
      writer_.call_earlier_stage(*std::ranges::max_element(primers, {}, votes), handle);
  }

  /// All that the functions of a type can call.
  double weight_behind(const ApiType& type) const {
    FunctionSet reach;
    for (const Callable& function : catalog_.functions())
      if (applies_to(function, {type})) reach.insert(function.reach.begin(), function.reach.end());
    return weight_beyond(reach, reach_);
  }

  /// Where the entry point only makes a source of the input, the reader that is made of that.
  std::optional<Held> wrap(const Held& source) {
    const auto is_made = [&](const Callable& one) {
      return one.is_constructor
                 ? !one.parameters.empty() &&
                       lineage_of(source.type).contains(one.parameters[0].type.name) &&
                       one.owner.name != source.type.name
                 : is_creating_name(one.name) && applies_to(one, source) &&
                       one.result.is(Base::record, 1) && one.result.name != source.type.name;
    };
    for (const Callable& maker : catalog_.functions()) {
      if (!is_made(maker) || maker.input() || maker.others() > 0 || !drivers_of(source).empty() ||
          weight_behind(maker.is_constructor ? maker.owner : maker.result) <
              3 * weight_beyond(reach_))
        continue;
      const std::vector<Held> made = call(maker, source);
      has_opened_ = !made.empty();
      if (has_opened_) return made.front();
    }
    return std::nullopt;
  }

  /// It steps through the members of what the entry point opened.
  bool iterates(const Callable& function) const {
    return has_opened_ && has_word(last_name(function.name), "next") &&
           !reach_.contains(function.source) && function.result.name != function.subject()->name;
  }

  /// It runs the text that the entry point only stored, which it may do as a const method.
  bool evaluates(const Callable& function) const {
    return has_word(last_name(entry_.name), "set") && is_parsing_name(function.name) &&
           function.others() == 0;
  }

  /// The calls that do the work when the entry point only attaches input, or that end a stream.
  std::vector<const Callable*> drivers_of(const Held& handle) const {
    const Callable* destroyer = catalog_.destroyer(handle.type.name, entry_, habits_);
    std::vector<const Callable*> drivers;
    for (const Callable& function : catalog_.functions()) {
      if (&function == &entry_ || &function == destroyer ||
          (function.input() && !reads_on(function, entry_)) || !applies_to(function, handle) ||
          (!changes_subject(function) && !evaluates(function)) || is_creating_name(function.name) ||
          catalog_.intrudes(function, reach_) ||
          has_word(last_name(function.name), "validate verify") ||
          has_word(last_name(function.name), "set add append insert get is") ||
          is_writing_name(function.name) != is_writing_name(entry_.name))
        continue;
      const bool does_more = weight_beyond(function.reach, reach_) > weight_beyond(reach_);
      const bool is_work = is_parsing_name(function.name) ||
                           has_word(function.name, "next run step") ||
                           (habits_.after(function) >= 0.5 && !is_destroying_name(function.name));
      // What fills a buffer is left to the optional calls, which repeat it.
      if (is_finishing_name(function.name) || iterates(function) || function.input() ||
          evaluates(function) ||
          (does_more && is_work && !(function.find(Role::output) && has_opened_)))
        drivers.push_back(&function);
    }
    rank_by(drivers, [&](const Callable* driver) {
      // What prints the result may reach more than the parser, but needs it to have run.
      return std::tuple(iterates(*driver) ? habits_.after(*driver) + 1 : 0,
                        is_parsing_name(driver->name),
                        weight_beyond(driver->reach, reach_) * (1 + habits_.after(*driver) / 8));
    });
    return drivers;
  }

  std::vector<Held> drive(const Held& handle) {
    for (const Callable* driver : drivers_of(handle)) {
      const bool yields = std::ranges::count(driver->parameters, Role::object, &Parameter::role) >
                              !driver->is_method() ||
                          has_word(driver->name, "next step");
      try {
        return call(*driver, handle,
                    yields && (driver->result.is(Base::record, 1) ||
                               !writer_.success_test(*driver, "call").empty()));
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
  bool has_opened_ = is_creating_name(entry_.name);
  FunctionSet reach_;
  FunctionSet enabled_;  ///< What the set-up makes the entry point able to call.
};

}  // namespace

bool applies_to(const Callable& function, const Held& held) {
  const ApiType* subject = function.subject();
  if (!subject || function.is_constructor || !lineage_of(held.type).contains(subject->name))
    return false;
  const auto is_rival = [&](const std::string& prefix) {
    return function.name.starts_with(prefix);
  };
  if (std::ranges::any_of(held.rival_prefixes, is_rival)) return false;
  return !held.is_const || (function.is_method() ? function.is_const : subject->is_const);
}

Draft compose_encoder(const Catalog& catalog, const Habits& habits, const Callable& encoder,
                      bool is_cxx) {
  Writer writer(catalog, habits, encoder, is_cxx, Caution::plain_input);
  writer.show_output();
  writer.draft.body.close_all();
  return std::move(writer.draft);
}

Composition compose(const Catalog& catalog, const Habits& habits, const Callable& entry,
                    bool is_cxx, Caution caution, const Hindsight& hindsight) {
  return Composer(catalog, habits, entry, is_cxx, caution).compose(hindsight);
}

}  // namespace crs::recon
