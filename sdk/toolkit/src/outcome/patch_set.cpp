#include <algorithm>
#include <crs/toolkit/patch_set.hpp>
#include <crs/toolkit/text.hpp>
#include <set>

namespace crs {
namespace {

/// Where each line starts, and then the text's size.
std::vector<size_t> line_starts(std::string_view text) {
  std::vector<size_t> starts = {0};
  for (size_t at = 0; at < text.size(); ++at)
    if (text[at] == '\n' || at + 1 == text.size()) starts.push_back(at + 1);
  return starts;
}

/// One file with the edits of all its versions. Nothing when two of them change one line.
std::optional<std::string> merged(const std::string& original,
                                  const std::set<std::string>& versions) {
  if (versions.size() == 1) return *versions.begin();
  // By the bytes that they replace, so an insertion comes ahead of what is replaced there.
  std::set<std::tuple<size_t, size_t, std::string>> edits;
  const std::vector<size_t> old_starts = line_starts(original);
  for (const std::string& version : versions) {
    const std::vector<size_t> starts = line_starts(version);
    for (const LineChange& one : changed_lines(original, version)) {
      const size_t first = starts[one.new_first - 1];
      edits.emplace(old_starts[one.old_first - 1], old_starts[one.old_first - 1 + one.old_count],
                    version.substr(first, starts[one.new_first - 1 + one.new_count] - first));
    }
  }
  std::string text;
  size_t done = 0;
  for (const auto& [first, end, replacement] : edits) {
    if (first < done) return std::nullopt;
    text.append(original, done, first - done).append(replacement);
    done = end;
  }
  return text.append(original, done);
}

/// What a patch does to the target, together with those that it goes on top of.
TreeChange change_of(const JudgedPatch& patch, const Patches& patches, const FileReader& read) {
  const auto earlier =
      std::ranges::find(patches, text_at(patch.result, "after"), &JudgedPatch::patch);
  if (earlier == patches.end()) return apply_commits(patch.diff, read);
  const TreeChange below = change_of(**earlier, patches, read);
  TreeChange change = apply_commits(patch.diff, [&](const std::string& path) {
    return below.written.contains(path) ? below.written.at(path) : read(path);
  });
  change.written.insert(below.written.begin(), below.written.end());
  return change;
}

}  // namespace

Patches verified_patches(const Conclusion& conclusion) {
  Patches best;
  for (const FinalBug& bug : conclusion.bugs) {
    const JudgedPatch* patch = bug.best_patch ? &conclusion.patches[*bug.best_patch] : nullptr;
    if (patch && patch->is_verified() && !patch->is_already_applied() &&
        std::ranges::count(best, patch) == 0)
      best.push_back(patch);
  }
  Patches on_top;
  std::erase_if(best, [&](const JudgedPatch* patch) {
    if (patch->result.contains("after")) on_top.push_back(patch);
    return patch->result.contains("after");
  });
  best.insert(best.end(), on_top.begin(), on_top.end());
  return best;
}

std::optional<TreeChange> combined_change(const Patches& patches, const FileReader& read) {
  TreeChange all;
  std::map<std::string, std::set<std::string>> versions;
  for (const JudgedPatch* patch : patches) {
    const auto is_on_top = [&](const JudgedPatch* other) {
      return text_at(other->result, "after") == patch->patch;
    };
    if (patch->result.contains("after") &&
        std::ranges::count(patches, text_at(patch->result, "after"), &JudgedPatch::patch) == 0)
      return std::nullopt;
    if (std::ranges::any_of(patches, is_on_top)) continue;
    TreeChange change = change_of(*patch, patches, read);
    for (const auto& [path, text] : change.written) versions[path].insert(text);
    all.removed.merge(change.removed);
    all.executable.merge(change.executable);
  }
  for (const auto& [path, texts] : versions) {
    const std::optional<std::string> original = read(path);
    const std::optional<std::string> text = merged(original.value_or(""), texts);
    if (!text || all.removed.contains(path) || (!original && texts.size() > 1)) return std::nullopt;
    all.written[path] = *text;
  }
  return all;
}

std::string mark_of(const JudgedPatch& patch) { return sha256(patch.diff).substr(0, 12); }

}  // namespace crs
