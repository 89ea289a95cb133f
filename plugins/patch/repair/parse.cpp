// Builds the trees of syntax.hpp from libclang's, which are of the code after the preprocessor.
#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <map>

#include "repair/cursors.hpp"
#include "repair/syntax.hpp"

namespace crs::repair {
namespace {

constexpr size_t kLongestText = 800;
constexpr int kDeepest = 400;

Kind kind_of(CXCursor cursor) {
  static const std::map<CXCursorKind, Kind> kKinds = {
      {CXCursor_CompoundStmt, Kind::block},
      {CXCursor_IfStmt, Kind::branch},
      {CXCursor_WhileStmt, Kind::loop},
      {CXCursor_DoStmt, Kind::loop},
      {CXCursor_ForStmt, Kind::loop},
      {CXCursor_CXXForRangeStmt, Kind::loop},
      {CXCursor_SwitchStmt, Kind::selection},
      {CXCursor_LabelStmt, Kind::label},
      {CXCursor_CaseStmt, Kind::label},
      {CXCursor_DefaultStmt, Kind::label},
      {CXCursor_DeclStmt, Kind::declaration},
      {CXCursor_ReturnStmt, Kind::jump},
      {CXCursor_GotoStmt, Kind::jump},
      {CXCursor_BreakStmt, Kind::jump},
      {CXCursor_ContinueStmt, Kind::jump},
      {CXCursor_CXXThrowExpr, Kind::jump},
      {CXCursor_IntegerLiteral, Kind::constant},
      {CXCursor_CharacterLiteral, Kind::constant},
      {CXCursor_UnaryExpr, Kind::constant},
      {CXCursor_MemberRefExpr, Kind::member},
      {CXCursor_ArraySubscriptExpr, Kind::index},
      {CXCursor_CallExpr, Kind::call},
      {CXCursor_CXXNewExpr, Kind::call},
      {CXCursor_CXXDeleteExpr, Kind::call},
      {CXCursor_BinaryOperator, Kind::binary},
      {CXCursor_CompoundAssignOperator, Kind::binary},
      {CXCursor_UnaryOperator, Kind::unary},
      {CXCursor_ConditionalOperator, Kind::choice},
      {CXCursor_ParenExpr, Kind::parentheses}};
  if (cursor.kind == CXCursor_DeclRefExpr)
    return clang_getCursorReferenced(cursor).kind == CXCursor_EnumConstantDecl ? Kind::constant
                                                                               : Kind::variable;
  const auto found = kKinds.find(cursor.kind);
  return found == kKinds.end() ? Kind::other : found->second;
}

/// A private member, or a static one or an enumerator without its class's name.
bool names_a_class_member(CXCursor cursor, const std::vector<CXCursor>& children) {
  if (cursor.kind == CXCursor_MemberRefExpr)
    return clang_getCXXAccessSpecifier(clang_getCursorReferenced(cursor)) > CX_CXXPublic;
  if (cursor.kind != CXCursor_DeclRefExpr || !children.empty()) return false;
  CXCursor owner = clang_getCursorSemanticParent(clang_getCursorReferenced(cursor));
  if (owner.kind == CXCursor_EnumDecl) owner = clang_getCursorSemanticParent(owner);
  return owner.kind == CXCursor_ClassDecl || owner.kind == CXCursor_StructDecl;
}

bool has_directive(std::string_view text) {
  const auto lines = lines_of(text);
  return std::any_of(lines.begin(), lines.end(),
                     [](std::string_view line) { return trim(line).starts_with('#'); });
}

/// What a cursor yields: the topmost written nodes in it, and facts about all that it expands to.
struct Reading {
  std::vector<Node*> nodes;
  bool has_effects = false;
  bool has_jump = false;
  bool uses_this = false;
  std::vector<const Variable*> locals;

  void add(const Reading& inner) {
    // A macro may expand an argument more than once, or to several statements.
    for (Node* node : inner.nodes) {
      const auto same = std::find_if(nodes.rbegin(), nodes.rend(),
                                     [&](const Node* known) { return known->span == node->span; });
      if (same == nodes.rend())
        nodes.push_back(node);
      else
        (*same)->has_jump |= node->has_jump;
    }
    has_effects |= inner.has_effects;
    has_jump |= inner.has_jump;
    uses_this |= inner.uses_this;
    for (const Variable* local : inner.locals)
      if (std::find(locals.begin(), locals.end(), local) == locals.end()) locals.push_back(local);
  }
};

class Reader {
 public:
  Reader(SourceFile& file, CXFile handle) : file_(file), handle_(handle) {}

