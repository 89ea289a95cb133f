#include "repair/weave.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::repair {
namespace {

constexpr std::string_view kDeclarations = R"(#ifdef __cplusplus
extern "C" {
#endif
int crs_edit(int);
void crs_visit(int);
int crs_probe(int);
int crs_term(int);
void crs_value(long long);
int crs_outcome(int, int);
#ifdef __cplusplus
}
#endif
#line 1
)";

}  // namespace

void Weave::add(Wrap wrap) {
  // In this order a wrap comes before those inside it. An empty one belongs to the code before.
  const size_t rank = wrap.span.begin == wrap.span.end ? 0 : ~wrap.span.end;
  const auto key = std::tuple(wrap.file->path, wrap.span.begin, rank, wrap.layer);
  if (const auto known = wraps_.find(key); known != wraps_.end())
    known->second.pieces.insert(known->second.pieces.end(), wrap.pieces.begin(), wrap.pieces.end());
  else
    wraps_.emplace(key, std::move(wrap));
}

Changes Weave::render() {
  placed_.clear();
  std::map<const SourceFile*, std::vector<const Wrap*>> by_file;
  for (const auto& [key, wrap] : wraps_)
    if (std::any_of(wrap.pieces.begin(), wrap.pieces.end(),
                    [&](const Piece& piece) { return !is_dropped(piece.number); }))
      by_file[wrap.file].push_back(&wrap);
  Changes changes;
  for (const auto& [file, wraps] : by_file) changes[file->path] = render(*file, wraps);
  return changes;
}

std::string Weave::render(const SourceFile& file, const std::vector<const Wrap*>& wraps) {
  std::string text(kDeclarations);
  size_t copied = file.text.size() - without_bom(file.text).size();
  size_t line_start = text.size();
  const auto copy_to = [&](size_t offset) {
    const std::string_view part = file.at({copied, std::max(copied, offset)});
    if (const size_t newline = part.rfind('\n'); newline != std::string_view::npos)
      line_start = text.size() + newline + 1;
    text += part;
    copied += part.size();
  };
  std::vector<const Wrap*> unclosed;
  const auto close_up_to = [&](size_t offset) {
    for (; !unclosed.empty() && unclosed.back()->span.end <= offset; unclosed.pop_back()) {
      copy_to(unclosed.back()->span.end);
      text += unclosed.back()->close;
    }
  };
  for (const Wrap* wrap : wraps) {
    close_up_to(wrap->span.begin);
    copy_to(wrap->span.begin);
    text += wrap->open;
    for (const Piece& piece : wrap->pieces) {
      if (is_dropped(piece.number)) continue;
      const size_t column = text.size() - line_start + 1;
      placed_.push_back(
          {wrap, file.line_of(copied), {column, column + piece.text.size()}, piece.number});
      text += piece.text;
    }
    text += wrap->middle;
    unclosed.push_back(wrap);
  }
  close_up_to(file.text.size());
  copy_to(file.text.size());
  return text;
}

std::set<int> Weave::culprits(const std::string& name, int line,
                              const std::set<size_t>& columns) const {
  std::set<int> holding;
  std::map<int, std::set<int>> by_layer;
  for (const Placed& piece : placed_) {
    if (piece.line != line || !piece.wrap->file->path.ends_with(name)) continue;
    by_layer[piece.wrap->layer].insert(piece.number);
    const auto column = columns.lower_bound(piece.columns.begin);
    if (column != columns.end() && piece.columns.holds(*column)) holding.insert(piece.number);
  }
  // An error beside the pieces comes from an innermost wrap, which changed a type.
  return holding.empty() && !by_layer.empty() ? by_layer.rbegin()->second : holding;
}

bool Weave::drop_errors(std::string_view log) {
  static const RE2 kError(R"(([^/]+):(\d+):(\d+): (?:fatal )?error:)");
  const size_t before = dropped_.size();
  std::map<std::pair<std::string, int>, std::set<size_t>> errors;
  for (const std::string_view message : lines_of(log)) {
    std::string name;
    int line = 0;
    size_t column = 0;
    if (RE2::PartialMatch({message.data(), message.size()}, kError, &name, &line, &column))
      errors[{name, line}].insert(column);
  }
  // C lets a call of an unknown function through to the linker.
  static const RE2 kUndefined(R"(undefined (?:symbol: |reference to .)(\w+))");
  re2::StringPiece rest(log.data(), log.size());
  for (std::string symbol; RE2::FindAndConsume(&rest, kUndefined, &symbol);)
    for (const auto& [key, wrap] : wraps_)
      for (const Piece& piece : wrap.pieces)
        if (contains(piece.text, symbol)) dropped_.insert(piece.number);
  for (const auto& [place, columns] : errors)
    dropped_.merge(culprits(place.first, place.second, columns));
  // An error with no piece on its line usually follows from another, so it is judged last.
  for (auto error = errors.begin(); error != errors.end() && dropped_.size() == before; ++error) {
    const Wrap* nearest = nullptr;
    for (const Placed& piece : placed_)
      if (piece.line < error->first.second && piece.wrap->file->path.ends_with(error->first.first))
        nearest = piece.wrap;
    for (const Piece& piece : nearest ? nearest->pieces : std::vector<Piece>())
      dropped_.insert(piece.number);
  }
  return dropped_.size() > before;
}

Build Weave::compile(const Build& base) {
  constexpr int kAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    try {
      return base.rebuild({.changes = render()});
    } catch (const BuildError& error) {
      base.task().debug("some edits do not compile:\n" + head(error.log, 300));
      if (attempt == kAttempts || !drop_errors(error.log)) throw;
    }
  }
}

}  // namespace crs::repair
