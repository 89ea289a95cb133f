// A value for each kind of parameter, objects aside.
#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "harness/writer.hpp"
#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr const char* kWriteFile =
    R"(static const char *write_input(const uint8_t *data, size_t size) {
  static char path[64];
  snprintf(path, sizeof path, "/tmp/fuzz-input-%ld", (long)getpid());
  FILE *file = fopen(path, "wb");
  if (!file) return NULL;
  fwrite(data, 1, size, file);
  fclose(file);
  return path;
}
)";

constexpr const char* kRoom =
    R"(// For output whose size the library is not told, and so cannot be blamed for.
static char *room(void) {
  static void *pages;
  if (!pages)
    pages = mmap(NULL, (size_t)1 << 32, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return (char *)memset(pages, 0, 256);
}
)";

/// The count is of items whose size is the library's secret, such as frames of some channels.
bool counts_items(const Callable& function) {
  const Parameter *output = function.find(Role::output), *size = function.find(Role::output_size);
  return output && size && !has_word(size->name, "*bytes") &&
         (has_word(size->name + " " + function.name,
                   "*frame *frames *samples pixels rows scanlines") ||
          (output->type.base == Base::nothing && has_word(size->name, "count items nmemb")));
}

std::string word_for(const Parameter& parameter, const std::string& null) {
  const bool may_be_null = parameter.type.base != Base::container;
  if (may_be_null && has_word(parameter.name, "enc* charset base sep* ns namespace")) return null;
  return has_word(parameter.name, "mode") ? "\"rb\"" : "\"a\"";
}

}  // namespace

const char* write_input_helper() { return kWriteFile; }

bool reads_on(const Callable& function, const Callable& entry) {
  const Parameter *next = function.input(), *first = entry.input();
  const auto is_opening = [](const Callable& one) {
    return has_word(last_name(one.name), "header* head begin start open");
  };
  return next && first && next->role == first->role &&
         (first->role == Role::stream || first->role == Role::file) && is_opening(entry) &&
         !is_opening(function);
}

std::string Writer::allocate(const std::string& element, const std::string& count,
                             const std::string& hint) {
  const std::string name = variable(hint);
  if (draft.is_cxx) {
    draft.body.line(fmt::format("std::vector<{}> {}({});", element, name, count));
    return name + ".data()";
  }
  draft.body.line(fmt::format("{} = calloc({}, {});", declaration(element + " *", name), count,
                              element == "char" ? "1" : "sizeof *" + name));
  draft.body.defer("free(" + name + ");");
  return name;
}

/// A block of exactly the input's size, so that the sanitizer sees a read of one byte too many.
std::string Writer::bytes_argument(const Parameter& parameter) {
  const Contract& contract = entry_->contract;
  const bool ends_in_nul =
      parameter.role == Role::text || caution_ != Caution::none || contract.is_terminated;
  const std::string extra = !contract.padding.empty() ? " + " + contract.padding
                            : ends_in_nul             ? " + 1"
                                                      : "";
  Block& body = draft.body;
  if (contract.changes_size()) {
    body.line("// The function's comments, its assertions or all its callers ask for such a size.");
    body.line("const size_t given = size;");
    if (!contract.least.empty())
      body.line(fmt::format("if (size < {0}) size = {0};", contract.least));
    if (!contract.multiple.empty())
      body.line(fmt::format("size += ({0} - size % {0}) % {0};", contract.multiple));
    if (!contract.most.empty())
      body.line(fmt::format("if (size > {0}) size = {0};", contract.most));
  }
  input_ = "data";
  if (parameter.type.base == Base::integer) {
    body.line("// Room for `size` words, since the function may count words or bytes.");
    input_ = allocate(pointee_text(parameter.type), "size", "words");
    body.line(fmt::format("memcpy({}, data, {});", input_,
                          contract.changes_size() ? "given < size ? given : size" : "size"));
    return input_;
  }
  if (!extra.empty() || contract.changes_size() || !parameter.type.is_const) {
    input_ = allocate("char", "size" + extra, ends_in_nul ? "text" : "copy");
    body.line(fmt::format("memcpy({}, data, {});", input_,
                          contract.changes_size() ? "given < size ? given : size" : "size"));
  }
  const bool fits = parameter.type.base == Base::nothing ||
                    parameter.type.name == (input_ == "data" ? "unsigned char" : "char");
  if (!fits) input_ = cast(parameter.type, input_);
  return input_;
}