  void read_all(CXCursor root) {
    const std::vector<CXCursor> top = crs::children(root);
    std::map<size_t, size_t> macros;
    for (const CXCursor cursor : top)
      if (cursor.kind == CXCursor_MacroExpansion)
        if (const Span span = span_of(cursor); span.end) macros[span.begin] = span.end;
    macros_ = std::move(macros);
    read_declarations(top);
  }

 private:
  /// Empty for code in another file.
  Span span_of(CXCursor cursor) const {
    const CXSourceRange range = clang_getCursorExtent(cursor);
    CXFile first = nullptr, last = nullptr;
    unsigned begin = 0, end = 0;
    clang_getFileLocation(clang_getRangeStart(range), &first, nullptr, nullptr, &begin);
    if (!clang_File_isEqual(first, handle_)) return {};
    clang_getFileLocation(clang_getRangeEnd(range), &last, nullptr, nullptr, &end);
    // What ends in a macro that is another's argument is said to end where that macro starts.
    if (const auto macro = macros_.find(end); macro != macros_.end() && end > 0)
      if (end == begin || std::string_view(";}").find(file_.text[end - 1]) == std::string::npos)
        end = macro->second;
    if (!clang_File_isEqual(last, handle_) || end <= begin || end > file_.text.size()) return {};
    return {begin, end};
  }

  void read_declarations(const std::vector<CXCursor>& cursors) {
    for (const CXCursor cursor : cursors) {
      if (!clang_isDeclaration(cursor.kind)) continue;
      // A namespace may be opened by a macro or in another file.
      if (cursor.kind != CXCursor_Namespace && !span_of(cursor).end) continue;
      const std::vector<CXCursor> children = crs::children(cursor);
      if (!children.empty() && children.back().kind == CXCursor_CompoundStmt)
        read_function(cursor, children);
      else if (!clang_Location_isInSystemHeader(clang_getCursorLocation(cursor)))
        read_declarations(children);
    }
  }

  void read_function(CXCursor cursor, const std::vector<CXCursor>& children) {
    const Span whole = span_of(cursor);
    const Span body = span_of(children.back());
    if (!body.end || !whole.holds(body) || file_.text[body.begin] != '{') return;
    // It could not call the switch that chooses among edits.
    if (names_in(file_.at({whole.begin, body.begin})).contains("constexpr")) return;
    function_ = &file_.functions.emplace_back();
    function_->name = spelling(cursor);
    function_->file = &file_;
    function_->first_line = file_.line_of(whole.begin);
    const CXType result = clang_getCursorResultType(cursor);
    function_->result = value_type(result);
    function_->returns_nothing = clang_getCanonicalType(result).kind == CXType_Void;
    const CXCursor owner = clang_getCursorSemanticParent(cursor);
    if (owner.kind == CXCursor_ClassDecl || owner.kind == CXCursor_StructDecl) {
      function_->owner = spelling(owner);
      function_->members = fields_of(clang_getCursorType(owner), true);
      for (Field& member : function_->members) {
        member.access.erase(0, 1);
        member.type.is_const |= clang_CXXMethod_isConst(cursor) != 0;
      }
    }
    variables_.clear();
    for (const CXCursor child : children)
      if (child.kind == CXCursor_ParmDecl) declare(child, body);
    function_->body = read(children.back(), body, 0).nodes.at(0);
  }

  void declare(CXCursor cursor, const Span& scope) {
    const bool is_parameter = cursor.kind == CXCursor_ParmDecl;
    const Span written = span_of(cursor);
    const CXType type = clang_getCursorType(cursor);
    Variable variable{.name = spelling(cursor),
                      .type = value_type(type),
                      .scope = {is_parameter ? scope.begin : written.end, scope.end},
                      .is_parameter = is_parameter,
                      .fields = fields_of(type)};
    if (variable.name.empty()) return;
    if (is_parameter && variable.type.of == ValueType::array) variable.type.of = ValueType::pointer;
    if (is_parameter || !variable.type.is_scalar() ||
        clang_Cursor_hasVarDeclGlobalStorage(cursor) == 1 ||
        !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(cursor)))
      variable.set_at = variable.scope.begin;
    // One that a macro declares cannot be named outside that macro.
    if (!is_parameter && macros_.contains(written.begin) &&
        macros_.at(written.begin) >= written.end)
      return;
    variables_.emplace_back(cursor, &function_->variables.emplace_back(std::move(variable)));
  }

