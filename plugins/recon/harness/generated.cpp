#include "harness/generated.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>
#include <crs/toolkit/threat_model.hpp>

#include "survey/threats/areas.hpp"

namespace crs::recon {
namespace {

std::string notes_on(const std::vector<Proposal>& proposals, const Generated& made) {
  std::string text =
      "# Generated harnesses\n\nEach was built and run before it was kept. For OSS-Fuzz, put "
      "these files in `$SRC` and the library in `$SRC/project`.\n\n"
      "| Entry point | Outcome |\n|---|---|\n";
  const auto row = [&](const Proposal& proposal, const std::string& outcome) {
    text += fmt::format(
        "| {} | {} |\n",
        inline_markdown("`" + proposal.entry->name + "` at " + place_of(*proposal.entry)),
        inline_markdown(outcome));
  };
  for (const Attempt& one : made.kept) {
    row(*one.proposal, fmt::format("`{}` reached {} of the library's edges in its trial",
                                   one.draft.file(), one.result.edges));
    for (const auto& [call, reason] : one.result.left_out)
      row(*one.proposal, fmt::format("Left out {}: {}", call, reason));
  }
  for (const Recheck& one : made.rechecks)
    row(*one.plain->proposal, fmt::format("`{}` adds the {} check, which failed in its trial",
                                          one.copy.file, one.copy.check));
  for (const Attempt& one : made.failed) row(*one.proposal, "Not kept: " + one.result.problem);
  for (const Proposal& proposal : proposals)
    if (proposal.drafts.empty()) row(proposal, "Not written: " + proposal.problem);
  return text;
}

}  // namespace

std::string dictionary_for(const Proposal& proposal) {
  return dictionary_of({proposal.core_reach.begin(), proposal.core_reach.end()});
}

void emit_harnesses(const Task& task, const Build& build, const std::vector<Proposal>& proposals,
                    const Generated& made) {
  task.emit("harness-file/1", notes_on(proposals, made), {{"file", "README.md"}});
  if (made.kept.empty()) {
    if (build.harnesses().empty())
      task.warn(
          "no harness could be generated; harnesses/README.md says what was tried. Give "
          "one with --input harness=FILE");
    return;
  }
  std::vector<std::string> names;
  for (const Attempt& one : made.kept) {
    const Draft& draft = one.draft;
    task.emit("harness/1", one.result.source,
              {{"name", draft.name},
               {"file", draft.file()},
               {"entry_points", join(draft.entry_points, ",")}});
    if (const std::string words = dictionary_for(*one.proposal); !words.empty())
      task.emit("harness-file/1", words, {{"file", draft.name + ".dict"}});
    for (const std::string& seed : one.result.seeds)
      task.emit("seed/1", seed, {{"harness", draft.name}});
    // What one harness had the library write may be in the format that another reads.
    for (const std::string& seed : made.written)
      task.emit("seed/1", std::string(draft.choice_bytes, 0) + seed, {{"harness", draft.name}});
    names.push_back(draft.name);
  }
  for (const auto& [plain, copy, failing] : made.rechecks) {
    task.emit("harness/1", copy.source, {{"name", copy.name}, {"file", copy.file}});
    for (const auto* seeds : {&plain->result.seeds, &failing})
      for (const std::string& seed : *seeds) task.emit("seed/1", seed, {{"harness", copy.name}});
  }
  task.emit("harness-file/1",
            "#!/bin/bash -eu\n# Builds the harnesses in $SRC, with the library in $SRC/project.\n"
            "cd \"$SRC/project\"\n" +
                build.build_script(names, "\"$SRC\"") +
                "find \"$SRC\" -maxdepth 1 -name '*.dict' -exec cp {} \"$OUT\" \\;\n",
            {{"file", "build.sh"}});
}

}  // namespace crs::recon
