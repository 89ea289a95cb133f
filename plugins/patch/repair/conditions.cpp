#include "repair/conditions.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstdint>

#include "repair/cheapest.hpp"

namespace crs::repair {
namespace {

constexpr int kNone = -1;

/// `left + addend RELATION right`, over the indexes of terms. An absent term is zero.
struct Predicate {
  enum Relation { above, at_least, equal, unequal };
  int left = kNone;
  Relation relation = equal;
  int right = kNone;
  int addend = kNone;
  double cost = 0;
  /// The project wrote it or prepared for it, so it may well hold in runs that got away with it.
  bool is_attested = false;

  unsigned unsigned_terms = 0;  ///< A bit each for left, addend and right.
  uint64_t covers = 0;          ///< A bit for each crashing witness.
  double noise = 0;             ///< The doubt that clean witnesses cast.

  bool holds(const int64_t* values) const {
    // Sizes that have wrapped around compare as the large numbers that they are.
    __extension__ using Wide = __int128;
    const auto at = [&](int term, bool is_unsigned) -> Wide {
      if (term == kNone) return 0;
      return is_unsigned ? Wide(static_cast<uint64_t>(values[term])) : Wide(values[term]);
    };
    const Wide sum = at(left, unsigned_terms & 1) + at(addend, unsigned_terms & 2);
    const Wide limit = at(right, unsigned_terms & 4);
    if (relation == above) return sum > limit;
    if (relation == at_least) return sum >= limit;
    return (sum == limit) == (relation == equal);
  }

  bool holds(const Witness& witness) const {
    const int64_t* const* visit = witness.visits.data();
    for (size_t left_over = witness.visits.size(); left_over > 0; --left_over)
      if (holds(*visit++)) return true;
    return false;
  }
};

class Inference {
 public:
  Inference(const std::vector<Term>& terms, const std::vector<Witness>& witnesses,
            const std::function<std::string(const std::string&)>& null_test)
      : terms_(terms), null_test_(null_test) {
    for (const Witness& witness : witnesses) {
      if (witness.role >= Witness::clean) {
        if (!witness.visits.empty()) clean_.push_back(&witness);
      } else if (crashing_.size() < 64) {
        masks_[witness.role] |= uint64_t{1} << crashing_.size();
        crashing_.push_back(&witness);
      }
    }
  }

  std::vector<Condition> run() {
    if (crashing_.empty() || crashing_[0]->visits.empty()) return {};
    const int count = static_cast<int>(terms_.size());
    for (int a = 0; a < count; ++a) {
      if (terms_[a].text.empty()) continue;
      try_alone(a);
      for (int b = 0; b < count; ++b)
        if (are_comparable(a, b)) try_pair(a, b);
    }
    std::vector<Condition> conditions = singles();
    for (Condition& both : unions()) conditions.push_back(std::move(both));
    return conditions;
  }

 private:
  bool is_operand(int term) const {
    return !terms_[term].text.empty() && terms_[term].role != Term::test &&
           terms_[term].type.is_scalar();
  }

  bool are_comparable(int a, int b) const {
    if (a == b || !is_operand(a) || !is_operand(b)) return false;
    const Term &left = terms_[a], &right = terms_[b];
    if (!left.is_focus && !right.is_focus && !right.is_bound && !right.is_unused) return false;
    if (left.role == Term::constant && right.role == Term::constant) return false;
    if (!left.type.matches(right.type)) return false;
    if (left.type.of == ValueType::integer) return true;
    // Only pointers into one object have an order.
    const int64_t* values = crashing_[0]->visits.back();
    const uint64_t apart = static_cast<uint64_t>(values[a]) - static_cast<uint64_t>(values[b]);
    return values[a] != 0 && values[b] != 0 && apart + (1 << 20) < (2 << 20);
  }