  Variable* local(CXCursor use) const {
    if (use.kind != CXCursor_DeclRefExpr) return nullptr;
    const CXCursor declaration = clang_getCursorReferenced(use);
    for (const auto& [cursor, variable] : variables_)
      if (clang_equalCursors(cursor, declaration)) return variable;
    return nullptr;
  }

  void note_facts(CXCursor cursor, const std::vector<CXCursor>& children, const Span& span,
                  Reading& reading) {
    if (Variable* variable = local(cursor)) {
      ++variable->uses;
      reading.locals.push_back(variable);
      // Its first use, whatever that is, is taken to give it a value.
      variable->set_at = std::min(variable->set_at, span.end);
    }
    reading.uses_this |= cursor.kind == CXCursor_CXXThisExpr ||
                         (cursor.kind == CXCursor_MemberRefExpr && children.empty()) ||
                         names_a_class_member(cursor, children);
    reading.has_jump |= kind_of(cursor) == Kind::jump;
    reading.has_effects |= !clang_Cursor_isNull(assigned_by(cursor, children)) ||
                           cursor.kind == CXCursor_CXXNewExpr ||
                           cursor.kind == CXCursor_CXXDeleteExpr ||
                           (cursor.kind == CXCursor_CallExpr && !purity_.is_pure_call(cursor));
  }

  Reading read(CXCursor cursor, Span scope, int depth) {
    Reading reading;
    if (cursor.kind == CXCursor_LambdaExpr || depth > kDeepest) {
      reading.has_effects = true;
      return reading;
    }
    const Span span = span_of(cursor);
    if (span.end && (cursor.kind == CXCursor_CompoundStmt || cursor.kind == CXCursor_ForStmt))
      scope = span;
    const std::vector<CXCursor> children = crs::children(cursor);
    for (const CXCursor child : children) reading.add(read(child, scope, depth + 1));
    if (cursor.kind == CXCursor_VarDecl && span.end) declare(cursor, scope);
    note_facts(cursor, children, span, reading);
    const bool is_expression = clang_isExpression(cursor.kind);
    if (span.end && (is_expression || clang_isStatement(cursor.kind)))
      if (Node* node = make_node(cursor, span, reading)) reading.nodes = {node};
    return reading;
  }

  Node* make_node(CXCursor cursor, const Span& span, const Reading& below) {
    const auto macro = macros_.find(span.begin);
    const bool is_macro = macro != macros_.end() && macro->second == span.end;
    const bool is_expression = clang_isExpression(cursor.kind);
    const std::string_view text = file_.at(span);
    const bool is_short = text.size() <= kLongestText;
    // A macro such as the KB of `64 KB` is only the end of an expression.
    if (is_macro && is_number(last_token(file_.line(file_.line_of(span.begin)).begin, span.begin)))
      return nullptr;
    // These start in a macro's argument and end in its body, or the other way round.
    if (!is_macro && is_expression && is_short && !is_one_expression(text)) return nullptr;
    if (!is_macro && std::any_of(below.nodes.begin(), below.nodes.end(),
                                 [&](const Node* child) { return !span.holds(child->span.begin); }))
      return nullptr;
    if (!is_macro && below.nodes.size() == 1 && below.nodes[0]->span == span) return nullptr;

    Node& node = file_.nodes.emplace_back();
    node.kind = is_macro ? Kind::macro : kind_of(cursor);
    node.span = span;
    node.is_expression = is_expression;
    if (is_expression) node.type = value_type(clang_getCursorType(cursor));
    if (is_short && !has_directive(text)) node.text = flatten(text);
    node.has_effects = below.has_effects;
    node.has_jump = below.has_jump;
    node.uses_this = below.uses_this;
    node.locals = below.locals;
    adopt(node, below.nodes);
    find_parts(node);
    return &node;
  }

  /// The arena is the reader's own, so its nodes may still change.
  static Node& editable(const Node* node) { return const_cast<Node&>(*node); }

