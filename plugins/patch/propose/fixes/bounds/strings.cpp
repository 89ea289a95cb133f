// A string has a terminator, nothing steps past it, and nothing prints past its buffer.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/limits.hpp"
#include "propose/fixes/establish.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostSteps = 3;
constexpr Number kLongestSpelledOut = 6;

/// A move forward in a text, from `base + offset`.
struct Stride {
  const Node* node = nullptr;
  Atom base;
  Sum offset;
  Sum amount;
};

std::vector<Stride> strides_in(const Node& step) {
  std::vector<Stride> strides;
  for (const Node* node : nodes_of(step)) {
    const std::optional<Write> write = write_of(*node);
    const std::optional<Sum> advance = write ? advance_of(*write) : std::nullopt;
    if (advance && write->target->type.is_text())
      strides.push_back({node,
                         {.text = write->path, .type = write->target->type, .node = write->target},
                         0,
                         *advance});
    for (const Node* element :
         advance ? step.function->body->all(Kind::index) : std::vector<const Node*>())
      if (const Node& text = element->child(); text.type.is_text() && !text.path.empty() &&
                                               sum_of(element->child(1)).times(write->path) == 1) {
        strides.push_back({node,
                           {.text = text.path, .type = text.type, .node = &text},
                           sum_of(*write->target),
                           *advance});
        break;
      }
    const bool looks_ahead = node->kind == Kind::index || node->is(Kind::binary, "+");
    if (!looks_ahead || !node->child().type.is_text() || node->child().path.empty()) continue;
    const Sum distance = sum_of(node->child(1));
    const Sum ahead = static_cast<long long>(distance.fixed());
    strides.push_back({node, *sum_of(node->child()).only_atom(), distance - ahead, ahead});
    if (node->kind == Kind::binary && !distance.value())
      strides.push_back({node, *sum_of(node->child()).only_atom(), 0, distance});
  }
  return strides;
}

/// How far ahead the terminator was, when the stride went past it.
std::optional<Number> crossing(const Stride& stride, const Visit& visit) {
  const Value* base = visit.find(stride.base.text);
  const auto offset = visit.value_of(stride.offset), amount = visit.value_of(stride.amount);
  if (!base || !base->ends_in_nul || !offset || !amount) return std::nullopt;
  const Number ahead = Number{base->end} - 1 - base->number - *offset;
  return ahead >= 0 && ahead < *amount ? std::optional(ahead) : std::nullopt;
}

Claims characters_before(const Fault& fault, const Stride& stride) {
  const std::optional<Number> amount = stride.amount.value();
  if (!amount || *amount > kLongestSpelledOut)
    return {{.form = Claim::as_written,
             .condition =
                 fmt::format("!memchr({}, '\\0', {})", (Sum(stride.base) + stride.offset).text(),
                             stride.amount.text())}};
  // The character at the cursor has mostly been looked at.
  Number first = *amount > 1;
  for (const Visit* visit : fault.evidence.visits(*stride.node))
    first = std::min(first, crossing(stride, *visit).value_or(first));
  Claims claims;
  for (auto ahead = static_cast<long long>(first); ahead < *amount; ++ahead) {
    const Sum index = stride.offset + ahead;
    const std::string text = index.value() == 0
                                 ? "*" + stride.base.text
                                 : primary(stride.base.text) + "[" + index.text() + "]";
    claims.push_back(
        not_zero(Atom{.text = text, .type = {.of = Type::integer, .name = "char", .size = 1}}));
  }
  return claims;
}

void stop_at_terminator(const Fault& fault, Proposals& proposals) {
  size_t found = 0;
  for (const Visit* last : fault.evidence.latest_visits())
    for (const Stride& stride : strides_in(*last->site->node)) {
      const auto crosses = [&](const Visit& visit) {
        const Value* base = visit.find(stride.base.text);
        return crossing(stride, visit) &&
               (!fault.crash.object || base->end - base->begin == fault.crash.object->size);
      };
      if (found == kMostSteps ||
          std::ranges::none_of(fault.evidence.crash_visits(*stride.node), crosses))
        continue;
      const Claims claims = characters_before(fault, stride);
      establish(
          fault,
          {.at = stride.node,
           .claims = claims,
           .refusal = {Trouble::invalid, "unexpected end of input"},
           .kind = "terminator",
           .subject = "Stop at the end of the string",
           .cause = fmt::format(
               "{} in {} can step over the terminator, and what lies behind it is then read.",
               as_code(stride.node->text), stride.node->function->name),
           .cost = static_cast<int>(found++),
           .can_break_silently = true,
           .more = claims[0].form == Claim::as_written ? include(stride.node->file(), "string.h")
                                                       : Edit()},
          proposals);
    }
}

