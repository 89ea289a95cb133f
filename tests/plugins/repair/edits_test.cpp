// Candidates for small sources, as the text that they would leave.
#include "repair/edits.hpp"

#include <algorithm>
#include <crs/toolkit/ast.hpp>

#include "repair/exits.hpp"
#include "repair/siblings.hpp"
#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::repair {
namespace {

class Source {
 public:
  explicit Source(const std::string& text, const std::string& name = "a.c")
      : name_(name), file_(parse(text)) {
    ingredients.add(*file_);
  }

  /// The gap before the statement that starts with `code`, or the condition that does.
  Site site(const std::string& code, bool is_condition = false) const {
    for (const Function& function : file_->functions)
      for (Site& site : sites_in(function)) {
        const Node* node = is_condition ? site.condition : site.condition ? nullptr : site.next;
        if (!node || !node->text.starts_with(code)) continue;
        site.focus = names_in(node->text);
        return site;
      }
    throw Error("no site at " + code);
  }

  /// The compiler's first complaint about `text` in place of the source.
  std::string error_in(const std::string& text) const { return ast(text).first_error(); }

  Ingredients ingredients;

 private:
  Ast ast(const std::string& text) const {
    folder_.write(name_, text);
    return SourceParser(folder_.path(), {folder_.path()})
        .parse(folder_ / name_, {}, {}, kSyntaxOptions);
  }
  std::unique_ptr<SourceFile> parse(const std::string& text) const {
    return read_source(name_, ast(text));
  }

  test::Workspace folder_;
  std::string name_;
  std::unique_ptr<SourceFile> file_;
};

Candidate guard(const Site& site, const std::string& condition) {
  return {
      "check", "", 0, {{Edit::insert, site, nullptr, condition, exits_at(site).at(0).statements}}};
}

bool any_leaves(const Candidates& candidates, const std::string& text) {
  return std::any_of(candidates.begin(), candidates.end(),
                     [&](const Candidate& one) { return contains(apply(one), text); });
}

bool offers(const Source& source, const Site& site, const std::string& text) {
  const std::vector<Term> terms = source.ingredients.terms(site);
  return std::any_of(terms.begin(), terms.end(),
                     [&](const Term& term) { return term.text == text; });
}

}  // namespace

TEST_CASE("a check is written in the file's own style and line endings") {
  const std::string head =
      "\xEF\xBB\xBFint f(int* p, int n)\r\n{\r\n\tif ( n < 0 )\r\n\t{\r\n\t\treturn "
      "-1;\r\n\t}\r\n\tn++; // why\r\n";
  const std::string rest = "\t/* Read it. */\r\n\treturn p[n];\r\n}\r\n";
  const Source source(head + rest);
  CHECK(apply(guard(source.site("return p"), "!p")) ==
        head + "\tif ( !p )\r\n\t{\r\n\t\treturn -1;\r\n\t}\r\n" + rest);
}

TEST_CASE("a body without braces gets them") {
  const std::string head = "int f(int* p, int n) {\n  if (n < 0) return -1;\n  while (n--)";
  const Source source(head + "\n    *p++ = 0;\n  return 0;\n}\n");
  CHECK(apply(guard(source.site("*p++"), "!p")) ==
        head + " {\n    if (!p) return -1;\n    *p++ = 0;\n  }\n  return 0;\n}\n");
}

TEST_CASE("a check leaves by the error path, and never ends the process") {
  const Source source(R"(void release(int*); void abort(void); int* get(void);
int f(int n) {
  int* p = get();
  if (n == 7) return 0;
  if (n == 8) { abort(); return -2; }
  if (n < 0) { release(p); return -1; }
  p[n] = 1;
  return 0;
})");
  const std::vector<Exit> exits = exits_at(source.site("p[n]"));
  CHECK(exits.at(0).statements == std::vector<std::string>{"release(p);", "return -1;"});
  for (const Exit& exit : exits) CHECK(!contains(join(exit.statements, ""), "abort"));
}