  void try_alone(int a) {
    const Term& term = terms_[a];
    if (term.role == Term::test) {
      consider({a, Predicate::unequal, kNone, kNone, term.cost, true});
      consider({a, Predicate::equal, kNone, kNone, term.cost, true});
    }
    if (term.role != Term::value || !term.type.is_scalar()) return;
    const double cost = std::max(term.cost, 0.0) + (term.is_focus ? 0 : 1);
    const bool is_pointer = term.type.of == ValueType::pointer;
    consider({a, Predicate::equal, kNone, kNone, cost + (is_pointer ? 0.4 : 0.9)});
    consider({a, Predicate::unequal, kNone, kNone, cost + 2.2});
    if (!is_pointer && !term.type.is_unsigned)
      consider({kNone, Predicate::above, a, kNone, cost + 1});
  }

  void try_pair(int a, int b) {
    const Term &left = terms_[a], &right = terms_[b];
    // What goes wrong is that something that varies passes a limit, and seldom the reverse.
    const bool is_reversed = left.is_unused || left.role == Term::constant;
    const double cost = 1.3 + (is_reversed ? std::max(left.cost, 0.0) + 0.5 : left.cost) +
                        right.cost - (right.is_bound ? 0.9 : 0);
    const bool is_attested = right.is_unused;
    consider({a, Predicate::above, b, kNone, cost, is_attested});
    consider({a, Predicate::at_least, b, kNone, cost + 0.05, is_attested});
    if (is_reversed) return;
    if (!is_attested && a < b && right.role == Term::value) {
      consider({a, Predicate::equal, b, kNone, cost + 0.7});
      consider({a, Predicate::unequal, b, kNone, cost + 1.2});
    }
    if (!left.is_focus || is_attested) return;
    for (int c = 0; c < static_cast<int>(terms_.size()); ++c) {
      const Term& addend = terms_[c];
      if (c == a || c == b || !is_operand(c) || addend.type.of != ValueType::integer) continue;
      if (!addend.is_focus && addend.role != Term::constant) continue;
      const double longer = cost + 0.9 + std::max(addend.cost, 0.0);
      if (longer > 4.2) continue;
      consider({a, Predicate::above, b, c, longer});
      consider({a, Predicate::at_least, b, c, longer + 0.2});
    }
  }

  void consider(Predicate predicate) {
    unsigned bit = 1;
    for (const int term : {predicate.left, predicate.addend, predicate.right}) {
      if (term != kNone && terms_[term].type.is_unsigned) predicate.unsigned_terms |= bit;
      bit *= 2;
    }
    if (predicate.addend != kNone && !predicate.holds(*crashing_[0])) return;
    if (!measure_noise(predicate)) return;
    for (size_t i = 0; i < crashing_.size(); ++i)
      if (predicate.holds(*crashing_[i])) predicate.covers |= uint64_t{1} << i;
    if (predicate.covers) found_.push_back(predicate);
  }

  bool measure_noise(Predicate& predicate) const {
    const size_t limit =
        predicate.is_attested ? clean_.size() - clean_.size() / 8 : 2 + clean_.size() / 8;
    size_t held = 0;
    bool on_valid = false;
    for (const Witness* witness : clean_) {
      if (!predicate.holds(*witness)) continue;
      if (++held > limit) return false;
      on_valid |= witness->role == Witness::valid;
    }
    // With no clean run through here, any condition separates, and most switch a feature off.
    if (clean_.empty()) predicate.cost += predicate.is_attested ? 2 : 3;
    if (held == 0) return true;
    const double share = static_cast<double>(held) / static_cast<double>(clean_.size());
    predicate.noise = (1 + 4 * share + (on_valid ? 1.5 : 0)) * (predicate.is_attested ? 0.5 : 1);
    return true;
  }

  double missed(uint64_t covers, Witness::Role role) const {
    const uint64_t wanted = masks_[role];
    return wanted ? static_cast<double>(std::popcount(wanted & ~covers)) / std::popcount(wanted)
                  : 0;
  }

  double doubt_of(uint64_t covers) const {
    const double variants = missed(covers, Witness::variant);
    return (variants > 0 ? 1.5 + 5 * variants : 0) + 4 * missed(covers, Witness::neighbour);
  }

