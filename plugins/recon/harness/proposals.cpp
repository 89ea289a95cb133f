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
constexpr size_t kMostHeaders = 8;

/// Reading from memory is the fastest, and shows a read past the end of the input.
double input_factor(const Callable& entry) {
  const Role role = entry.any_input()->role;
  if (role == Role::buffer) return 1;
  if (role == Role::text || role == Role::container || role == Role::reader) return 0.85;
  return role == Role::path || role == Role::descriptor ? 0.5 : 0.7;
}

double exposure_of(const Callable& entry, const Composition& composition) {
  const bool parses = std::ranges::any_of(composition.draft.entry_points, is_parsing_name);
  const bool stores = has_word(last_name(entry.name), "set add append insert");
  const double purpose = is_writing_name(entry.name) ? 0.1 : parses ? 1 : stores ? 0.03 : 0.3;
  // Each parameter and each further word of the name is a special case to get wrong.
  const double extras = entry.parameters.size() + words_of(last_name(entry.name)).size();
  return purpose * input_factor(entry) / (1 + 0.12 * extras);
}

class Proposer {
 public:
  Proposer(const Task& task, const Sources& sources, const SourceIndex& index)
      : sources_(sources),
        index_(index),
        api_(parse_json(task.input("source-api/1"))),
        parser_(task.scratch(), sources.folders()) {
    for (const json::value& item : array_at(api_, "functions"))
      headers_[&index.functions().at(integer_at(item, "function"))] = text_at(item, "header");
  }

  const json::value& api() const { return api_; }

  std::optional<Proposal> propose(const SourceFunction& entry) {
    const auto header = headers_.find(&entry);
    if (header == headers_.end()) return std::nullopt;
    const Header* parsed = open(header->second, entry);
    const Callable* callable = parsed ? parsed->catalog.find(entry) : nullptr;
    if (!callable || !callable->any_input()) return std::nullopt;
    const Habits habits(index_, entry);
    Proposal proposal{.entry = &entry, .samples = habits.samples()};
    try {
      if (callable->contract.trusts_input)
        throw Unsupported{"its comment says that its input must be checked first"};
      for (const Caution caution : {Caution::none, Caution::plain_input, Caution::bare}) {
        Composition made = compose(parsed->catalog, habits, *callable, parsed->is_cxx, caution);
        if (caution == Caution::none) {
          proposal.exposure = exposure_of(*callable, made);
          proposal.core_reach = std::move(made.core_reach);
          proposal.reach = std::move(made.reach);
        }
        add_draft(proposal, std::move(made.draft), *parsed);
      }
    } catch (const Unsupported& unsupported) {
      proposal.problem = unsupported.reason;
    }
    return proposal;
  }

 private:
  struct Header {
    Catalog catalog;
    std::string spelling;
    bool is_cxx;
    bool has_exceptions;
  };

  const Header* open(const std::string& path, const SourceFunction& entry) {
    if (const auto known = parsed_.find(path); known != parsed_.end()) return &known->second;
    static const RE2 plain_path(R"([\w./+ -]+)");
    if (parsed_.size() == kMostHeaders || !RE2::FullMatch(path, plain_path)) return nullptr;
    const std::vector<std::string> flags = safe_flags(sources_.build()->parse_flags(entry.file));
    const bool is_cxx = std::ranges::count(flags, "-xc++") > 0;
    const std::string probe = fmt::format(
        "#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include \"{}\"\n",
        sources_.file(path).string());
    Ast ast = parser_.parse(sources_.root() / "crs-probe.c", flags, probe,
                            CXTranslationUnit_SkipFunctionBodies);
    Header header{Catalog(std::move(ast), index_, api_, *sources_.build()),
                  include_spelling(path, flags), is_cxx, is_cxx && throws(entry)};
    return &parsed_.emplace(path, std::move(header)).first->second;
  }

  bool throws(const SourceFunction& entry) const {
    static const RE2 sign(R"(\bthrow\b|\bstd::)", RE2::Latin1);
    const std::vector<std::string> flags = sources_.build()->parse_flags(entry.file);
    return std::ranges::count(flags, "-fno-exceptions") == 0 &&
           std::ranges::any_of(index_.files(), [&](const IndexedFile& file) {
             return RE2::PartialMatch(sources_.build()->read(file.path).value_or(""), sign);
           });
  }

  /// As short as the library's include folders allow.
  std::string include_spelling(const std::string& path,
                               const std::vector<std::string>& flags) const {
    static const RE2 folder_flag("-(?:I|isystem|iquote)(.+)");
    const std::string file = sources_.file(path).lexically_normal();
    std::string best;
    for (const std::string& flag : flags) {
      std::string folder;
      if (!RE2::FullMatch(flag, folder_flag, &folder)) continue;
      folder = (fs::path(folder) / "").lexically_normal();
      if (file.starts_with(folder) && (best.empty() || file.size() - folder.size() < best.size()))
        best = file.substr(folder.size());
    }
    // By its bare name, an installed copy of the library could answer instead.
    return best.empty() ? "../project/" + path : best;
  }

  static void add_draft(Proposal& proposal, Draft draft, const Header& header) {
    static const RE2 other_characters("[^a-z0-9_]+");
    draft.name = lower(proposal.entry->name);
    RE2::GlobalReplace(&draft.name, other_characters, "_");
    draft.name += "_fuzzer";
    draft.header = header.spelling;
    draft.catches = header.has_exceptions;
    draft.summary = "Fuzzes " + join(draft.entry_points, " and ") + ".";
    if (proposal.drafts.empty() ||
        render(proposal.drafts.back(), {}, false).text != render(draft, {}, false).text)
      proposal.drafts.push_back(std::move(draft));
  }

  const Sources& sources_;
  const SourceIndex& index_;
  const json::value api_;
  SourceParser parser_;
  std::map<const SourceFunction*, std::string> headers_;
  std::map<std::string, Header> parsed_;
};

}  // namespace

std::vector<Proposal> propose_harnesses(const Task& task, const Sources& sources,
                                        const SourceIndex& index, const json::value& focus) {
  std::set<std::string> named;
  for (const json::value& area : array_at(focus, "areas"))
    for (const std::string& name : texts_at(area, "entry_points")) named.insert(name);
  std::vector<const EntryPoint*> entries;
  for (const EntryPoint& entry : index.entry_points())
    if (entry.input != "object") entries.push_back(&entry);
  // One that only attaches input scores low by itself, and must not be cut.
  rank_by(entries, [&](const EntryPoint* entry) {
    const std::string& name = index.function(*entry).name;
    return named.contains(name) || has_word(last_name(name), "input source open");
  });
  keep_first(entries, kMostEntryPoints);

  Proposer proposer(task, sources, index);
  std::vector<Proposal> proposals;
  for (const EntryPoint* entry : entries) {
    task.throw_if_stopped();
    if (auto proposal = proposer.propose(index.function(*entry)))
      proposals.push_back(std::move(*proposal));
  }
  const bool has_library = std::ranges::any_of(
      proposals, [](const Proposal& proposal) { return !proposal.drafts.empty(); });
  for (Proposal& program : propose_programs(*sources.build(), index, proposer.api(), has_library))
    proposals.push_back(std::move(program));
  return proposals;
}

}  // namespace crs::recon
