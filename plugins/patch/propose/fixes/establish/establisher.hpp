// What the files of this folder share.
#pragma once

#include "propose/fixes/establish.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {

class Establisher {
 public:
  Establisher(const Fault& fault, const Need& need, Proposals& proposals);
  void everywhere(const Need& need, int distance);
  void in_caller(Need need, int cost, int distance);
  void guard_after(const Need& need, const Node& statement);

 private:
  // establish.cpp
  void at_origin(const Need& need, int distance);
  std::optional<int> doubt_at(const Need& need, const Node& place) const;
  static Refusal refusal_for(const Need& need);
  void offer(const Need& need, const Node& place, const Edit& edit, int cost, std::string effect);

  // mend_tests.cpp
  void mend_tests(const Need& need);
  void mend_macro_use(const Need& need, const Fact& fact);

  // join_tests.cpp
  bool is_failure(const Node* body) const;
  bool is_handled_after(const Need& need, const Node& statement) const;
  int cost_of_sharing(const Need& need, const Node& body) const;
  void add_to_test(const Need& need);
  void narrow(const Need& need);

  // place_guards.cpp
  bool stops_hoisting(const Node& statement, const std::string& text) const;
  const Node& hoisted(const Node& statement, const std::string& text) const;
  static bool ends_loop(const Need& need, const Node& place);
  void guard(const Need& need);
  void guard_at(const Need& need, const Node& place, int cost,
                Edit (*insert)(const Node&, const std::string&));

  const Fault& fault_;
  const Program& program_;
  Proposals& proposals_;
  std::set<const Run*> excused_;
};

}  // namespace crs::propose
