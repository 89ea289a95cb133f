// Loops: over the indexes and keys of an object's parts, and over the pieces of its content.
#include <fmt/format.h>

#include "harness/writer.hpp"
#include "survey/source/names.hpp"

namespace crs::recon {
namespace {

/// What gives the key of the part with an index.
const Callable* key_getter(const Catalog& catalog, const ApiType& subject) {
  for (const Callable& function : catalog.functions())
    if (function.subject() && function.subject()->name == subject.name && function.others() == 1 &&
        function.index() && function.result.is(Base::character, 1) && function.result.is_const &&
        has_word(last_name(function.name), "key name") && !function.asserts &&
        (function.index()->is_bounded || catalog.counter(function)))
      return &function;
  return nullptr;
}

}  // namespace

void Writer::open_each(const Callable& function, const Held& subject) {
  index_ = key_ = "";
  const Callable* keys =
      !function.index() && function.find(Role::word) && !is_writing_name(function.name)
          ? key_getter(*catalog_, *function.subject())
          : nullptr;
  const Callable& indexed = keys ? *keys : function;
  if (!indexed.index()) return;
  std::string condition = "i < 8";
  if (const Callable* counter = catalog_->counter(indexed))
    condition += " && i < (long)" + plain_call(*counter, subject);
  else if (!indexed.index()->is_bounded)
    return;
  draft.body.open("for (long i = 0; " + condition + "; i++)");
  index_ = "i";
  if (!keys) return;
  const std::string key = variable("key");
  draft.body.line(fmt::format("const char *{} = {};", key, plain_call(*keys, subject)));
  draft.body.line("if (!" + key + ") break;");
  key_ = key;
}

void Writer::read_repeatedly(const Callable& function, const Held& subject) {
  const std::string call = plain_call(function, subject);
  draft.body.open("for (int round = 0; round < 16; round++)");
  draft.body.line("if (" + call + " <= 0) break;");
}

void Writer::show_output() {
  if (entry_->is_method()) throw Unsupported{"it needs an object"};
  Aftermath after;
  const std::string call = expression(*entry_, std::nullopt, after);
  if (entry_->result.is_bytes() && !after.length.empty()) {
    after.output = variable("encoded");
    draft.body.line(fmt::format("const void *{} = {};", after.output, call));
  } else if (after.length.empty() && entry_->result.is(Base::integer)) {
    after.length = variable("length");
    draft.body.line(fmt::format("size_t {} = {};", after.length, call));
  } else {
    draft.body.line(call + ";");
  }
  if (after.output.empty() && !after.pointers.empty()) after.output = after.pointers[0].variable;
  if (after.output.empty() || after.length.empty())
    throw Unsupported{"where its output goes is not clear"};
  draft.body.line(fmt::format("{} {}, {}", kOutputMark, after.output, after.length));
}

}  // namespace crs::recon
