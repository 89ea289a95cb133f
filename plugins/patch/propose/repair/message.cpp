#include "propose/repair/message.hpp"

#include <crs/toolkit/text.hpp>

namespace crs::propose {
namespace {

constexpr size_t kWidth = 72;

std::string wrapped(const std::string& paragraph) {
  std::string text;
  size_t column = 0;
  for (const std::string_view word : split(paragraph, ' ')) {
    const bool fits = column + 1 + word.size() <= kWidth;
    if (column > 0) text += fits ? ' ' : '\n';
    column = (column > 0 && fits ? column + 1 : 0) + word.size();
    text += word;
  }
  return text;
}

}  // namespace

std::string commit_message(const std::vector<Reason>& reasons, const CrashReport& crash) {
  const Reason& first = reasons.at(0);
  std::string subject = first.explanation.subject + " in " + first.function;
  if (subject.size() > kWidth) subject = "Fix a " + crash.kind + " in " + first.function;
  std::vector<std::string> paragraphs = {subject};
  for (const Reason& reason : reasons)
    paragraphs.push_back(wrapped(reason.explanation.cause + " " + reason.explanation.effect));
  paragraphs.push_back(wrapped("The crash was: " + describe(crash) + "."));
  return join(paragraphs, "\n\n");
}

}  // namespace crs::propose
