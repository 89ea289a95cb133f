#include "propose/source/tree_reader.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/source/cursors.hpp"
#include "propose/source/printing.hpp"

namespace crs::propose {
namespace {

constexpr size_t kLongestText = 800;
constexpr int kDeepest = 300;

/// Empty for code in another file.
Span span_of(CXCursor cursor, const OpenFile& open) {
  const CXSourceRange range = clang_getCursorExtent(cursor);
  CXFile first = nullptr, last = nullptr;
  unsigned begin = 0, end = 0;
  clang_getFileLocation(clang_getRangeStart(range), &first, nullptr, nullptr, &begin);
  clang_getFileLocation(clang_getRangeEnd(range), &last, nullptr, nullptr, &end);
  if (!clang_File_isEqual(first, open.handle) || !clang_File_isEqual(last, open.handle)) return {};
  const std::string& text = open.file->text;
  // What ends in a macro that is another's argument is said to end where that macro starts.
  if (const auto use = open.macro_uses.find(end); use != open.macro_uses.end() && end > 0)
    if (end == begin || std::string_view(";}").find(text[end - 1]) == std::string::npos)
      end = use->second;
  return end <= begin || end > text.size() ? Span() : Span{begin, end};
}

bool has_directive(std::string_view text) {
  return std::ranges::any_of(lines_of(text),
                             [](std::string_view line) { return trim(line).starts_with('#'); });
}

/// The tree is the reader's own, so its nodes may still change.
Node& editable(const Node* node) { return const_cast<Node&>(*node); }

class TreeReader {
 public:
  TreeReader(Function& function, const OpenFile& open)
      : function_(function), open_(open), file_(*open.file) {}

  void read_body(const std::vector<CXCursor>& parts) {
    const Span body = span_of(parts.back(), open_);
    for (const CXCursor part : parts)
      if (part.kind == CXCursor_ParmDecl) declare(part, body, nullptr);
    function_.parameter_count = function_.variables.size();
    Node* tree = read(parts.back(), body, 0);
    settle(*tree, true);
    function_.body = tree;
  }

 private:
  const Variable& declare(CXCursor cursor, const Span& scope, const Node* definition) {
    const Span written = span_of(cursor, open_);
    Variable variable{.name = spelling(cursor),
                      .type = type_of(clang_getCursorType(cursor)),
                      .scope = {definition ? written.end : scope.begin, scope.end},
                      .declaration = written,
                      .definition = definition,
                      .is_static = clang_Cursor_hasVarDeclGlobalStorage(cursor) == 1};
    if (!definition && variable.type.of == Type::array) variable.type.of = Type::pointer;
    return *variables_.emplace_back(cursor, &function_.variables.emplace_back(variable)).second;
  }

  /// Parentheses, conversions and copies say nothing that their operand does not.
  bool is_wrapper(CXCursor cursor, const std::vector<CXCursor>& parts) const {
    if (parts.size() != 1) return false;
    if (cursor.kind == CXCursor_ParenExpr) return true;
    const bool may_be_implicit = cursor.kind == CXCursor_UnexposedExpr ||
                                 (cursor.kind == CXCursor_CallExpr &&
                                  clang_getCursorReferenced(cursor).kind == CXCursor_Constructor);
    return may_be_implicit &&
           clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(parts[0]));
  }

  static std::vector<CXCursor> parts_of(CXCursor cursor) {
    if (cursor.kind == CXCursor_LambdaExpr || cursor.kind == CXCursor_UnaryExpr) return {};
    if (cursor.kind == CXCursor_VarDecl) {
      const CXCursor first_value = clang_Cursor_getVarDeclInitializer(cursor);
      return clang_Cursor_isNull(first_value) ? std::vector<CXCursor>() : std::vector{first_value};
    }
    std::vector<CXCursor> parts = children(cursor);
    std::erase_if(parts, [&](CXCursor part) {
      // As after a macro that is a block of its own.
      if (part.kind == CXCursor_NullStmt) return cursor.kind == CXCursor_CompoundStmt;
      return !clang_isExpression(part.kind) && !clang_isStatement(part.kind) &&
             part.kind != CXCursor_VarDecl;
    });
    return parts;
  }

