#include "harness/proposals.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostEntryPoints = 80;
constexpr size_t kMostEncoders = 2;

/// Reading from memory is the fastest, and shows a read past the end of the input.
double input_factor(const Callable& entry) {
  const Role role = entry.any_input()->role;
  if (role == Role::buffer) return 1;
  if (role == Role::text || role == Role::container || role == Role::reader) return 0.7;
  return role == Role::path || role == Role::descriptor ? 0.4 : 0.6;
}

double exposure_of(const Callable& entry, const Composition& composition) {
  const bool opens_file = has_word(last_name(entry.name), "open") && entry.find(Role::path);
  const bool parses =
      opens_file || std::ranges::any_of(composition.draft.entry_points, is_parsing_name);
  const bool stores =
      has_word(last_name(entry.name), "set add append insert") || entry.find(Role::sink);
  const double purpose = is_writing_name(entry.name) ? 0.1 : parses ? 1 : stores ? 0.03 : 0.3;
  // Each parameter and each further word of the name is a special case to get wrong.
  const double extras = entry.parameters.size() + words_of(last_name(entry.name)).size();
  return purpose * input_factor(entry) / (1 + 0.12 * extras);
}

Draft named(Draft draft, const Callable& entry, const Interface& interface) {
  static const RE2 other_characters("[^a-z0-9_]+");
  draft.name = lower(entry.source->name);
  RE2::GlobalReplace(&draft.name, other_characters, "_");
  draft.name += "_fuzzer";
  draft.catches = interface.has_exceptions;
  draft.summary = "Fuzzes " + join(draft.entry_points, " and ") + ".";
  std::set<int> uses;
  for (int use = 0; use < std::ssize(draft.uses); ++use) uses.insert(use);
  draft.headers = interface.includes_for(render(draft, uses, false).text);
  return draft;
}

/// The functions that turn bytes into other bytes, and share the most words with the entry point.
std::vector<Draft> encoders_for(const Callable& entry, const Interface& interface,
                                const Habits& habits) {
  if (!is_parsing_name(entry.name) || is_writing_name(entry.name)) return {};
  std::vector<const Callable*> found;
  for (const Callable& function : interface.catalog.functions())
    if (is_writing_name(function.name) && function.find(Role::buffer) && !function.exits &&
        !function.find(Role::path) && !interface.catalog.intrudes(function, {}))
      found.push_back(&function);
  rank_by(found, [&](const Callable* one) {
    const std::vector<std::string> words = words_of(one->name);
    const auto shared = std::ranges::count_if(
        words, [&](const std::string& word) { return has_word(entry.name, word); });
    return std::pair(2 * shared - std::ssize(words), -std::ssize(one->parameters));
  });
  std::vector<Draft> drafts;
  for (const Callable* encoder : found) {
    if (drafts.size() == kMostEncoders) break;
    try {
      drafts.push_back(named(compose_encoder(interface.catalog, habits, *encoder, interface.is_cxx),
                             *encoder, interface));
    } catch (const Unsupported&) {
      continue;
    }
  }
  return drafts;
}

}  // namespace

Proposer::Proposer(const Task& task, const Sources& sources, const SourceIndex& index)
    : task_(task),
      sources_(sources),
      index_(index),
      api_(parse_json(task.input("source-api/1"))),
      headers_(task, sources, index, api_) {}

std::optional<Proposal> Proposer::propose(const SourceFunction& entry, const Hindsight& hindsight) {
  const Interface* interface = headers_.interface_of(entry);
  const Callable* callable = interface ? interface->catalog.find(entry) : nullptr;
  if (!callable || !callable->any_input()) return std::nullopt;
  const Habits habits(index_, entry);
  Proposal proposal{.entry = &entry, .samples = habits.samples()};
  try {
    if (callable->contract.trusts_input)
      throw Unsupported{"its comment says that its input must be checked first"};
    for (const Caution caution :
         {Caution::none, Caution::plain_input, Caution::bare, Caution::borrowing}) {
      Composition made =
          compose(interface->catalog, habits, *callable, interface->is_cxx, caution, hindsight);
      if (caution == Caution::none) {
        proposal.exposure = exposure_of(*callable, made);
        proposal.core_reach = std::move(made.core_reach);
        proposal.reach = std::move(made.reach);
      }
      Draft draft = named(std::move(made.draft), *callable, *interface);
      draft.ignores_leaks |= caution == Caution::borrowing;
      if (proposal.drafts.empty() || !has_same_core(proposal.drafts.back(), draft))
        proposal.drafts.push_back(std::move(draft));
    }
    proposal.encoders = encoders_for(*callable, *interface, habits);
  } catch (const Unsupported& unsupported) {
    proposal.problem = unsupported.reason;
  }
  return proposal;
}

std::vector<Proposal> Proposer::propose_all(const json::value& focus) {
  std::set<std::string> in_focus;
  for (const json::value& area : array_at(focus, "areas"))
    for (const std::string& name : texts_at(area, "entry_points")) in_focus.insert(name);
  std::vector<const EntryPoint*> entries;
  for (const EntryPoint& entry : index_.entry_points())
    if (entry.input != "object") entries.push_back(&entry);
  // One that only attaches input scores low by itself, and must not be cut.
  rank_by(entries, [&](const EntryPoint* entry) {
    const std::string& name = index_.function(*entry).name;
    return in_focus.contains(name) || has_word(last_name(name), "input source open expr* init");
  });
  keep_first(entries, kMostEntryPoints);

  std::vector<Proposal> proposals;
  for (const EntryPoint* entry : entries) {
    task_.throw_if_stopped();
    if (auto proposal = propose(index_.function(*entry))) proposals.push_back(std::move(*proposal));
  }
  const bool has_library = std::ranges::any_of(
      proposals, [](const Proposal& proposal) { return !proposal.drafts.empty(); });
  for (Proposal& program : propose_programs(*sources_.build(), index_, api_, has_library))
    proposals.push_back(std::move(program));
  return proposals;
}

}  // namespace crs::recon
