// Visits the parts of a parsed object, through its getters and its public fields.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <deque>

#include "harness/uses.hpp"
#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostKinds = 24;
constexpr size_t kMostGetters = 6;
constexpr size_t kMostUsesOfAPart = 6;

/// How to get from an object to some of its parts.
struct Way {
  ApiType type;
  const Callable* getter = nullptr;
  std::string field;
  std::string count;  ///< The field that says how many `field` points to.
};

/// The parts of one type.
struct Kind {
  Held part;
  std::vector<Way> ways;
  Callables steps, readers;
  bool is_wanted = false;
  Visitor visitor;
  Block onward;  ///< The calls of other visitors.
};

bool leads_back(std::string_view name) {
  return has_word(name, "parent prev* owner last document doc context ctx user* alloc* priv*");
}

/// A handle that is returned by value must be able to say that it is empty.
bool is_followable(const ApiType& type) {
  if (type.base != Base::record || type.pointers > 1) return false;
  return type.pointers == 1 || type.is_reference ||
         std::ranges::count(children(clang_getTypeDeclaration(type.core)),
                            CXCursor_ConversionFunction, &CXCursor::kind) > 0;
}

std::string count_field(const std::string& array, const std::vector<CXCursor>& fields) {
  const auto topic = [](const std::string& name) {
    std::string text;
    for (const std::string& word : words_of(name))
      if (!has_word(word, "count num number n nb of")) text += word;
    if (text.ends_with('s')) text.pop_back();
    return text;
  };
  for (CXCursor field : fields)
    if (describe_type(clang_getCursorType(field)).is(Base::integer) &&
        has_word(spelling(field), "count num number n nb") &&
        topic(spelling(field)) == topic(array))
      return spelling(field);
  return "";
}

/// A pointer is followed only where its name or a count says how many it points to.
std::vector<Way> field_ways(const ApiType& type) {
  const CXCursor declaration = clang_getTypeDeclaration(type.core);
  if (!is_complete(type) || is_class(type) || declaration.kind != CXCursor_StructDecl) return {};
  std::vector<CXCursor> fields = children(declaration);
  std::erase_if(fields, [](CXCursor field) { return field.kind != CXCursor_FieldDecl; });
  std::vector<Way> ways;
  for (CXCursor field : fields) {
    Way way{.type = describe_type(clang_getCursorType(field)), .field = spelling(field)};
    if (!is_complete(way.type) || way.type.pointers > 1 || leads_back(way.field) ||
        way.field.empty() || contains(way.type.name, "("))
      continue;
    if (way.type.pointers == 1) way.count = count_field(way.field, fields);
    if (way.type.pointers == 0 || !way.count.empty() ||
        has_word(way.field, "next first child root head"))
      ways.push_back(std::move(way));
  }
  return ways;
}

class Walk {
 public:
  explicit Walk(UsePicker& picker) : picker_(picker) {}

  void add(const Held& root) {
    add_kind(root.type, root.is_const);
    kinds_[0].part.is_spent = root.is_spent;
    kinds_[0].part.rival_prefixes = root.rival_prefixes;
    for (size_t i = 0; i < kinds_.size(); ++i) find_ways(kinds_[i]);
    for (Kind& kind : kinds_) pick_calls(kind);
    for (size_t pass = 0; pass < kinds_.size(); ++pass)
      for (Kind& kind : kinds_)
        for (const Way& way : kind.ways) kind.is_wanted |= find(way.type)->is_wanted;
    if (kinds_[0].is_wanted) write(root);
  }

 private:
  Kind* find(const ApiType& type) {
    const auto found = std::ranges::find_if(
        kinds_, [&](const Kind& kind) { return kind.part.type.name == type.name; });
    return found == kinds_.end() ? nullptr : &*found;
  }

  void add_kind(const ApiType& type, bool is_const) {
    kinds_.push_back({.part = {type, "part", true, is_const}});
  }

  /// One that makes a new object of another type counts too, if that can be destroyed.
  bool is_way(const Callable& function, const Held& part) const {
    const std::string_view name = last_name(function.name);
    if (!only_looks(function) || copies(function) || leads_back(name) ||
        !is_followable(function.result))
      return false;
    if (function.result.name == part.type.name && !function.index() && !function.find(Role::word) &&
        !has_word(name, "first next child*"))
      return false;
    return is_reader(function) || owns_result(function);
  }

  bool owns_result(const Callable& getter) const {
    if (!getter.allocates || getter.is_method() || getter.result.is_const ||
        getter.result.name == getter.subject()->name)
      return false;
    const Callable* destroyer =
        picker_.catalog.destroyer(getter.result.name, getter, picker_.habits);
    return destroyer && (!is_getter(getter) || picker_.habits.after(*destroyer) > 0);
  }

