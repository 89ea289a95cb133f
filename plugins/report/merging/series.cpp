#include "merging/series.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/base64.hpp>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/git.hpp>
#include <crs/toolkit/patch_set.hpp>
#include <crs/toolkit/text.hpp>

#include "documents/escape.hpp"

namespace crs::report {
namespace {

constexpr size_t kWidth = 72;
constexpr size_t kLongestName = 52;

std::string wrapped(const std::string& text, const std::string& indent = {}) {
  std::string lines, line;
  const std::string flat = replace_all(text, "\n", " ");
  for (const std::string_view word : split(flat, ' ')) {
    if (!trim(line).empty() && line.size() + word.size() >= kWidth) {
      lines += line + "\n";
      line = indent;
    }
    line.append(line.empty() || line == indent ? "" : " ").append(word);
  }
  return lines + line;
}

struct Message {
  std::string subject;
  std::string body;
};

Message message_of(const JudgedPatch& patch, const Conclusion& conclusion) {
  const std::string why(trim(visible(text_at(patch.result, "rationale"))));
  const size_t end = why.find('\n');
  Message message = end != std::string::npos && why.substr(end).starts_with("\n\n")
                        ? Message{why.substr(0, end), why.substr(end + 2)}
                        : Message{"", wrapped(why)};
  for (const FinalBug& final : conclusion.bugs) {
    if (!final.best_patch || &conclusion.patches[*final.best_patch] != &patch) continue;
    const std::string title = replace_all(visible(final.bug.title), "\n", " ");
    const std::string function = text_at(final.bug.finding, "function", final.bug.file);
    if (message.subject.empty())
      message.subject = visible(fmt::format("Fix the {} in {}", final.bug.category, function));
    message.body += "\n\n" + wrapped(fmt::format("Fixes crs bug {}: {}.",
                                                 short_identity(final.bug.identity), title));
  }
  return message;
}

/// git takes the first line that looks like a diff, or like another mail, for the message's end.
std::string defused(std::string body) {
  static const RE2 marker(R"((?m)^(---|diff -|Index: |From[ :]|Subject:|Date:|\[PATCH))");
  RE2::GlobalReplace(&body, marker, R"( \1)");
  return body;
}

std::string mail_of(const Message& message, const std::string& number, const std::string& diff) {
  std::string text = defused(std::string(trim(message.body))) + "\n---\n" + diff;
  // git am drops the carriage returns that it can see.
  const bool is_encoded = contains(diff, "\r");
  if (is_encoded) {
    const std::string encoded = to_base64(text);
    text.clear();
    for (size_t at = 0; at < encoded.size(); at += kWidth)
      text += encoded.substr(at, kWidth) + "\n";
  }
  return fmt::format(
      "From {:040} Mon Sep 17 00:00:00 2001\nFrom: crs <crs@localhost>\nSubject: [PATCH{}] {}\n"
      "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n"
      "Content-Transfer-Encoding: {}\n\n{}",
      0, number, replace_all(message.subject, "\n", " "), is_encoded ? "base64" : "8bit", text);
}

std::string file_name_of(size_t number, std::string subject) {
  static const RE2 others(R"(\W+)");
  RE2::GlobalReplace(&subject, others, "-");
  return fmt::format("{:04}-{}.patch", number, subject.substr(0, kLongestName));
}

class Series {
 public:
  explicit Series(const Task& task)
      : target_(task.input("target/1").path()), top_(git_prefix(task)) {}

  /// The diff from the patches `before` to those and `patch`. Nothing when they clash.
  std::optional<std::string> step(Patches before, const JudgedPatch& patch) const {
    try {
      const std::optional<TreeChange> old = combined_change(before, read_);
      before.push_back(&patch);
      const std::optional<TreeChange> now = combined_change(before, read_);
      return old && now ? std::optional(diff_between(*old, *now)) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;  // As for a patch to a generated file.
    }
  }

 private:
  /// Paths start at the top of the repository, wherever git am is run.
  std::string diff_between(const TreeChange& old, const TreeChange& now) const {
    TreeChange change;
    for (const auto& [path, text] : now.written)
      if (!old.written.contains(path) || old.written.at(path) != text)
        change.written[top_ + path] = text;
    for (const std::string& path : now.removed)
      if (!old.removed.contains(path)) change.removed.insert(top_ + path);
    for (const std::string& path : now.executable)
      if (!old.executable.contains(path)) change.executable.insert(top_ + path);
    return make_tree_diff(change, [&](const std::string& full) {
      const std::string path = full.substr(top_.size());
      return old.written.contains(path) ? old.written.at(path) : read_(path);
    });
  }

  fs::path target_;
  std::string top_;
  FileReader read_ = [this](const std::string& path) { return read_inside(target_, path); };
};

Patches below(const JudgedPatch& patch, const Conclusion& conclusion) {
  const auto earlier =
      std::ranges::find(conclusion.patches, text_at(patch.result, "after"), &JudgedPatch::patch);
  if (earlier == conclusion.patches.end()) return {};
  Patches all = below(*earlier, conclusion);
  all.push_back(&*earlier);
  return all;
}

void emit_for_review(const Task& task, const Conclusion& conclusion, const Series& series,
                     Patches done) {
  const TemporaryFolder folder(task.scratch());
  size_t count = 0;
  for (const FinalBug& final : conclusion.bugs) {
    const JudgedPatch* patch = final.best_patch ? &conclusion.patches[*final.best_patch] : nullptr;
    if (!patch || !patch->passed() || patch->is_already_applied() ||
        std::ranges::count(done, patch))
      continue;
    done.push_back(patch);
    const Patches earlier = below(*patch, conclusion);
    const std::optional<std::string> diff = series.step(earlier, *patch);
    Message message = message_of(*patch, conclusion);
    std::vector<std::string> doubts = patch->doubts();
    if (doubts.empty()) doubts = {"It is verified alone, but not together with those in series/."};
    if (!earlier.empty())
      doubts.push_back("It goes on top of: " + message_of(*earlier.back(), conclusion).subject);
    message.body += "\n\nNeeds review:";
    for (const std::string& doubt : doubts)
      message.body += "\n" + wrapped("- " + visible(doubt), "  ");
    if (diff)
      write_file(folder / file_name_of(++count, message.subject), mail_of(message, "", *diff));
  }
  if (count > 0) task.emit_path("commits/1", folder.path(), {{"name", "needs-review"}});
}

}  // namespace

void emit_series(const Task& task, const Conclusion& conclusion) {
  const Series series(task);
  const auto together = task.optional_input("patch-set/1");
  Patches chosen;
  std::vector<std::string> diffs;
  for (const JudgedPatch* patch : verified_patches(conclusion)) {
    if (together && !contains(together->label("diffs"), mark_of(*patch))) continue;
    const std::optional<std::string> diff = series.step(chosen, *patch);
    if (!diff || diff->empty()) continue;
    chosen.push_back(patch);
    diffs.push_back(*diff);
  }
  const TemporaryFolder folder(task.scratch());
  for (size_t i = 0; i < chosen.size(); ++i) {
    const Message message = message_of(*chosen[i], conclusion);
    write_file(folder / file_name_of(i + 1, message.subject),
               mail_of(message, fmt::format(" {}/{}", i + 1, chosen.size()), diffs[i]));
  }
  if (!chosen.empty()) task.emit_path("commits/1", folder.path(), {{"name", "series"}});
  emit_for_review(task, conclusion, series, chosen);
}

}  // namespace crs::report