TEST_CASE("a sibling's check is borrowed with its macro, for this variable and amount") {
  const Source source(R"(struct in { char* at; int left; };
#define HAS(b, n) ((b)->left >= (n))
#define TAKE(b) ((b)->left--)
int one(struct in* a) { if (HAS(a, 2) && TAKE(a)) return a->at[1]; return -1; }
int two(struct in* b) { return b->at[4]; })");
  const Site site = source.site("return b");
  CHECK(offers(source, site, "HAS(b, 4)"));
  CHECK(!offers(source, site, "TAKE(b)"));
}

TEST_CASE("the members of a class are ingredients, and unset variables are not") {
  const Source source(R"(namespace n { class List { int* items_; int size_; int at(int) const; };
int List::at(int i) const { int later; int item = items_[i]; later = item; return later; } })",
                      "a.cpp");
  const Site site = source.site("int item");
  CHECK(offers(source, site, "size_"));
  CHECK(!offers(source, site, "later"));
}

TEST_CASE("a comparison is corrected inside a macro's argument") {
  const Source source(
      "#define MOST 8\n#define LIKELY(x) (!!(x))\nint t[MOST];\n"
      "int f(int i) { if (LIKELY(i <= MOST)) return t[i]; return 0; }");
  Candidates candidates;
  add_corrections(source.site("LIKELY", true), source.ingredients, candidates);
  CHECK(any_leaves(candidates, "if (LIKELY(i < MOST)) return"));
}

TEST_CASE("a free can be moved, and a link read before it") {
  const Source source(R"(struct node { struct node* next; }; void free(void*);
void f(struct node* n) {
  while (n) {
    free(n);
    n = n->next;
  }
})");
  Site site = source.site("free(n)");
  site.frees = true;
  Candidates candidates;
  add_statement_edits(site, source.ingredients, candidates);
  CHECK(any_leaves(candidates, "{\n    n = n->next;\n    free(n);\n  }"));
  CHECK(any_leaves(
      candidates,
      "{\n    struct node *saved_next = n->next;\n    free(n);\n    n = saved_next;\n  }"));
}

TEST_CASE("woven code keeps its line numbers, and sheds only what does not compile") {
  const std::string text =
      "int f(int* p, int n) {\n  if (n < 0) return -1;\n  if (n) n++; else n--;\n  return p[n + "
      "1];\n}\n";
  const Source source(text);
  Candidates candidates = {guard(source.site("n++"), "unknown > 0"),
                           guard(source.site("n++"), "!p")};
  add_corrections(source.site("n < 0", true), source.ingredients, candidates);
  add_corrections(source.site("return p"), source.ingredients, candidates);
  Weave weave;
  for (size_t i = 0; i < candidates.size(); ++i)
    weave_in(candidates[i], static_cast<int>(i), weave);

  const std::string woven = weave.render().at("a.c");
  const auto lines = lines_of(std::string_view(woven).substr(woven.find("int f(")));
  REQUIRE(lines.size() == lines_of(text).size());
  CHECK_CONTAINS(source.error_in(woven), "unknown");
  REQUIRE(weave.drop_errors("/src/a.c:3:" + std::to_string(lines[2].find("unknown") + 1) +
                            ": error: undeclared\n"));
  for (size_t i = 0; i < candidates.size(); ++i)
    CHECK(weave.is_dropped(static_cast<int>(i)) == (i == 0));
  CHECK(source.error_in(weave.render().at("a.c")).empty());
  CHECK(!weave.drop_errors("ld: error: cannot open a file\n"));
}

TEST_CASE("sibling sites have the same code and lack the check") {
  const Source source(R"(int* next(void);
int fixed(void) { int* p; p = next(); return *p + 1; }
int checked(void) { int* p; p = next(); if (!p) return -1; return *p; }
int unchecked(void) { int* p; p = next(); return *p + 2; })");
  const Site site = source.site("return *p + 1");
  const json::array siblings = siblings_of(guard(site, "!p"), site.file());
  REQUIRE(siblings.size() == 1);
  CHECK(text_at(siblings[0], "function") == "unchecked");
}

}  // namespace crs::repair
