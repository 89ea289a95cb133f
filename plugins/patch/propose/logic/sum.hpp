// Integer and pointer expressions as sums, in mathematical integers. Pointers count in elements.
#pragma once

#include <map>

#include "propose/source/syntax.hpp"

namespace crs::propose {

using Number = __int128;
/// What variables stand for, by name.
using Renaming = std::map<std::string, std::string>;

struct Sum;

/// What is not taken further apart: an object, a named constant, a call, or a product or the like.
struct Atom {
  std::string text;  ///< Atoms with the same text are the same.
  Type type = {};
  std::optional<Number> value = {};  ///< Of a named constant.
  std::string op = {};               ///< With `operands`.
  std::vector<Sum> operands;
  const Node* node = nullptr;  ///< Where it was first seen.
};

struct Part {
  Atom atom;
  long long times = 1;
  std::string factor = {};  ///< The name that the code has for `times`, without its sign.
};

struct Sum {
  std::vector<Part> parts;
  Number constant = 0;

  Sum() = default;
  Sum(long long number) : constant(number) {}               // NOLINT(*-explicit-*)
  Sum(Atom atom) : parts{Part{.atom = std::move(atom)}} {}  // NOLINT(*-explicit-*)

  /// The parts that are not named constants.
  std::vector<Part> variables() const;
  /// `constant` and the named constants together.
  Number fixed() const;
  std::optional<Number> value() const;
  long long times(const std::string& atom) const;
  Sum without(const std::string& atom) const;
  /// With `value` in the place of an atom.
  Sum with(const std::string& atom, const Sum& value) const;
  Sum scaled(long long times, const std::string& factor = {}) const;
  /// Nothing unless each part divides.
  std::optional<Sum> divided(long long divisor) const;
  /// The atom, if the sum is just that.
  const Atom* only_atom() const;
  std::string text() const;
};

Sum operator+(Sum a, const Sum& b);
Sum operator-(const Sum& a, const Sum& b);

/// The expression's value, in terms of the values that objects have before it is evaluated.
Sum sum_of(const Node& expression);
Atom product_of(const Atom& a, const Atom& b);
Atom constant_atom(const std::string& text, Number value);
Type size_type();

Sum renamed(const Sum& sum, const Renaming& names);

/// The least and the greatest value of an integer type.
std::pair<Number, Number> range_of(const Type& type);

}  // namespace crs::propose