  void find_ways(Kind& kind) {
    Callables getters =
        picker_.callable(kind.part, [&](const Callable& one) { return is_way(one, kind.part); });
    // A lookup by a key that is made up finds nothing, so those come last.
    rank_by(getters, [](const Callable* one) {
      return std::tuple(one->index() || has_word(one->name, "first next root"),
                        -static_cast<long>(one->others()), !one->result.is_const);
    });
    std::vector<Way> ways;
    std::set<std::string_view> names;
    for (const Callable* getter : getters)
      if (ways.size() < kMostGetters && names.insert(last_name(getter->name)).second)
        ways.push_back({getter->result, getter});
    if (ways.empty()) ways = field_ways(kind.part.type);
    for (const Way& way : ways) {
      if (!find(way.type) && kinds_.size() < kMostKinds) add_kind(way.type, way.type.is_const);
      const Kind* target = find(way.type);
      if (target && (target->part.is_const || !way.type.is_const)) kind.ways.push_back(way);
    }
  }

  bool is_led_to(const Kind& kind) {
    for (const Kind& other : kinds_)
      for (const Way& way : other.ways)
        if (find(way.type) == &kind) return true;
    return false;
  }

  void pick_calls(Kind& kind) {
    if (!is_led_to(kind)) return;
    const bool is_root = &kind == &kinds_[0];
    if (!is_root) kind.steps = picker_.pick_steps(kind.part);
    // What goes through a whole tree is called once, on its root.
    const auto is_for_a_part = [&](const Callable& one) {
      return is_reader(one) && std::ranges::count(kind.ways, &one, &Way::getter) == 0 &&
             !(is_root && (copies(one) || is_writing_name(one.name)));
    };
    kind.readers = picker_.pick(picker_.callable(kind.part, is_for_a_part), kMostUsesOfAPart);
    kind.is_wanted = !kind.steps.empty() || !kind.readers.empty() ||
                     std::ranges::any_of(kind.ways, [&](const Way& way) {
                       return way.getter && weight_beyond(way.getter->reach, picker_.reach) > 2;
                     });
  }

  /// The ways get lower numbers than the readers, so that the trial blames a reader for its crash.
  void write(const Held& root) {
    Writer& writer = picker_.writer;
    for (Kind& kind : kinds_) {
      const ApiType& type = kind.part.type;
      const std::string name = type.core.kind == CXType_Void ? "void" : type.name;
      kind.visitor.name = writer.variable("visit " + replace_all(type.name, "struct ", ""));
      kind.visitor.parameter = (kind.part.is_const ? "const " : "") + name + " *part";
    }
    writer.add_helper("visits_left",
                      "// Parts may be many, or form a cycle.\nstatic int visits_left;\n");
    picker_.write(writer.draft.body, {"the walk over its parts", true}, [&](Writer& attempt) {
      attempt.draft.body.line("visits_left = 64;");
      attempt.draft.body.line(visit(root.type, root.pointer()));
    });
    for (Kind& kind : kinds_) {
      for (const Callable* step : kind.steps)
        picker_.write_call(kind.visitor.body, *step, kind.part);
      for (const Way& way : kind.ways)
        if (find(way.type)->is_wanted) write_way(kind, way);
    }
    for (Kind& kind : kinds_) {
      for (const Callable* reader : kind.readers)
        picker_.write_call(kind.visitor.body, *reader, kind.part);
      kind.visitor.body.append(kind.onward);
      writer.draft.visitors.push_back(kind.visitor);
    }
  }

  std::string visit(const ApiType& type, const std::string& pointer) {
    return fmt::format("{}({}, size);", find(type)->visitor.name, pointer);
  }

  void write_way(Kind& kind, const Way& way) {
    if (!way.getter) {
      picker_.write(kind.onward, {"the field " + way.field, true},
                    [&](Writer& attempt) { write_field(attempt.draft.body, way); });
      return;
    }
    Callable getter = *way.getter;
    const bool is_owned = owns_result(getter);
    getter.allocates = false;
    picker_.reach.insert(getter.reach.begin(), getter.reach.end());
    picker_.write(kind.onward, {getter.name}, [&](Writer& attempt) {
      attempt.open_each(getter, kind.part);
      const Held child = attempt.call(getter, kind.part).at(0);
      if (is_owned) attempt.defer_release(child, getter);
      if (!child.is_pointer && !way.type.is_reference)
        attempt.draft.body.open("if (" + child.variable + ")");
      attempt.draft.body.line(visit(way.type, child.pointer()));
    });
  }

  void write_field(Block& body, const Way& way) {
    const std::string field = "part->" + way.field;
    if (way.count.empty())
      return body.line(visit(way.type, way.type.pointers == 0 ? "&" + field : field));
    body.open(
        fmt::format("for (long i = 0; {} && i < 8 && i < (long)part->{}; i++)", field, way.count));
    body.line(visit(way.type, "&" + field + "[i]"));
  }

  UsePicker& picker_;
  std::deque<Kind> kinds_;
};

}  // namespace

void add_walk(UsePicker& picker, const Held& root) { Walk(picker).add(root); }

}  // namespace crs::recon
