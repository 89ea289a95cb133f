#include "repair/conditions.hpp"

#include <algorithm>
#include <deque>

#include "support/catch.hpp"

namespace crs::repair {
namespace {

Term number(const std::string& name, Term::Role role = Term::value) {
  return {role, name, {.of = ValueType::integer, .size = 8, .is_unsigned = true},
          0,    true, role == Term::value};
}

struct Runs {
  std::deque<std::vector<int64_t>> values;
  std::vector<Witness> witnesses;

  void add(Witness::Role role, std::vector<int64_t> visit) {
    witnesses.push_back({role, {values.emplace_back(std::move(visit)).data()}});
  }

  Condition best(const std::vector<Term>& terms) const {
    const auto found =
        infer_conditions(terms, witnesses, [](const std::string& p) { return "!" + p; });
    REQUIRE(!found.empty());
    return *std::min_element(
        found.begin(), found.end(),
        [](const Condition& a, const Condition& b) { return a.cost + a.doubt < b.cost + b.doubt; });
  }
};

}  // namespace

TEST_CASE("a bound on a sum is inferred, with the amount that fits") {
  Runs runs;
  runs.add(Witness::required, {5, 4, 8});
  for (int at = 0; at <= 8; ++at)
    for (int count = 1; count < 12; count += 3)
      runs.add(at + count > 8 ? Witness::variant : Witness::clean, {at, count, 8});
  const Condition best = runs.best({number("at"), number("count"), number("size")});
  CHECK(best.text == "at + count > size");
  CHECK(best.clamp == "count = size - at;");
  CHECK(best.doubt == 0);
}

TEST_CASE("the crashing and clean runs at a boundary choose the comparison") {
  const std::vector<Term> terms = {number("index"), number("LIMIT", Term::constant)};
  const Witness::Role at_limit = GENERATE(Witness::variant, Witness::clean);
  Runs runs;
  runs.add(Witness::required, {20, 16});
  runs.add(Witness::variant, {-1, 16});
  runs.add(at_limit, {16, 16});
  runs.add(Witness::clean, {15, 16});
  CHECK(runs.best(terms).text == (at_limit == Witness::clean ? "index > LIMIT" : "index >= LIMIT"));
}

TEST_CASE("two causes make a condition of two parts") {
  Runs runs;
  runs.add(Witness::required, {9, 3, 8});
  runs.add(Witness::required, {3, 9, 8});
  for (int x = 1; x <= 8; ++x)
    for (int y = 1; y <= 8; ++y) runs.add(Witness::clean, {x, y, 8});
  CHECK(runs.best({number("x"), number("y"), number("size")}).text == "x > size || y > size");
}

TEST_CASE("nothing is inferred from values that do not tell runs apart") {
  Runs runs;
  runs.add(Witness::required, {3, 8});
  for (int i = 0; i < 20; ++i) runs.add(Witness::clean, {3, 8});
  CHECK(infer_conditions({number("x"), number("size")}, runs.witnesses, {}).empty());
}

}  // namespace crs::repair