std::string Writer::room_argument(const ApiType& type) {
  add_helper("room", kRoom);
  return type.base == Base::character || type.base == Base::nothing ? "room()"
                                                                    : cast(type, "room()");
}

std::string Writer::file_argument(const Parameter& parameter) {
  Block& body = draft.body;
  if (parameter.role == Role::file || parameter.role == Role::sink) {
    const std::string file = variable("file");
    body.line(fmt::format("FILE *{} = {};", file,
                          parameter.role == Role::file ? R"(fmemopen((void *)data, size, "rb"))"
                                                       : R"(fopen("/dev/null", "wb"))"));
    body.open("if (" + file + ")");
    body.defer("fclose(" + file + ");");
    return file;
  }
  add_helper("write_input", kWriteFile);
  const std::string path = variable("path");
  body.line("const char *" + path + " = write_input(data, size);");
  body.open("if (" + path + ")");
  body.defer("remove(" + path + ");");
  if (parameter.role == Role::path)
    return parameter.type.is_const || parameter.type.pointers == 0 ? path : "(char *)" + path;
  const std::string descriptor = variable("descriptor");
  body.line(fmt::format("int {} = open({}, O_RDONLY);", descriptor, path));
  body.defer("close(" + descriptor + ");");
  return descriptor;
}

std::string Writer::input_argument(const Parameter& parameter) {
  if (parameter.role == Role::buffer || parameter.role == Role::text)
    return bytes_argument(parameter);
  if (parameter.role == Role::reader) return reader(parameter.type);
  if (parameter.role != Role::container && parameter.role != Role::stream)
    return file_argument(parameter);
  const std::string name = variable("bytes");
  if (contains(parameter.type.name, "vector") || contains(parameter.type.name, "span")) {
    draft.body.line(fmt::format("{} {}(data, data + size);", parameter.type.name, name));
    return name;
  }
  draft.body.line(fmt::format("std::string {}(reinterpret_cast<const char *>(data), size);", name));
  if (parameter.role == Role::container) return name;
  const std::string stream = variable("stream");
  draft.body.line(fmt::format("std::istringstream {}({});", stream, name));
  return stream;
}

std::string Writer::size_argument(const Parameter& parameter, const std::string& size) {
  const ApiType& type = parameter.type;
  if (type.pointers == 0 && (!type.is_reference || type.is_const))
    return type.name == "unsigned long" ? size : cast(type, size);
  const std::string name = variable(parameter.name);
  draft.body.line(fmt::format("{} = {};", declaration(pointee_text(type), name), size));
  return type.pointers > 0 ? "&" + name : name;
}

std::string Writer::output_argument(const Callable& function, const Parameter& parameter,
                                    Aftermath& after) {
  if (counts_items(function))
    return parameter.role == Role::output ? room_argument(parameter.type)
                                          : size_argument(parameter, "256");
  if (after.capacity.empty()) {
    after.capacity = variable("capacity");
    if (is_message_name(parameter.name)) {
      draft.body.line(fmt::format("size_t {} = 256;", after.capacity));
    } else if (function.contract.needs_roomy_output) {
      draft.body.line(fmt::format("size_t {} = 4096 + 8 * size;", after.capacity));
    } else if (chooses() && &function == entry_) {
      const std::string low = next_choice(), high = next_choice();
      draft.choices.push_back(
          fmt::format("size_t {} = 4096 - ({} | {} << 8) % 4096;", after.capacity, low, high));
    } else {
      const bool varies = !may_choose && caution_ == Caution::none;
      draft.body.line(fmt::format("size_t {} = {};", after.capacity,
                                  varies ? "16 + size * 7 % 240" : "4096 + 4 * size"));
    }
  }
  if (parameter.role != Role::output) {
    std::string size = size_argument(parameter, after.capacity);
    if (size.starts_with('&')) after.length = size.substr(1);
    return size;
  }
  return after.output =
             allocate(parameter.type.base == Base::nothing ? "char" : pointee_text(parameter.type),
                      after.capacity, "output");
}

