// Adds many small pieces of code to source files, and keeps those that compile. Nothing is
// removed and no line is added, so a crash in woven code has the original's line numbers.
#pragma once

#include <crs/toolkit/build.hpp>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "repair/syntax.hpp"

namespace crs::repair {

/// A piece of code on one line. Pieces with one number are left out together.
struct Piece {
  int number = 0;
  std::string text;
};

/// `open`, the pieces and `middle` go before the span, and `close` after it.
struct Wrap {
  const SourceFile* file = nullptr;
  Span span;
  /// Of two wraps of one span, that with the lower layer is outside.
  int layer = 0;
  std::string open = {};
  std::vector<Piece> pieces = {};
  std::string middle = {};
  std::string close = {};
};

class Weave {
 public:
  /// Its pieces join those of an earlier wrap of the same span and layer.
  void add(Wrap wrap);

  /// The files' new text. It declares the functions of repair_server.c.
  Changes render();

  /// Leaves out the pieces that a compiler's errors, about the last rendering, point at. False
  /// when they point at none.
  bool drop_errors(std::string_view log);

  /// Renders and rebuilds until it compiles. Throws BuildError when it never does.
  Build compile(const Build& base);

  bool is_dropped(int number) const { return dropped_.contains(number); }

 private:
  struct Placed {
    const Wrap* wrap;
    int line;
    Span columns;
    int number;
  };

  std::set<int> culprits(const std::string& name, int line, const std::set<size_t>& columns) const;
  std::string render(const SourceFile& file, const std::vector<const Wrap*>& wraps);

  std::map<std::tuple<std::string, size_t, size_t, int>, Wrap> wraps_;
  std::set<int> dropped_;
  std::vector<Placed> placed_;
};

}  // namespace crs::repair
