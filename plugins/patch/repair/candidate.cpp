#include "repair/candidate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <cstdlib>

#include "repair/exits.hpp"

namespace crs::repair {
namespace {

/// How the code around a site writes an `if`.
struct Style {
  std::string open = "if (";
  std::string close = ")";
  std::string step = "    ";
  bool always_braces = true;
  bool brace_on_own_line = false;
  bool body_on_own_line = true;
};

const Node* nearest_branch(const Site& site, const std::function<bool(const Node&)>& is_wanted) {
  const Node* nearest = nullptr;
  const auto distance = [&](const Node* node) {
    return std::abs(site.file().line_of(node->span.begin) - site.line());
  };
  for (const Node& node : site.file().nodes)
    if (node.kind == Kind::branch && node.condition && node.children.size() > 1 &&
        is_wanted(node) && (!nearest || distance(&node) < distance(nearest)))
      nearest = &node;
  return nearest;
}

Style style_at(const Site& site) {
  const SourceFile& file = site.file();
  const auto are_apart = [&](size_t a, size_t b) { return file.line_of(a) != file.line_of(b); };
  Style style;
  const Node& body = *site.function->body;
  const std::string outer = file.indent_at(body.span.end - 1);
  const std::string inner = file.indent_at(body.children.at(0)->span.begin);
  if (inner.size() > outer.size()) style.step = inner.substr(outer.size());

  const Node* braced =
      nearest_branch(site, [](auto& node) { return node.children[1]->kind == Kind::block; });
  if (braced)
    style.brace_on_own_line =
        are_apart(braced->condition->span.end, braced->children[1]->span.begin);
  const Node* model = nearest_branch(
      site, [](auto& node) { return is_guard(node) && node.children[1]->children.size() < 2; });
  if (!model) model = braced;
  if (!model) return style;
  const Node& action = *model->children[1];
  if (file.text[model->span.begin + 2] == '(') style.open = "if(";
  if (file.text[model->condition->span.begin - 1] == ' ') {
    style.open += ' ';
    style.close = " )";
  }
  style.always_braces = action.kind == Kind::block;
  style.body_on_own_line = are_apart(model->condition->span.end, action.span.end - 1);
  return style;
}

/// The edit's statements, with LF endings and no indentation of the first line.
std::string statements_text(const Edit& edit, const Style& style) {
  const std::string body = join(edit.statements, "\n");
  if (edit.expression.empty()) return body;
  const std::string head = style.open + edit.expression + style.close;
  const std::string indented = "\n" + style.step + replace_all(body, "\n", "\n" + style.step);
  const bool is_one_line = !contains(body, "\n") && !body.starts_with("if");
  if (is_one_line && !style.always_braces)
    return head + (style.body_on_own_line ? indented : " " + body);
  if (is_one_line && !style.body_on_own_line) return head + " { " + body + " }";
  return head + (style.brace_on_own_line ? "\n{" : " {") + indented + "\n}";
}

struct Splice {
  Span span;
  std::string text;
};

class Writer {
 public:
  explicit Writer(const Site& site)
      : file_(site.file()),
        style_(style_at(site)),
        newline_(file_.at(file_.line(site.line())).ends_with("\r\n") ? "\r\n" : "\n") {}

  Splice splice(const Edit& edit) const {
    if (edit.form == Edit::insert) return insertion(edit);
    const Span span = edit.node->span;
    if (edit.form != Edit::replace_statement)
      return {span, lay_out(edit.expression, file_.indent_at(span.begin))};
    if (edit.statements.empty() && starts_line(span.begin) && ends_line(span.end))
      return {{line_at(span.begin).begin, line_at(span.end - 1).end}, ""};
    return {span, lay_out(statements_text(edit, style_), file_.indent_at(span.begin))};
  }

 private:
  Span line_at(size_t offset) const { return file_.line(file_.line_of(offset)); }

  bool starts_line(size_t offset) const {
    return trim(file_.at({line_at(offset).begin, offset})).empty();
  }

  /// Only space or a finished comment follows.
  bool ends_line(size_t offset) const {
    const std::string_view rest = file_.at({offset, line_at(offset - 1).end});
    return tokens_of(rest).empty() && contains(rest, "/*") == contains(rest, "*/");
  }