/// Makes room for one more character, where `size` is no more than `length`.
std::optional<Edit> room_for_terminator(const Fault& fault, const Access& fill) {
  const Variable* array = fill.base.node ? fill.base.node->variable : nullptr;
  if (array && array->type.of == Type::array) {
    if (fill.length.value() && *fill.length.value() < array->type.size) return Edit();
    const SourceFile& file = fill.node->file();
    const size_t close = file.text.find(']', array->declaration.begin);
    return array->declaration.holds(close) ? std::optional(replace(file, {close, close}, " + 1"))
                                           : std::nullopt;
  }
  const std::optional<Write> write = definition_at(fault.program, fill.base.text, *fill.node);
  if (!write || !allocates(fault.program, *write->value) ||

      std::ranges::none_of(fault.allocated,
                           [&](const Node* node) { return write->value->holds(*node); }))
    return std::nullopt;
  for (const Node* size : write->value->bare().children)
    if (const auto spare = (sum_of(*size) - fill.length).value(); spare && size->is_written)
      return *spare > 0 ? Edit() : replace(*size, operand(size->text, "+") + " + 1");
  return std::nullopt;
}

/// A character at a time, or in the C library.
bool reads_text(const CrashReport& crash) {
  return crash.size <= 1 || (!crash.stack.empty() && crash.stack[0].code == Code::runtime);
}

void terminate_copy(const Fault& fault, Proposals& proposals) {
  if (!fault.crash.object || !reads_text(fault.crash)) return;
  const std::string& name = fault.crash.object->name;
  std::set<const Function*> functions;
  for (const Node* node : name.empty() ? fault.allocated : fault.path)
    functions.insert(node->function);
  for (const Function* function : functions)
    for (const Node* call : function->body->all(Kind::call))
      for (const Access& fill : accesses_in(step_of(*call))) {
        if (fill.node != call || !fill.writes || !fill.base.type.is_text() ||
            fill.offset.value() != 0 || library_name(*call) == "memset" ||
            (!name.empty() && fill.base.text != name) || !call->is_written ||
            call->statement().kind == Kind::jump ||
            (call->statement().body && !call->statement().is_macro))
          continue;
        std::optional<Edit> edit = room_for_terminator(fault, fill);
        if (!edit) continue;
        std::string length = fill.length.text();
        // An array that grows takes its own sizeof with it.
        if (!edit->empty() && contains(length, "sizeof") &&
            names_in(length).contains(fill.base.text)) {
          length += " - 1";
          edit = *edit + replace(*call->arguments.back(), length);
        }
        proposals.add(
            {"terminator",
             1,
             call,
             *edit + insert_after(call->statement(),
                                  fmt::format("{}[{}] = '\\0';", fill.base.text, length)),
             {fmt::format("Terminate {}", fill.base.text),
              fmt::format("{} in {} leaves no terminator when the text fills its field, and {} is "
                          "then read as a string.",
                          as_code(call->text), function->name, as_code(fill.base.text)),
              "Such text is now kept whole, with a terminator after it."}});
      }
}

void bound_printing(const Fault& fault, Proposals& proposals) {
  const Node& call = *fault.path[0];
  const std::string name = library_name(call);
  if ((name != "sprintf" && name != "vsprintf") || !call.is_statement || !call.is_written) return;
  std::optional<Access> target = pointed_at(*call.arguments.at(0));
  if (!target) return;
  target->node = &call;
  target->writes = true;
  for (const Limit& limit : limits_of(fault, *target)) {
    const std::string room = (limit.room - target->offset).text();
    Statements arguments = {call.arguments[0]->text, room};
    for (size_t i = 1; i < call.arguments.size(); ++i) arguments.push_back(call.arguments[i]->text);
    const std::string bounded =
        fmt::format("{}({})", replace_all(name, "sprintf", "snprintf"), join(arguments, ", "));
    const std::string test = cast_to("size_t", bounded, call) + " >= " + operand(room, ">=");
    for (const Exit& exit : exits_at(fault, call, {Trouble::too_large, "value too long"}))
      proposals.add(
          {"bounded-print",
           limit.cost + exit.cost + 1,
           &call,
           replace(call, conditional(call, test, exit.statements)),
           {fmt::format("Do not print past the end of {}", target->base.text),
            fmt::format("{} in {} writes as much as its arguments make, and there is room for {}.",
                        as_code(call.text), call.function->name, as_code(room)),
            effect_of(exit, *call.function)}});
  }
}

}  // namespace

void keep_strings_terminated(const Fault& fault, Proposals& proposals) {
  if (fault.crash.access == "WRITE") return bound_printing(fault, proposals);
  stop_at_terminator(fault, proposals);
  terminate_copy(fault, proposals);
}

}  // namespace crs::propose
