// A small source, read as a fault of which nothing has been traced.
#pragma once

#include <crs/toolkit/ast.hpp>

#include "propose/write/conditions.hpp"
#include "propose/write/exits.hpp"
#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::propose {

class Source {
 public:
  explicit Source(const std::string& text, const std::string& name = "a.c") {
    folder_.write(name, text);
    const Ast ast = SourceParser(folder_.path(), {folder_.path()})
                        .parse(folder_ / name, {}, {}, kSyntaxOptions);
    REQUIRE(ast.first_error().empty());
    read_unit(
        ast, name.ends_with(".cpp"),
        [&](const std::string& file) {
          return file.ends_with("/" + name) ? std::optional(name) : std::nullopt;
        },
        fault.program);
  }

  /// The outermost node that is written so.
  const Node& at(const std::string& code) const {
    for (const Function& function : fault.program.files.begin()->second.functions)
      if (const auto found =
              function.body->all([&](const Node& node) { return node.text == code; });
          !found.empty())
        return *found[0];
    throw Error("no node for " + code);
  }

  /// The test for when `condition`, taken in mathematical integers, is false at `use()`.
  std::string failure_of(const std::string& condition) const {
    return failure_test(fault, claims_of(at(condition), true), at("use()"));
  }

  Statements exit_for(Trouble trouble) const {
    return exits_at(fault, at("use()"), {trouble, "it is wrong"}).at(0).statements;
  }

  Fault fault;

 private:
  test::Workspace folder_;
};

}  // namespace crs::propose