std::string Writer::number_argument(const Parameter& parameter) {
  const std::string& name = parameter.name;
  if (has_word(name, "final last done finish* eof end")) return draft.is_cxx ? "true" : "1";
  if (parameter.type.base == Base::character && has_word(name, "mode")) return "'r'";
  if (parameter.role != Role::number && chooses()) {
    const std::string choice = variable(name.empty() ? "option" : name);
    draft.choices.push_back(fmt::format("int {} = {}{};", choice, next_choice(),
                                        parameter.role == Role::flag ? " & 1" : ""));
    return draft.is_cxx ? cast(parameter.type, choice) : choice;
  }
  if (parameter.usual && (parameter.role != Role::flag || may_choose))
    return cast(parameter.type, std::to_string(*parameter.usual));
  // Zero is the usual default, but no good as a divisor or a count.
  std::string value = caution_ >= Caution::bare && parameter.role == Role::number ? "1" : "0";
  if (parameter.role == Role::flag && !may_choose)
    value = "size % 2";
  else if (has_word(name, "nmemb nitems level quality acceleration version"))
    value = "1";
  else if (is_size_name(name) || has_word(name, "max* limit depth width height precision"))
    value = "16";
  else if (parameter.role == Role::number && !may_choose)
    value = "size % 3";
  draft.guesses_zero |= may_choose && parameter.role == Role::number && value == "0";
  return draft.is_cxx || contains(value, "size") ? cast(parameter.type, value) : value;
}

std::string Writer::one_of(const std::vector<std::string>& values) {
  if (values.size() == 1 || !chooses()) return values.front();
  const std::string choice = variable("choice");
  draft.choices.push_back(fmt::format("int {} = {} % {};", choice, next_choice(), values.size()));
  std::string text;
  for (size_t i = 1; i < values.size(); ++i)
    text += fmt::format("{} == {} ? {} : ", choice, i, values[i]);
  return text + values.front();
}

std::string Writer::enum_argument(const Parameter& parameter) {
  std::vector<std::string> values = enumerators(parameter.type, draft.is_cxx);
  if (values.empty()) return cast(parameter.type, "0");
  if (values.size() == 1 || !chooses()) return values.front();
  keep_first(values, 8);
  const std::string name = variable(parameter.name), table = variable(name + "_values");
  std::string type = draft.is_cxx ? parameter.type.name : spelling(parameter.type.written);
  if (type.starts_with("const ")) type.erase(0, 6);
  draft.choices.push_back(fmt::format("static const {} {}[] = {{", type, table));
  for (const std::string& value : values) draft.choices.push_back("    " + value + ",");
  draft.choices.emplace_back("};");
  draft.choices.push_back(
      fmt::format("{} {} = {}[{} % {}];", type, name, table, next_choice(), values.size()));
  return name;
}

