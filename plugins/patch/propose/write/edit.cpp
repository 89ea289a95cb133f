#include "propose/write/edit.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/source/ordering.hpp"

namespace crs::propose {
namespace {

/// How the code around a place writes an `if`.
struct Style {
  std::string open = "if (";
  std::string close = ")";
  std::string step = "    ";
  bool always_braces = true;
  bool brace_on_own_line = false;
  bool body_on_own_line = true;
};

const Node* nearest_branch(const Node& place, const std::function<bool(const Node&)>& is_wanted) {
  const Node* nearest = nullptr;
  const auto distance = [&](const Node* node) { return std::abs(node->line() - place.line()); };
  for (const Node& node : place.file().nodes)
    if (node.kind == Kind::branch && node.is_written && !node.is_macro && node.body &&
        node.body->is_written && is_wanted(node) &&
        (!nearest || distance(&node) < distance(nearest)))
      nearest = &node;
  return nearest;
}

bool has_braces(const Node& body) { return body.kind == Kind::block && !body.is_macro; }

Style style_at(const Node& place) {
  const SourceFile& file = place.file();
  const auto are_apart = [&](size_t a, size_t b) { return file.line_of(a) != file.line_of(b); };
  Style style{.step = indent_step(place)};
  const Node* braced = nearest_branch(place, [](const Node& one) { return has_braces(*one.body); });
  if (braced)
    style.brace_on_own_line = are_apart(braced->condition->span.end, braced->body->span.begin);
  const Node* model = nearest_branch(
      place, [](const Node& one) { return !one.otherwise && one.body->statements().size() == 1; });
  if (!model) model = braced;
  if (!model) return style;
  if (file.text[model->span.begin + 2] == '(') style.open = "if(";
  if (file.text[file.text.find('(', model->span.begin) + 1] == ' ') {
    style.open += ' ';
    style.close = " )";
  }
  style.always_braces = has_braces(*model->body);
  style.body_on_own_line = are_apart(model->condition->span.end, model->body->span.end - 1);
  return style;
}

/// What follows `if (...)` or `else`.
std::string body_text(const Statements& statements, const Style& style) {
  const std::string body = join(statements, "\n");
  const std::string indented = "\n" + style.step + replace_all(body, "\n", "\n" + style.step);
  const bool is_one_line = !contains(body, "\n") && !body.starts_with("if");
  if (is_one_line && !style.always_braces) return style.body_on_own_line ? indented : " " + body;
  if (is_one_line && !style.body_on_own_line) return " { " + body + " }";
  return (style.brace_on_own_line ? "\n{" : " {") + indented + "\n}";
}

Span line_at(const SourceFile& file, size_t offset) { return file.line(file.line_of(offset)); }

bool starts_line(const SourceFile& file, size_t offset) {
  return trim(file.at({line_at(file, offset).begin, offset})).empty();
}

/// Only space or a finished comment follows.
bool ends_line(const SourceFile& file, size_t offset) {
  const std::string_view rest = file.at({offset, line_at(file, offset - 1).end});
  return tokens_of(rest).empty() && contains(rest, "/*") == contains(rest, "*/");
}

std::string laid_out(const SourceFile& file, size_t near, const std::string& code,
                     const std::string& indent) {
  const std::string newline = file.at(line_at(file, near)).ends_with("\r\n") ? "\r\n" : "\n";
  return replace_all(replace_all(code, "\n", newline + indent), newline + indent + newline,
                     newline + newline);
}

Edit lines_at(const SourceFile& file, size_t at, size_t model, const std::string& code) {
  const std::string indent = file.indent_at(model);
  return {{&file,
           {at, at},
           indent + laid_out(file, model, code, indent) + laid_out(file, model, "\n", "")}};
}

bool is_lone_body(const Node& statement) {
  return statement.parent->kind != Kind::block && statement.parent->kind != Kind::label;
}

/// Puts several statements where one stood without braces.
Edit in_braces(const Node& body, const std::string& code) {
  const SourceFile& file = body.file();
  const Style style = style_at(body);
  const size_t begin = file.text.find_last_not_of(" \t\r\n", body.span.begin - 1) + 1;
  // The brace must not land in a comment.
  const bool is_own_line =
      style.brace_on_own_line || contains(file.at({line_at(file, begin - 1).begin, begin}), "//");
  const std::string text =
      (is_own_line ? "\n{" : " {") + replace_all("\n" + code, "\n", "\n" + style.step) + "\n}";
  return {{&file,
           {begin, body.span.end},
           laid_out(file, begin, text, file.indent_at(body.parent->span.begin))}};
}

}  // namespace

Edit operator+(Edit a, const Edit& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Edit insert_before(const Node& statement, const std::string& code) {
  const SourceFile& file = statement.file();
  if (is_lone_body(statement))
    return in_braces(statement, code + "\n" + file.written(statement.span));
  const size_t begin = statement.span.begin;
  if (!starts_line(file, begin)) return {{&file, {begin, begin}, flatten(code) + " "}};
  // Right after the statement before, so that this one keeps its comment.
  const Node* before = statement.neighbour(-1);
  const bool can_follow = before && ends_line(file, before->span.end) &&
                          tokens_of(file.at({before->span.end, begin})).empty() &&
                          before->kind != Kind::declaration;
  return lines_at(file,
                  can_follow ? line_at(file, before->span.end - 1).end : line_at(file, begin).begin,
                  begin, code);
}

Edit insert_after(const Node& statement, const std::string& code) {
  const SourceFile& file = statement.file();
  if (is_lone_body(statement))
    return in_braces(statement, file.written(statement.span) + "\n" + code);
  const size_t end = statement.span.end;
  if (!ends_line(file, end)) return {{&file, {end, end}, " " + flatten(code)}};
  return lines_at(file, line_at(file, end - 1).end, statement.span.begin, code);
}

Edit replace(const SourceFile& file, Span span, const std::string& code) {
  return {{&file, span, laid_out(file, span.begin, code, file.indent_at(span.begin))}};
}

Edit replace(const Node& node, const std::string& code) {
  const SourceFile& file = node.file();
  if (node.is_statement && is_lone_body(node) && (code.empty() || contains(code, "\n")))
    return in_braces(node, code);
  if (code.empty() && starts_line(file, node.span.begin) && ends_line(file, node.span.end))
    return {
        {&file, {line_at(file, node.span.begin).begin, line_at(file, node.span.end - 1).end}, ""}};
  return replace(file, node.span, code);
}

Edit add_else(const Node& branch, const Statements& statements) {
  const SourceFile& file = branch.file();
  Style style = style_at(branch);
  style.always_braces = has_braces(*branch.body);
  const std::string text = (style.always_braces && !style.brace_on_own_line ? " else" : "\nelse") +
                           body_text(statements, style);
  return {{&file,
           {branch.span.end, branch.span.end},
           laid_out(file, branch.span.begin, text, file.indent_at(branch.span.begin))}};
}

Edit insert_above(const Function& function, const std::string& code) {
  const SourceFile& file = *function.file;
  int line = file.line_of(function.signature.whole.begin);
  const auto is_part_of_it = [&](int number) {
    const std::string_view text = trim(file.at(file.line(number)));
    return !text.empty() && !text.starts_with('#') && !text.ends_with('}') && !text.ends_with(';');
  };
  while (line > 1 && is_part_of_it(line - 1)) --line;
  const size_t at = file.line(line).begin;
  return {{&file, {at, at}, laid_out(file, at, code + "\n\n", "")}};
}

std::string conditional(const Node& place, const std::string& condition, const Statements& body) {
  constexpr size_t kLongestLine = 100;
  Style style = style_at(place);
  const std::string head = style.open + condition + style.close;
  style.body_on_own_line |=
      place.file().indent_at(place.span.begin).size() + head.size() + body.at(0).size() >
      kLongestLine;
  return head + body_text(body, style);
}

std::string indent_step(const Node& place) {
  const Node& body = *place.function->body;
  const std::string outer = place.file().indent_at(body.span.end - 1);
  const std::string inner =
      body.children.empty() ? "" : place.file().indent_at(body.child().span.begin);
  return inner.size() > outer.size() ? inner.substr(outer.size()) : "    ";
}

bool declares_first(const Function& function) {
  return !function.is_cxx && std::ranges::none_of(function.file->nodes, [](const Node& node) {
    if (node.kind != Kind::declaration || !node.is_written) return false;
    const Node* before = node.neighbour(-1);
    return node.parent->kind == Kind::loop || (before && before->kind != Kind::declaration);
  });
}

Edit define_before(const Node& statement, const std::string& type, const std::string& name,
                   const std::string& value) {
  const std::string declaration = type + (type.ends_with('*') ? "" : " ") + name;
  const Node* before = statement.neighbour(-1);
  const bool follows_label = statement.parent->kind == Kind::label;
  if (!follows_label &&
      (!declares_first(*statement.function) || !before || before->kind == Kind::declaration))
    return insert_before(statement, declaration + " = " + value + ";");
  const Node& first = follows_label ? statement.function->body->child() : statement.parent->child();
  return insert_before(first, declaration + ";") +
         insert_before(statement, name + " = " + value + ";");
}

std::string fresh_name(const Function& function, const std::string& wanted) {
  Names used = roots_in(function.file->at(function.signature.whole));
  std::string name = wanted;
  for (int number = 2; used.contains(name); ++number) name = wanted + std::to_string(number);
  return name;
}

Edit include(const SourceFile& file, const std::string& header) {
  const std::string stem = header.substr(0, header.find('.'));
  if (contains(file.text, "<" + header + ">") || contains(file.text, "<c" + stem + ">")) return {};
  // Among the first includes, which no #if hides.
  const size_t system = file.text.find("#include <"), any = file.text.find("#include");
  const size_t first = system < file.text.find("#if", any) ? system : any;
  if (first == std::string::npos) return {};
  const Span line = line_at(file, first);
  return lines_at(file, first == system ? line.begin : line.end, first,
                  "#include <" + header + ">");
}

std::optional<Changes> applied(Edit edit) {
  order_by(edit, [](const Splice& one) {
    return std::tuple(one.file->path, one.span.begin, one.span.end);
  });
  Changes changes;
  for (auto splice = edit.begin(); splice != edit.end();) {
    const SourceFile& file = *splice->file;
    std::string& text = changes[file.path];
    size_t copied = 0;
    for (; splice != edit.end() && splice->file == &file; ++splice) {
      if (splice->span.begin < copied) return std::nullopt;
      text.append(file.at({copied, splice->span.begin})).append(splice->text);
      copied = splice->span.end;
    }
    text.append(file.text, copied);
  }
  return changes;
}

}  // namespace crs::propose
