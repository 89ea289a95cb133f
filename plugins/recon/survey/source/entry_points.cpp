#include <algorithm>
#include <cmath>

#include "survey/source/names.hpp"
#include "survey/source/reach.hpp"
#include "survey/source/unit_facts.hpp"

namespace crs::recon {
namespace {

/// An accessor is not worth listing, though it is given parsed data.
constexpr double kLeastWeightBehindAnObject = 12;

double input_factor(const std::string& input) {
  static const std::map<std::string, double> factors{
      {"buffer", 1},   {"network", 1},      {"string", 0.9},     {"callback", 0.9},
      {"file", 0.85},  {"stream", 0.85},    {"descriptor", 0.8}, {"path", 0.8},
      {"object", 0.8}, {"arguments", 0.35}, {"harness", 0.6}};
  return factors.at(input);
}

double name_factor(const SourceFunction& function, const std::string& input) {
  if (input == "network" || input == "arguments" || input == "harness") return 1;
  const double home = has_word(function.file, "third vendor* deps contrib external") ? 0.4 : 1;
  if (is_parsing_name(function.name)) return home;
  return home * (is_writing_name(function.name) || input == "object" ? 0.35 : 0.55);
}

bool takes_for_handle(const Definition& definition, size_t parameter) {
  return parameter < definition.parameters.size() &&
         definition.handles.contains(definition.parameters[parameter]);
}

class EntryFinder {
 public:
  EntryFinder(const SourceIndex& index, const std::vector<Definition>& definitions,
              const std::map<std::string, Declaration>& declarations)
      : index_(index), definitions_(definitions), declarations_(declarations) {}

  std::vector<EntryPoint> find() {
    for (size_t i = 0; i < definitions_.size(); ++i) add_direct(i);
    for (size_t i = 0; i < definitions_.size(); ++i) add_by_field(i);
    // Parsers come first, since what they fill holds untrusted data as well.
    for (const bool parsers : {true, false})
      for (size_t i = 0; i < definitions_.size(); ++i)
        if (is_parsing_name(index_.functions()[i].name) == parsers) add_indirect(i, parsers);
    double best = 0;
    for (const EntryPoint& entry : entries_) best = std::max(best, entry.score);
    for (EntryPoint& entry : entries_)
      entry.score = best > 0 ? std::round(entry.score / best * 1000) / 1000 : 0;
    return std::move(entries_);
  }

 private:
  const Declaration* declaration(size_t function) const {
    const auto found = declarations_.find(definitions_[function].symbol);
    return index_.functions()[function].is_public ? &found->second : nullptr;
  }

  void add_direct(size_t i) {
    const SourceFunction& function = index_.functions()[i];
    const Declaration* declared = declaration(i);
    if (function.name == "LLVMFuzzerTestOneInput") {
      add(i, "harness", "is a fuzz harness of the project's own");
    } else if (declared && !declared->input.empty() && declared->input_field.empty()) {
      if (takes_for_handle(definitions_[i], declared->input_parameter)) return;
      add(i, declared->input, declared->reason);
      direct_.insert(i);
      if (declared->input != "callback")
        given_input_.insert(declared->fills.begin(), declared->fills.end());
      if (!is_writing_name(function.name)) taint(*declared, function);
    } else if (function.is_library && definitions_[i].receives) {
      add(i, "network", "receives from a socket");
    } else if (function.is_library && function.name == "main") {
      add(i, "arguments", "takes a command line, and the files that it names");
    }
  }

  /// Where a function takes input and fills the struct, its fields are the library's business.
  void add_by_field(size_t i) {
    const SourceFunction& function = index_.functions()[i];
    const Declaration* declared = declaration(i);
    if (!declared || declared->input_field.empty() || given_input_.contains(declared->input_holder))
      return;
    const auto reads_field = [&](const SourceFunction* callee) {
      return definitions_[index_.index_of(*callee)].pointer_fields.contains(declared->input_field);
    };
    if (std::ranges::none_of(index_.reachable_from(function), reads_field)) return;
    add(i, declared->input, declared->reason);
    direct_.insert(i);
    if (!is_writing_name(function.name)) taint(*declared, function);
  }

  void add_indirect(size_t i, bool spreads) {
    const SourceFunction& function = index_.functions()[i];
    const Declaration* declared = declaration(i);
    if (!declared || direct_.contains(i) || is_creating_name(function.name)) return;
    for (const std::string& type : declared->takes) {
      const auto source = filled_by_.find(type);
      if (source == filled_by_.end() ||
          weight_beyond(index_.reachable_from(function)) < kLeastWeightBehindAnObject)
        continue;
      add(i, "object", "works on what `" + source->second->name + "` was given");
      if (spreads) taint(*declared, *source->second);
      return;
    }
  }

  void taint(const Declaration& declared, const SourceFunction& source) {
    for (const std::string& type : declared.fills) {
      const SourceFunction*& known = filled_by_[type];
      if (!known || (is_parsing_name(source.name) && !is_parsing_name(known->name)))
        known = &source;
    }
  }

  void add(size_t i, const std::string& input, const std::string& reason) {
    const SourceFunction& function = index_.functions()[i];
    double score = std::sqrt(weight_beyond(index_.reachable_from(function))) * input_factor(input) *
                   name_factor(function, input);
    if (const Declaration* declared = declaration(i))
      score *= (declared->is_deprecated ? 0.3 : 1) / (1 + 0.02 * declared->parameters);
    const auto callers = index_.callers_of(function);
    if (std::ranges::any_of(callers, [](const auto* caller) { return !caller->is_library; }))
      score *= 1.1;
    entries_.push_back({i, input, reason, score});
  }

  const SourceIndex& index_;
  const std::vector<Definition>& definitions_;
  const std::map<std::string, Declaration>& declarations_;
  std::map<std::string, const SourceFunction*> filled_by_;
  std::set<size_t> direct_;
  std::set<std::string> given_input_;
  std::vector<EntryPoint> entries_;
};

}  // namespace

std::vector<EntryPoint> find_entry_points(const SourceIndex& index,
                                          const std::vector<Definition>& definitions,
                                          const std::map<std::string, Declaration>& declarations) {
  return EntryFinder(index, definitions, declarations).find();
}

}  // namespace crs::recon