  static void adopt(Node& node, const std::vector<Node*>& nodes) {
    std::map<size_t, const Node*> by_start;
    const auto add = [&](const Node* child) {
      const Node*& known = by_start[child->span.begin];
      if (!known || known->span.end < child->span.end) known = child;
    };
    for (const Node* child : nodes) {
      if (child->span != node.span) add(child);
      if (child->span == node.span)
        std::for_each(child->children.begin(), child->children.end(), add);
    }
    for (const auto& [start, child] : by_start) {
      if (!node.children.empty() && start < node.children.back()->span.end) continue;
      editable(child).parent = &node;
      node.children.push_back(child);
    }
  }

  std::string_view first_token(size_t from, size_t to) const {
    const auto tokens = tokens_of(file_.at({from, std::max(from, to)}));
    return tokens.empty() ? std::string_view() : tokens[0];
  }

  std::string_view last_token(size_t from, size_t to) const {
    const auto tokens = tokens_of(file_.at({from, std::max(from, to)}));
    return tokens.empty() ? std::string_view() : tokens.back();
  }

  void make_statement(Node& parent, const Node* child) {
    Node& node = editable(child);
    node.is_statement = true;
    const char last = file_.text[node.span.end - 1];
    const std::string_view next =
        first_token(node.span.end, std::min(node.span.end + 40, file_.text.size()));
    if (last != ';' && (last != '}' || node.is_expression) && next == ";") {
      node.span.end = next.data() + 1 - file_.text.data();
      if (!node.text.empty()) node.text += ';';
    }
    if (node.span.end <= parent.span.end) return;
    parent.span.end = node.span.end;
    if (!parent.text.empty()) parent.text = flatten(file_.at(parent.span));
  }

  void find_parts(Node& node) {
    const std::vector<const Node*>& children = node.children;
    if (children.empty()) return;
    if (node.kind == Kind::binary && children.size() == 2) {
      const auto between = tokens_of(file_.at({children[0]->span.end, children[1]->span.begin}));
      if (between.size() == 1) node.op = between[0];
    } else if (node.kind == Kind::unary) {
      node.op = node.span.begin < children[0]->span.begin
                    ? first_token(node.span.begin, children[0]->span.begin)
                    : last_token(children[0]->span.end, node.span.end);
    } else if (node.kind == Kind::choice && children.size() == 3) {
      node.condition = children[0];
    } else if (node.kind == Kind::block) {
      for (const Node* child : children) make_statement(node, child);
    } else if (node.kind == Kind::label || node.kind == Kind::selection) {
      make_statement(node, children.back());
    } else if (node.kind == Kind::branch || node.kind == Kind::loop) {
      find_condition_and_bodies(node);
    }
  }

  void find_condition_and_bodies(Node& node) {
    const std::string_view keyword = first_token(node.span.begin, node.children[0]->span.begin);
    size_t end = node.span.begin;
    for (const Node* child : node.children) {
      const std::string_view before = last_token(end, child->span.begin);
      const std::string_view after =
          first_token(child->span.end, std::min(child->span.end + 200, node.span.end));
      const bool is_enclosed =
          keyword == "for" ? after == ";" && before != "(" : before == "(" && after == ")";
      if (is_enclosed && child->is_expression &&
          (keyword == "if" || keyword == "while" || keyword == "for" || keyword == "do") &&
          (keyword == "do" || child != node.children.back())) {
        node.condition = child;
      } else if (before == ")" || before == "else" || before == "do" ||
                 child->kind == Kind::block) {
        make_statement(node, child);
      }
      end = child->span.end;
    }
  }

  SourceFile& file_;
  CXFile handle_;
  /// Where each use of a macro starts and ends.
  std::map<size_t, size_t> macros_;
  Purity purity_;
  Function* function_ = nullptr;
  std::vector<std::pair<CXCursor, Variable*>> variables_;
};

}  // namespace

const unsigned kSyntaxOptions = CXTranslationUnit_DetailedPreprocessingRecord;

std::unique_ptr<SourceFile> read_source(const std::string& path, const Ast& parsed) {
  auto file = std::make_unique<SourceFile>();
  file->path = path;
  file->text = parsed.text();
  file->line_starts = {0};
  for (size_t i = 0; i < file->text.size(); ++i)
    if (file->text[i] == '\n') file->line_starts.push_back(i + 1);
  Reader(*file, parsed.file()).read_all(parsed.root());
  return file;
}

}  // namespace crs::repair
