// Functions for the library to call back.
#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "harness/writer.hpp"
#include "survey/source/names.hpp"

namespace crs::recon {
namespace {

constexpr const char* kReadAll =
    R"(// Reads every byte, so that the sanitizer checks what the library hands over.
static void read_all(const void *bytes, size_t count) {
  volatile uint8_t sum = 0;
  for (size_t i = 0; bytes && i < count; i++) sum = sum ^ ((const uint8_t *)bytes)[i];
}
)";

constexpr const char* kTakeInput = R"(static const uint8_t *first_byte, *unread;
static size_t unread_size;

static size_t take_input(void *buffer, size_t wanted) {
  size_t count = wanted < unread_size ? wanted : unread_size;
  if (count > 0) memcpy(buffer, unread, count);
  unread += count;
  unread_size -= count;
  return count;
}
)";

constexpr const char* kSeekInput = R"(static void seek_input(long long offset, int whence) {
  long long here = unread - first_byte, end = here + (long long)unread_size;
  long long from = whence == SEEK_CUR ? here : whence == SEEK_END ? end : 0;
  unread = first_byte + (offset < -from || offset > end - from ? end : from + offset);
  unread_size = (size_t)(first_byte + end - unread);
}
)";

/// A callback's parameters, among them perhaps bytes and how many there are.
struct Shape {
  std::vector<ApiType> types;
  std::vector<std::string> names;
  ApiType result;
  bool has_bytes = false;
  bool has_items = false;  ///< As in fread: a size and a count.
  bool has_taken = false;

  explicit Shape(const ApiType& function)
      : result(describe_type(clang_getResultType(function.core))) {
    for (int i = 0; i < clang_getNumArgTypes(function.core); ++i)
      types.push_back(describe_type(clang_getArgType(function.core, i)));
    names.resize(types.size());
  }

  /// Names the last parameters, if they are whole numbers.
  bool name_numbers(const std::vector<std::string>& wanted) {
    const bool fit = types.size() >= wanted.size() &&
                     std::all_of(types.end() - std::ssize(wanted), types.end(),
                                 [](const ApiType& type) { return type.is(Base::integer); });
    if (fit) std::ranges::copy(wanted, names.end() - std::ssize(wanted));
    return fit;
  }

  bool returns_position() const {
    return result.is(Base::integer) && contains(result.name, "long");
  }

  /// A void pointer that comes first is more often the user's own, unless a size_t follows.
  void find_bytes(bool is_reader) {
    for (size_t i = 0; i + 1 < types.size() && !has_bytes; ++i) {
      const ApiType &bytes = types[i], &count = types[i + 1];
      const bool is_count =
          count.is(Base::integer) &&
          (is_reader || contains(count.name, "unsigned") || bytes.base != Base::nothing);
      const bool is_users = bytes.base == Base::nothing && !bytes.is_const && i == 0 &&
                            !is_reader && !types.back().is(Base::nothing, 1);
      if (!bytes.is_bytes() || !is_count || is_users) continue;
      has_bytes = true;
      names[i] = "bytes";
      names[i + 1] = "count";
      if (!is_reader || i + 2 == types.size()) return;
      has_items = types[i + 2].is(Base::integer) && types[i + 2].name == count.name;
      has_taken = types[i + 2].is(Base::integer, 1);
      if (has_items || has_taken) names[i + 2] = has_items ? "items" : "taken";
    }
  }
};

}  // namespace

std::string Writer::parameter_list(const std::vector<ApiType>& types,
                                   const std::vector<std::string>& names) const {
  std::vector<std::string> parameters;
  for (size_t i = 0; i < types.size(); ++i)
    parameters.push_back(declaration(type_text(types[i].written),
                                     names[i].empty() ? fmt::format("unused{}", i) : names[i]));
  return parameters.empty() ? "void" : join(parameters, ", ");
}

std::string Writer::callback_result(const ApiType& result) {
  if (result.is(Base::nothing)) return "";
  if (result.pointers > 0) return "  return " + null() + ";\n";
  if (result.base == Base::record || result.base == Base::other)
    throw Unsupported{"a callback must return a " + result.name};
  // Libraries disagree on which answer means "go on", so the input decides.
  if (chooses() && variables_.insert("callback_answer").second) {
    add_helper("callback_answer", "static int callback_answer;\n");
    draft.choices.push_back("callback_answer = " + next_choice() + " & 1;");
  }
  const std::string answer = variables_.contains("callback_answer") ? "callback_answer" : "0";
  return "  return " + (result.base == Base::enumeration ? cast(result, answer) : answer) + ";\n";
}