  std::string lay_out(const std::string& text, const std::string& indent) const {
    return replace_all(replace_all(text, "\n", newline_ + indent), newline_ + indent + newline_,
                       newline_ + newline_);
  }

  Splice insertion(const Edit& edit) const {
    const Site& site = edit.site;
    const std::string text = statements_text(edit, style_);
    if (site.needs_braces()) return with_braces(*site.next, text);
    // Right after the previous statement, so that the next one keeps its comment.
    const bool can_follow =
        site.previous && ends_line(site.previous->span.end) &&
        (!site.next ||
         tokens_of(file_.at({site.previous->span.end, site.next->span.begin})).empty());
    const Node& model = can_follow || !site.next ? *site.previous : *site.next;
    const std::string indent = file_.indent_at(model.span.begin);
    const size_t at = can_follow ? line_at(model.span.end - 1).end : line_at(site.offset()).begin;
    if (can_follow || (site.next && starts_line(site.offset())))
      return {{at, at}, indent + lay_out(text, indent) + newline_};
    return {{site.offset(), site.offset()}, site.next ? flatten(text) + " " : " " + flatten(text)};
  }

  Splice with_braces(const Node& body, const std::string& text) const {
    const std::string outer = file_.indent_at(body.parent->span.begin);
    const std::string old = file_.written(body);
    size_t begin = file_.text.find_last_not_of(" \t\r\n", body.span.begin - 1) + 1;
    // The brace must not land in a comment.
    const bool is_own_line =
        style_.brace_on_own_line || contains(file_.at({line_at(begin - 1).begin, begin}), "//");
    return {{begin, body.span.end},
            (is_own_line ? newline_ + outer + "{" : " {") +
                lay_out("\n" + text + "\n" + old, outer + style_.step) + newline_ + outer + "}"};
  }

  const SourceFile& file_;
  Style style_;
  std::string newline_;
};

std::string flat_statements(const Edit& edit) {
  const std::string body = flatten(join(edit.statements, "\n"));
  return edit.expression.empty() ? body
                                 : fmt::format("if ({}) {{ {} }}", flatten(edit.expression), body);
}

Wrap wrap_of(const Edit& edit, int number) {
  const SourceFile* file = &edit.site.file();
  if (edit.form == Edit::insert)
    return edit.site.wrap(
        {{number, fmt::format("if (crs_edit({})) {{ {} }} ", number, flat_statements(edit))}});
  const Span span = edit.node->span;
  if (edit.form == Edit::replace_statement)
    return {
        file,
        span,
        1,
        "",
        {{number, fmt::format("if (crs_edit({})) {{ {} }} else ", number, flat_statements(edit))}}};
  const bool is_condition = edit.form == Edit::replace_condition;
  const std::string open = is_condition ? "!!(" : "(";
  const Piece piece{number,
                    fmt::format("crs_edit({}) ? {}{}) : ", number, open, flatten(edit.expression))};
  return {file, span, is_condition ? 2 : 3, "(", {piece}, open, "))"};
}

}  // namespace

std::string Candidate::key() const {
  std::string key = site().file().path;
  for (const Edit& edit : edits)
    key += edit.node ? fmt::format(":{}-{}:{}", edit.node->span.begin, edit.node->span.end,
                                   key_of(flat_statements(edit)))
                     : fmt::format(":{}:{}", edit.site.offset(), key_of(flat_statements(edit)));
  return key;
}

std::string apply(const Candidate& candidate) {
  const Writer writer(candidate.site());
  std::vector<Splice> splices;
  for (const Edit& edit : candidate.edits) splices.push_back(writer.splice(edit));
  std::sort(splices.begin(), splices.end(), [](const Splice& a, const Splice& b) {
    return a.span.end + a.span.begin > b.span.end + b.span.begin;
  });
  std::string text = candidate.site().file().text;
  for (const Splice& splice : splices)
    text.replace(splice.span.begin, splice.span.end - splice.span.begin, splice.text);
  return text;
}

void weave_in(const Candidate& candidate, int number, Weave& weave) {
  for (const Edit& edit : candidate.edits) weave.add(wrap_of(edit, number));
}

}  // namespace crs::repair