  Node* read(CXCursor cursor, Span scope, int depth) {
    const std::vector<CXCursor> parts =
        depth > kDeepest ? std::vector<CXCursor>() : parts_of(cursor);
    const Span span = span_of(cursor, open_);
    if (is_wrapper(cursor, parts)) return unwrap(read(parts[0], scope, depth + 1), span);
    Node& node = file_.nodes.emplace_back();
    node.function = &function_;
    node.span = node.outer = span;
    classify(cursor, node);
    node.is_expression = clang_isExpression(cursor.kind);
    if (node.is_expression || node.kind == Kind::definition)
      node.type = type_of(clang_getCursorType(cursor));
    if (span.end && (node.kind == Kind::block || node.kind == Kind::loop)) scope = span;
    if (node.kind == Kind::definition) node.variable = &declare(cursor, scope, &node);
    const Span outside = std::exchange(enclosing_, span);
    if (node.kind == Kind::call)
      read_call(cursor, parts, node, scope, depth);
    else
      for (const CXCursor part : parts) adopt(node, read(part, scope, depth + 1));
    enclosing_ = outside;
    read_reference(cursor, node);
    read_value(cursor, node);
    if (node.kind == Kind::cast && node.children.size() != 1) node.kind = Kind::other;
    if (node.kind == Kind::block) group_macro_statements(node);
    return &node;
  }

  Node* unwrap(Node* inner, const Span& span) const {
    // Parentheses around an argument, in the macro's body, say nothing of where the argument is.
    if (is_macro_use(span) && span.begin <= enclosing_.begin && enclosing_.end <= span.end)
      return inner;
    if (is_macro_use(span)) inner->span = span;
    if (span.end) inner->outer = span;
    return inner;
  }

  static const Node* adopt(Node& parent, Node* child) {
    child->parent = &parent;
    return parent.children.emplace_back(child);
  }

  void read_call(CXCursor cursor, const std::vector<CXCursor>& parts, Node& node, const Span& scope,
                 int depth) {
    const CXCursor callee = clang_getCursorReferenced(cursor);
    const int count = clang_Cursor_getNumArguments(cursor);
    const bool is_operator =
        node.op.starts_with("operator") && callee.kind != CXCursor_ConversionFunction;
    const bool names_callee =
        count >= 0 && !parts.empty() && !is_operator && callee.kind != CXCursor_Constructor;
    if (names_callee) {
      Node* named = read(parts[0], scope, depth + 1);
      if (!is_function(callee))
        node.receiver = adopt(node, named);
      else if (named->kind == Kind::member && !named->children.empty())
        node.receiver = adopt(node, &editable(named->children[0]));
      named->symbol.clear();
    }
    for (int i = 0; i < (count < 0 ? std::ssize(parts) : count); ++i) {
      const CXCursor argument = count < 0 ? parts[i] : clang_Cursor_getArgument(cursor, i);
      // A default argument is written nowhere in the call.
      if (span_of(argument, open_).end || is_macro_use(node.span))
        node.arguments.push_back(adopt(node, read(argument, scope, depth + 1)));
    }
    if (is_function(callee)) node.symbol = symbol_of(callee);
    node.is_const_call = clang_CXXMethod_isConst(callee);
    if (node.op == "operator[]" && node.children.size() == 2 && node.child().type.is_standard())
      node.kind = Kind::index;
  }

  void read_reference(CXCursor cursor, Node& node) {
    if (node.is(Kind::jump, "goto")) node.symbol = spelling(children(cursor).at(0));
    if (node.kind != Kind::variable && node.kind != Kind::member) return;
    const CXCursor declaration = clang_getCursorReferenced(cursor);
    for (const auto& [known, variable] : variables_)
      if (clang_equalCursors(known, declaration)) node.variable = variable;
    if (node.variable) node.type = node.variable->type;
    if (node.type.of == Type::array) node.extent = declared_extent(declaration);
    if (is_function(declaration)) node.symbol = symbol_of(declaration);
    if (declaration.kind == CXCursor_EnumConstantDecl) {
      node.kind = Kind::constant;
      node.symbol = to_string(clang_getCursorUSR(clang_getCursorSemanticParent(declaration)));
    }
    if (declaration.kind == CXCursor_FieldDecl)
      node.symbol = type_of(clang_getCursorType(clang_getCursorSemanticParent(declaration))).name;
    node.has_address = !clang_Cursor_isBitField(declaration) &&
                       declaration.kind != CXCursor_NonTypeTemplateParameter &&
                       clang_Cursor_getStorageClass(declaration) != CX_SC_Register;
  }