std::string Writer::callback(const ApiType& type, const std::string& hint) {
  if (std::vector<std::string> own = catalog_->own_callbacks(type); !own.empty())
    return one_of(own);
  Shape shape(type);
  if (shape.result.pointers > 0 || has_word(hint, "*alloc* *free") ||
      clang_isFunctionTypeVariadic(type.core))
    return null();
  shape.find_bytes(false);
  std::string body = shape.has_bytes ? "  if (count > 0) read_all(bytes, (size_t)count);\n" : "";
  const bool returns_count = shape.has_bytes && contains(shape.result.name, "long");
  body += returns_count ? "  return count;\n" : callback_result(shape.result);
  // The library does not expect such a handler to return.
  if (has_word(hint, "fatal panic abort die exit")) {
    body = "  exit(1);\n";
    draft.catches_exit = draft.ignores_leaks = true;
  }
  add_helper("read_all", kReadAll);
  const std::string rest = "(" + parameter_list(shape.types, shape.names) + ") {" +
                           (body.empty() ? "" : "\n") + body + "}\n";
  const std::string result = type_text(shape.result.written);
  for (const auto& [name, definition] : draft.helpers)
    if (definition == "static " + declaration(result, name) + rest) return name;
  const std::string name =
      variable(hint.starts_with("on_") ? "handle_" + hint.substr(3) : "handle_" + hint);
  add_helper(name, "static " + declaration(result, name) + rest);
  return name;
}

/// A source's functions are taken to tell success as the function that reads it does.
std::string Writer::source_success(const ApiType& result) {
  const bool is_known = result.is(Base::integer) && (entry_->success == 0 || entry_->success == 1);
  if (result.is(Base::boolean)) return "  return 1;\n";
  draft.guesses_zero |= !is_known && !result.is(Base::nothing);
  return is_known ? fmt::format("  return {};\n", *entry_->success) : callback_result(result);
}

std::string Writer::source_callback(const ApiType& type, const std::string& hint) {
  Shape shape(type);
  std::string body;
  if (has_word(hint, "eof feof end") && !shape.result.is(Base::nothing)) {
    body = "  return unread_size == 0;\n";
  } else if (has_word(hint, "skip") && shape.name_numbers({"count"})) {
    body = "  seek_input(count, SEEK_CUR);\n" + source_success(shape.result);
  } else if (has_word(hint, "*seek") && shape.name_numbers({"offset", "whence"})) {
    body = "  seek_input(offset, whence);\n" + (shape.returns_position()
                                                    ? "  return unread - first_byte;\n"
                                                    : source_success(shape.result));
  } else if (has_word(hint, "*seek") && shape.name_numbers({"offset"})) {
    body = "  seek_input(offset, SEEK_SET);\n" + source_success(shape.result);
  } else if (has_word(hint, "*tell *size length") && !shape.types.empty()) {
    const std::string value =
        has_word(hint, "*tell") ? "unread - first_byte" : "unread - first_byte + unread_size";
    const bool stores = shape.types.back().is(Base::integer, 1);
    if (stores) shape.names.back() = "answer";
    body = stores ? "  *answer = " + value + ";\n" + source_success(shape.result)
                  : "  return " + value + ";\n";
  } else {
    return callback(type, hint);
  }
  const std::string name = variable("handle_" + hint);
  add_helper("seek_input", kSeekInput);
  add_helper(name, fmt::format("static {}({}) {{\n{}}}\n",
                               declaration(type_text(shape.result.written), name),
                               parameter_list(shape.types, shape.names), body));
  return name;
}

std::string Writer::reader(const ApiType& type) {
  Shape shape(type);
  shape.find_bytes(true);
  if (!shape.has_bytes) throw Unsupported{"its read callback has an unknown form"};
  std::string body = "  return take_input(bytes, (size_t)count);\n";
  if (shape.has_items) body = "  return count ? take_input(bytes, count * items) / count : 0;\n";
  if (shape.has_taken)
    body = "  *taken = take_input(bytes, (size_t)count);\n" + source_success(shape.result);
  add_helper("take_input", kTakeInput);
  add_helper("read_input", fmt::format("static {}({}) {{\n{}}}\n",
                                       declaration(type_text(shape.result.written), "read_input"),
                                       parameter_list(shape.types, shape.names), body));
  draft.body.line("first_byte = unread = data;");
  draft.body.line("unread_size = size;");
  return "read_input";
}

}  // namespace crs::recon