std::string Writer::result_argument(const Parameter& parameter, Aftermath& after) {
  const ApiType& type = parameter.type;
  // It may be an array, if a single number was too little.
  // Samples and pixels come as shorts and floats, which are seldom a single result.
  const bool holds_samples = type.core.kind == CXType_Short || type.core.kind == CXType_UShort ||
                             type.core.kind == CXType_Float;
  const bool may_be_array = may_choose && !holds_samples && caution_ < Caution::bare
                                ? caution_ != Caution::none && is_output_name(parameter.name)
                                : !is_size_name(parameter.name);
  if (may_be_array && type.pointers == 1 && !type.name.starts_with("std::") && !type.is_reference)
    return room_argument(type);
  const std::string name = variable(parameter.name.empty() ? "result" : parameter.name);
  const bool is_pointer = type.pointers == 2;
  const std::string start = draft.is_cxx ? "{}" : is_pointer ? " = NULL" : " = 0";
  // As written, the type of an element may lack its namespace.
  const std::string text = type.base == Base::other               ? type.name
                           : contains(type.name, "basic_string<") ? "std::string"
                                                                  : pointee_text(type);
  draft.body.line(declaration(text, name) + start + ";");
  if (!is_pointer && is_size_name(parameter.name)) after.length = name;
  // A pointer to where parsing stopped is into the input.
  if (is_pointer && !type.is_const && !has_word(parameter.name, "end* next rest tail stop pos"))
    after.pointers.push_back({type, name, true});
  return type.pointers > 0 ? "&" + name : name;
}

std::string Writer::argument(const Callable& function, const Parameter& parameter,
                             Aftermath& after) {
  if (&parameter == function.input()) {
    if (may_choose && !stream_.empty() && reads_on(function, *entry_)) return stream_;
    if (&function != entry_ && stages_ == 0)
      throw Unsupported{function.name + " takes input of its own"};
    std::string input = input_argument(parameter);
    if (&function == entry_) stream_ = input;
    return input;
  }
  switch (parameter.role) {
    case Role::buffer_size:
      return size_argument(parameter, "size");
    case Role::buffer_end:
      return input_ + " + size";
    case Role::spare:
      return null();
    case Role::spare_size:
      return size_argument(parameter, "0");
    case Role::output:
    case Role::output_size:
      return output_argument(function, parameter, after);
    case Role::room:
      return room_argument(parameter.type);
    case Role::room_end:
      return room_argument(parameter.type) + " + 4096";
    case Role::jump:
      return jump_argument(parameter.type);
    case Role::word: {
      const bool is_null = parameter.usual == 0 && parameter.type.pointers > 0;
      const std::string word = !key_.empty() ? key_
                               : is_null     ? null()
                                             : word_for(parameter, null());
      return parameter.type.base == Base::byte && word != null() ? cast(parameter.type, word)
                                                                 : word;
    }
    case Role::number:
      if (!may_choose && &parameter == function.index()) {
        if (index_.empty()) throw Unsupported{"the range of `" + parameter.name + "` is not known"};
        return cast(parameter.type, index_);
      }
      // One more size beside an output is how much of it to fill.
      if (is_size_name(parameter.name) && function.find(Role::output))
        return output_argument(function, parameter, after);
      return number_argument(parameter);
    case Role::flag:
    case Role::options:
      return number_argument(parameter);
    case Role::choice:
      return enum_argument(parameter);
    case Role::callback:
      // An optional call gets no callback where the project's own code gives none.
      return parameter.usual == 0 && !may_choose ? null()
                                                 : callback(parameter.type, parameter.name);
    case Role::user_data:
      // Some libraries take a null pointer here for a missing source.
      return function.find(Role::reader) ? "&unread" : null();
    case Role::object:
      return object_argument(function, parameter, after);
    case Role::result:
      return result_argument(parameter, after);
    case Role::sink: {
      if (parameter.type.base == Base::file) return file_argument(parameter);
      const std::string sink = variable("sink");
      draft.body.line("std::ostringstream " + sink + ";");
      return sink;
    }
    default:
      // Beside a sized input, bytes that can be written are a result, of one byte or of many.
      if (parameter.type.is(Base::byte, 1) && !parameter.type.is_const &&
          function.find(Role::buffer) && !is_input_name(parameter.name))
        return room_argument(parameter.type);
      throw Unsupported{fmt::format("what to pass for `{}` is not clear from its type, {}",
                                    parameter.name, spelling(parameter.type.written))};
  }
}

}  // namespace crs::recon