  void read_value(CXCursor cursor, Node& node) {
    const bool has_constant_parts =
        !node.children.empty() && node.kind != Kind::call && node.kind != Kind::index &&
        std::ranges::all_of(node.children,
                            [](const Node* part) { return part->value.has_value(); });
    const bool is_named =
        node.kind == Kind::variable && node.type.is_const && node.type.of == Type::integer;
    if (node.is(Kind::constant, "null") || (has_constant_parts && node.type.of == Type::pointer &&
                                            node.kind == Kind::cast && node.child().value == 0))
      node.value = 0;
    // libclang crashes on a list of initialisers.
    else if (node.is_expression && node.kind != Kind::other && node.type.of == Type::integer &&
             (node.kind == Kind::constant || has_constant_parts || is_named))
      node.value = constant_of(cursor);
  }

  /// A macro whose body opens with its argument is said to start at that argument.
  void start_at_macro(Node& statement, size_t earliest) const {
    for (auto use = open_.macro_uses.lower_bound(earliest);
         use != open_.macro_uses.end() && use->first < statement.span.begin; ++use)
      if (use->second > statement.span.begin)
        statement.span = statement.outer = {use->first, std::max(use->second, statement.span.end)};
  }

  /// One use of a macro may be several statements.
  void group_macro_statements(Node& block) {
    std::vector<const Node*> grouped;
    for (const Node* statement : block.children) {
      if (!is_macro_use(block.span))
        start_at_macro(editable(statement),
                       grouped.empty() ? block.span.begin : grouped.back()->span.begin);
      const auto use = open_.macro_uses.upper_bound(statement->span.begin);
      const bool follows_in_macro = !grouped.empty() && use != open_.macro_uses.begin() &&
                                    !is_macro_use(block.span) &&
                                    statement->span.begin < grouped.back()->span.end;
      if (!follows_in_macro) {
        grouped.push_back(statement);
        continue;
      }
      Node& group = file_.nodes.emplace_back();
      group.kind = Kind::block;
      group.function = &function_;
      group.parent = &block;
      group.span = group.outer = {grouped.back()->span.begin,
                                  std::max(grouped.back()->span.end, statement->span.end)};
      adopt(group, &editable(grouped.back()));
      adopt(group, &editable(statement));
      grouped.back() = &group;
    }
    block.children = std::move(grouped);
  }

  bool is_macro_use(const Span& span) const {
    const auto use = open_.macro_uses.find(span.begin);
    return use != open_.macro_uses.end() && use->second == span.end;
  }

  bool stands_in_file(const Node& node) const {
    if (!node.span.end) return false;
    if (!node.parent) return true;
    if (is_macro_use(node.span))
      return node.span != node.parent->span && node.parent->span.holds(node.span.begin) &&
             std::ranges::count(node.parent->children, node.span, &Node::span) == 1 &&
             std::ranges::none_of(node.children, [&](const Node* part) {
               return part->span.end && !node.span.holds(part->span.begin);
             });
    // Others may start in a macro's argument and end in its body, or the other way round.
    if (!node.is_expression) return node.parent->is_written && !node.parent->is_macro;
    // An operator in a macro's body, between uses of its argument.
    if (std::ranges::count(node.children, node.span, &Node::span) > 0 && node.kind != Kind::call &&
        node.kind != Kind::other)
      return false;
    const std::string_view text = file_.at(node.span);
    return text.size() > kLongestText || is_one_expression(text);
  }

  /// From the top down, since what is written depends on what holds it.
  void settle(Node& node, bool is_statement) {
    node.is_written = stands_in_file(node);
    node.is_macro = node.is_written && is_macro_use(node.span);
    node.is_statement = is_statement;
    if (!is_one_expression(file_.at(node.outer))) node.outer = node.span;
    find_parts(node);
    for (const Node* part : node.children) {
      const bool is_last_of_label = node.kind == Kind::label && part == node.children.back();
      settle(editable(part), node.kind == Kind::block || is_last_of_label || part == node.body ||
                                 (node.kind == Kind::branch && part == node.otherwise));
    }
    node.path = path_of(node);
    const std::string_view text = file_.at(node.span);
    if (node.is_written && text.size() <= kLongestText && !has_directive(text))
      node.text = flatten(text);
    else if (node.is_expression)
      node.text = printed(node);
    if (node.kind == Kind::variable && !node.path.empty() && contains(node.text, "::"))
      node.path = node.text;
    if (is_statement && node.is_written) take_semicolon(node);
  }