  std::vector<Condition> singles() {
    std::vector<Predicate> whole;
    for (const Predicate& predicate : found_)
      if (missed(predicate.covers, Witness::required) == 0) whole.push_back(predicate);
    keep_cheapest(whole, 7,
                  [&](const Predicate& p) { return p.cost + p.noise + doubt_of(p.covers); });
    std::vector<Condition> conditions;
    for (const Predicate& p : whole)
      conditions.push_back({text_of(p), p.cost, p.noise + doubt_of(p.covers), clamp_of(p),
                            p.left != kNone && terms_[p.left].origin ? &terms_[p.left] : nullptr});
    return conditions;
  }

  /// Two predicates that between them cover what neither does alone.
  std::vector<Condition> unions() {
    std::vector<Predicate> parts = found_;
    keep_cheapest(parts, 60, [&](const Predicate& p) {
      return p.cost + p.noise + 3 * missed(p.covers, Witness::variant);
    });
    struct Pair {
      const Predicate *a, *b;
      double cost, doubt;
    };
    std::vector<Pair> pairs;
    for (size_t i = 0; i < parts.size(); ++i)
      for (size_t j = i + 1; j < parts.size(); ++j) {
        const Predicate &a = parts[i], &b = parts[j];
        const uint64_t covers = a.covers | b.covers;
        if (covers == a.covers || covers == b.covers || missed(covers, Witness::required) > 0)
          continue;
        pairs.push_back({&a, &b, std::max(a.cost, 0.0) + std::max(b.cost, 0.0) + 0.5,
                         std::max(a.noise, b.noise) + doubt_of(covers)});
      }
    keep_cheapest(pairs, 4, [](const Pair& pair) { return pair.cost + pair.doubt; });
    std::vector<Condition> conditions;
    for (const Pair& pair : pairs) {
      const std::string a = text_of(*pair.a), b = text_of(*pair.b);
      conditions.push_back({.text = operand(a, "||") + " || " + operand(b, "||"),
                            .cost = pair.cost,
                            .doubt = pair.doubt,
                            .alternatives = {a, b}});
    }
    return conditions;
  }

  std::string text_of(const Predicate& p) const {
    if (p.left == kNone) return operand(terms_[p.right].text, "<") + " < 0";
    const Term& left = terms_[p.left];
    if (p.right == kNone) {
      std::string is_zero = operand(left.text, "==") + " == 0";
      if (left.type.of == ValueType::pointer) is_zero = null_test_(left.text);
      if (left.role == Term::test && p.relation == Predicate::unequal) return left.text;
      if (left.role == Term::test) return negated(left.text);
      return p.relation == Predicate::equal ? is_zero : negated(is_zero);
    }
    const std::string right = operand(terms_[p.right].text, "<");
    constexpr const char* kRelations[] = {">", ">=", "==", "!="};
    constexpr const char* kMirrored[] = {"<", "<=", "==", "!="};
    if (left.role == Term::constant)
      return fmt::format("{} {} {}", right, kMirrored[p.relation], operand(left.text, "<"));
    const std::string sum =
        p.addend == kNone ? operand(left.text, "<")
                          : operand(left.text, "+") + " + " + operand(terms_[p.addend].text, "+");
    return fmt::format("{} {} {}", sum, kRelations[p.relation], right);
  }

  std::string clamp_of(const Predicate& p) const {
    if (p.right == kNone || p.relation > Predicate::at_least) return {};
    if (p.left == kNone) return terms_[p.right].is_assignable ? terms_[p.right].text + " = 0;" : "";
    const Term& amount = terms_[p.addend == kNone ? p.left : p.addend];
    if (!amount.is_assignable || amount.type.of != ValueType::integer) return {};
    std::string room = terms_[p.right].text;
    if (p.addend != kNone) room += " - " + operand(terms_[p.left].text, "-");
    return amount.text + " = " + room + (p.relation == Predicate::at_least ? " - 1;" : ";");
  }

  const std::vector<Term>& terms_;
  const std::function<std::string(const std::string&)>& null_test_;
  std::vector<const Witness*> crashing_, clean_;
  uint64_t masks_[3] = {};
  std::vector<Predicate> found_;
};

}  // namespace

std::vector<Condition> infer_conditions(
    const std::vector<Term>& terms, const std::vector<Witness>& witnesses,
    const std::function<std::string(const std::string&)>& null_test) {
  return Inference(terms, witnesses, null_test).run();
}

}  // namespace crs::repair