  void take_semicolon(Node& node) const {
    node.span = node.outer;
    for (const Node* part : node.children)
      if (part->is_statement && part->is_written)
        node.span.end = std::max(node.span.end, part->span.end);
    const char last = file_.text[node.span.end - 1];
    const auto next = tokens_of(file_.at({node.span.end, node.span.end + 40}));
    if (last != ';' && (last != '}' || node.is_expression) && !next.empty() && next[0] == ";")
      node.span.end = next[0].data() + 1 - file_.text.data();
  }

  void find_parts(Node& node) const {
    std::vector<const Node*> parts = node.children;
    if (parts.size() < (node.kind == Kind::loop ? 1 : 2)) return;
    if (node.kind == Kind::choice) node.condition = parts[0];
    if (node.kind == Kind::selection) node.body = parts.back();
    if (node.kind == Kind::branch) {
      while (parts.size() > 2 && !parts[0]->is_expression) parts.erase(parts.begin());
      node.condition = parts[0];
      node.body = parts[1];
      if (parts.size() > 2) node.otherwise = parts[2];
    }
    if (node.kind != Kind::loop) return;
    if (node.op == "do") std::ranges::reverse(parts);
    node.body = parts.back();
    parts.pop_back();
    if (node.op == "while" || node.op == "do") node.condition = parts.back();
    for (size_t i = 0; node.op == "for" && i < parts.size(); ++i) {
      // libclang leaves out the clauses that are empty.
      const size_t clause =
          parts.size() == 3
              ? i
              : std::ranges::count(tokens_of(file_.at({node.span.begin, parts[i]->span.begin})),
                                   ";");
      if (clause == 1) node.condition = parts[i];
      if (clause == 2) node.otherwise = parts[i];
    }
  }

  Function& function_;
  const OpenFile& open_;
  SourceFile& file_;
  Span enclosing_;  ///< Of the node whose children are being read.
  std::vector<std::pair<CXCursor, const Variable*>> variables_;
};

}  // namespace

Signature read_signature(CXCursor function, const OpenFile& open) {
  Signature signature{.file = open.file,
                      .whole = span_of(function, open),
                      .is_definition = clang_isCursorDefinition(function) != 0};
  const size_t name = position_of(clang_getCursorLocation(function)).offset;
  if (!signature.whole.holds(name)) return signature;
  const char* start = open.file->text.data();
  int depth = 0;
  for (const std::string_view token :
       tokens_of(open.file->at({name, std::min(signature.whole.end, name + 2000)}))) {
    if (token == "(" && depth++ == 0) signature.parameters.begin = token.data() + 1 - start;
    if (token != ")" || --depth > 0) continue;
    signature.parameters.end = token.data() - start;
    break;
  }
  return signature;
}

const Function* read_definition(CXCursor cursor, const Signature& signature, bool is_cxx,
                                const OpenFile& open) {
  const std::vector<CXCursor> parts = children(cursor);
  if (parts.empty() || parts.back().kind != CXCursor_CompoundStmt) return nullptr;
  const Span body = span_of(parts.back(), open);
  if (!body.end || !signature.whole.holds(body.begin) || open.file->text[body.begin] != '{')
    return nullptr;
  // It could not call the tracer.
  if (names_in(open.file->at({signature.whole.begin, body.begin})).contains("constexpr"))
    return nullptr;
  Function& function = open.file->functions.emplace_back();
  function.name = spelling(cursor);
  function.symbol = symbol_of(cursor);
  function.file = open.file;
  function.signature = signature;
  function.result = type_of(clang_getCursorResultType(cursor));
  function.is_cxx = is_cxx;
  function.is_internal = clang_getCursorLinkage(cursor) == CXLinkage_Internal;
  function.is_virtual = clang_CXXMethod_isVirtual(cursor);
  const CXCursor owner = clang_getCursorSemanticParent(cursor);
  if (owner.kind == CXCursor_ClassDecl || owner.kind == CXCursor_StructDecl ||
      owner.kind == CXCursor_ClassTemplate) {
    function.owner = type_of(clang_getCursorType(owner)).name;
    function.has_this = !clang_CXXMethod_isStatic(cursor);
  }
  TreeReader(function, open).read_body(parts);
  return &function;
}

}  // namespace crs::propose
