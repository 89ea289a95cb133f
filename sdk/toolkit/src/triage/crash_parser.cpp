// Reads a log line by line. A report starts at its headline, and each later heading says which of
// its stacks the following frames belong to.
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/text.hpp>
#include <deque>
#include <map>
#include <utility>

#include "triage/frames.hpp"

namespace crs {
namespace {

constexpr size_t max_frames = 256;
constexpr size_t max_message = 300;
/// Addresses below this are members of a null pointer.
constexpr uint64_t null_page = 4096;

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

using Phrases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string kind_by_phrase(std::string_view message, Phrases phrases, std::string_view otherwise) {
  for (const auto& [phrase, kind] : phrases)
    if (contains(message, phrase)) return std::string(kind);
  return std::string(otherwise);
}

std::string undefined_kind(std::string_view message) {
  return kind_by_phrase(message,
                        {{"unsigned integer overflow", "unsigned-integer-overflow"},
                         {"signed integer overflow", "signed-integer-overflow"},
                         {"negation of", "signed-integer-overflow"},
                         {"division by zero", "division-by-zero"},
                         {"division of", "signed-integer-overflow"},
                         {"shift", "invalid-shift"},
                         {"out of bounds for type", "index-out-of-bounds"},
                         {"insufficient space", "insufficient-object-size"},
                         {"misaligned address", "misaligned-access"},
                         {"null pointer passed", "null-argument"},
                         {"offset", "pointer-overflow"},
                         {"pointer index expression", "pointer-overflow"},
                         {"null pointer", "null-dereference"},
                         {"outside the range of representable", "float-cast-overflow"},
                         {"not a valid value for type", "invalid-value"},
                         {"does not point to an object of type", "bad-cast"},
                         {"incorrect function type", "function-type-mismatch"},
                         {"implicit conversion", "implicit-conversion"}},
                        "undefined-behavior");
}

std::string headline_kind(std::string_view message) {
  const std::string_view word = message.substr(0, message.find_first_of(" :"));
  if (word == "SEGV" || word == "BUS") {
    static const RE2 pattern("address 0x([0-9a-f]+)");
    uint64_t address = 0;
    const bool is_known = RE2::PartialMatch(piece(message), pattern, RE2::Hex(&address));
    return is_known && address < null_page ? "null-dereference" : "wild-access";
  }
  if (word == "ABRT") return "abort";
  if (word == "FPE") return "division-by-zero";
  if (word == "ILL" || word == "TRAP") return "illegal-instruction";
  return kind_by_phrase(message,
                        {{"double-free", "double-free"},
                         {"attempting free", "bad-free"},
                         {"requested allocation size", "allocation-size-too-big"},
                         {"out of memory", "out-of-memory"},
                         {"rss limit", "out-of-memory"},
                         {"parameters overflow", "calloc-overflow"},
                         {"deadly signal", "abort"},
                         {"fuzz target exited", "exit"},
                         {"overwrites its const input", "overwrites-const-input"},
                         {"data race", "data-race"},
                         {"thread leak", "thread-leak"},
                         {"mutex", "mutex-misuse"}},
                        word);
}

/// The C library says what it has found before it aborts.
std::string complaint_in(std::string_view line) {
  return kind_by_phrase(line,
                        {{"free(): double free detected", "double-free"},
                         {"stack smashing detected", "stack-buffer-overflow"},
                         {"*** buffer overflow detected", "buffer-overflow"},
                         {"double free or corruption", "heap-corruption"},
                         {"corrupted size vs", "heap-corruption"},
                         {"malloc(): ", "heap-corruption"},
                         {"free(): ", "heap-corruption"}},
                        "");
}

/// Without addresses and process ids, which differ from run to run.
std::string steady(std::string_view message) {
  static const RE2 noise(
      R"((?: on (?:unknown )?address| at pc| \(pc | \(pid=| on 0x|: memory ranges).*)");
  static const RE2 address("0x[0-9a-f]{6,}");
  std::string text = valid_utf8(trim(message.substr(0, max_message)));
  RE2::Replace(&text, noise, "");
  RE2::GlobalReplace(&text, address, "0x...");
  return text;
}

/// Drops the innermost frames of `stack` that not every sample is in. A sample is another address
/// at the depth of the innermost one, with a frame for each call that is inlined there.
void keep_common_calls(Stack& stack, const std::deque<Stack>& samples) {
  if (stack.empty()) return;
  const auto outer = std::ranges::find_if(
      stack, [&](const Frame& frame) { return frame.offset != stack.front().offset; });
  const auto is_same_call = [](const Frame& a, const Frame& b) { return a.function == b.function; };
  const auto inlined = std::make_reverse_iterator(outer);
  auto common_end = stack.rend();
  for (const Stack& sample : samples)
    if (!sample.empty())
      common_end =
          std::mismatch(inlined, common_end, sample.rbegin(), sample.rend(), is_same_call).first;
  // Of the lines that it was seen at, the first is the nearest to the head of the loop.
  const auto common = common_end - inlined;
  for (const Stack& sample : samples) {
    if (common == 0 || sample.empty()) continue;
    const Frame& seen = sample.rbegin()[common - 1];
    Frame& holder = common_end[-1];
    if (seen.line > 0 && (holder.line == 0 || seen.line < holder.line)) holder = seen;
  }
  stack.erase(stack.begin(), common_end.base());
}

class Parser {
 public:
  void read(std::string_view line) {
    if (read_sample(line)) return;
    if (!open_ && !line.empty() && !contains(line, "ERROR: ")) complaint_ = complaint_in(line);
    if (auto frame = parse_frame(line)) {
      add_frame(std::move(*frame));
    } else if (!start_report(line) && open_) {
      if (stack_ && has_frames_) stack_ = nullptr;
      read_access(line) || read_heading(line) || read_object(line);
    }
    if (!open_) return;
    report().text.append(line).push_back('\n');
    if (contains(line, "SUMMARY: ")) open_ = false;
  }

  std::vector<CrashReport> finish() {
    apply_samples();
    std::vector<CrashReport> reports;
    for (CrashReport& each : reports_) {
      if (each.kind == "unknown-crash" && each.object)
        each.kind = each.object->region + "-buffer-overflow";
      reports.push_back(std::move(each));
    }
    return reports;
  }

 private:
  CrashReport& report() { return reports_.back(); }

  void begin(std::string tool, std::string kind, std::string_view message) {
    apply_samples();
    reports_.emplace_back();
    report().tool = std::move(tool);
    report().kind = std::move(kind);
    report().message = steady(message);
    open_ = true;
    collect(&report().stack);
  }

  void collect(Stack* stack) {
    stack_ = stack;
    has_frames_ = false;
  }

  void add_frame(Frame frame) {
    if (!open_ || !stack_) return;
    // A stack replaces the lone place that an assertion or UBSan named.
    if (!std::exchange(has_frames_, true)) stack_->clear();
    if (stack_->size() < max_frames) stack_->push_back(std::move(frame));
  }

  /// The replay server's samples follow its report, and are left out of the text.
  bool read_sample(std::string_view line) {
    if (open_ && line == "Also sampled at:") {
      samples_.emplace_back();
      return true;
    }
    auto frame = samples_.empty() ? std::nullopt : parse_frame(line);
    if (frame) samples_.back().push_back(std::move(*frame));
    return frame.has_value();
  }

  void apply_samples() {
    if (!samples_.empty()) keep_common_calls(report().stack, std::exchange(samples_, {}));
  }

  bool start_report(std::string_view line) {
    return read_headline(line) || read_leak(line) || read_undefined(line) || read_assertion(line);
  }

  bool read_headline(std::string_view line) {
    static const RE2 pattern(R"((?:ERROR|WARNING): (\w+Sanitizer|libFuzzer|Signal): (.+))");
    static const std::map<std::string, std::string> tools = {
        {"AddressSanitizer", "address"}, {"HWAddressSanitizer", "address"},
        {"MemorySanitizer", "memory"},   {"ThreadSanitizer", "thread"},
        {"LeakSanitizer", "leak"},       {"UndefinedBehaviorSanitizer", "undefined"},
        {"libFuzzer", "libfuzzer"},      {"Signal", ""}};
    std::string tool, message;
    if (!RE2::PartialMatch(piece(line), pattern, &tool, &message) || !tools.contains(tool))
      return false;
    const std::string kind = headline_kind(message);
    if (kind == "abort" && open_ && report().kind == "assertion-failure") {
      collect(&report().stack);
    } else if (message.starts_with("detected memory leaks")) {
      open_ = false;
    } else {
      begin(tools.at(tool), kind == "abort" && !complaint_.empty() ? complaint_ : kind, message);
    }
    return true;
  }

  /// Each direct leak is a report. Indirect ones are only its consequences, unless they are all
  /// there is, as with a cycle.
  bool read_leak(std::string_view line) {
    static const RE2 pattern(R"(((Direct|Indirect) leak of (\d+) byte.*) allocated from)");
    std::string message, directness;
    uint64_t bytes = 0;
    if (!RE2::PartialMatch(piece(line), pattern, &message, &directness, &bytes)) return false;
    if (directness == "Indirect" && open_ && report().kind == "memory-leak") {
      collect(nullptr);
      return true;
    }
    begin("leak", "memory-leak", message);
    report().size = bytes;
    report().text = "ERROR: LeakSanitizer: detected memory leaks\n\n";
    return true;
  }

  bool read_undefined(std::string_view line) {
    static const RE2 pattern(R"((?:^|\s)(/[^:]*|\S+?):(\d+):(?:(\d+):)? runtime error: (.+))");
    if (!contains(line, "runtime error: ")) return false;
    Frame place;
    std::string column, message;
    if (!RE2::PartialMatch(piece(line), pattern, &place.file, &place.line, &column, &message))
      return false;
    begin("undefined", undefined_kind(message), message);
    if (message.starts_with("load of")) report().access = "READ";
    if (message.starts_with("store to")) report().access = "WRITE";
    place.code = Code::library;
    report().stack = {place};
    return true;
  }

  bool read_assertion(std::string_view line) {
    static const RE2 pattern(
        R"((?:^|\s)(/[^:]*|[^\s:]+):(\d+): (.*?):? ?(Assertion [`'].*' failed))");
    if (!contains(line, "Assertion ")) return false;
    Frame place;
    std::string message;
    if (!RE2::PartialMatch(piece(line), pattern, &place.file, &place.line, &place.function,
                           &message))
      return false;
    begin("", "assertion-failure", message);
    place.code = is_system_path(place.file) ? Code::runtime : Code::library;
    report().stack = {place};
    return true;
  }

  bool read_access(std::string_view line) {
    static const RE2 sized(R"((?i)(previous )?(?:atomic )?(read|write) of size (\d+) at )");
    static const RE2 signal("caused by a (READ|WRITE) memory access");
    std::string previous, access;
    uint64_t size = 0;
    if (RE2::PartialMatch(piece(line), signal, &report().access)) return true;
    if (!RE2::PartialMatch(piece(line), sized, &previous, &access, &size)) return false;
    collect(previous.empty() ? &report().stack : &report().conflicting);
    if (!previous.empty()) return true;
    report().access = lower(access) == "read" ? "READ" : "WRITE";
    report().size = size;
    return true;
  }

  bool read_heading(std::string_view line) {
    if (contains(line, "freed by thread")) {
      collect(&report().freed);
    } else if (contains(line, "allocated by ") || contains(line, "is located in stack of") ||
               contains(line, "Uninitialized value was created")) {
      collect(&report().allocated);
    } else {
      return false;
    }
    return true;
  }

  bool read_object(std::string_view line) {
    static const RE2 heap(R"(0x(\w+) is located .* (\d+)-byte region \[0x(\w+),)");
    static const RE2 global(
        R"(0x(\w+) is located .* global variable '([^']*)'.* \(0x(\w+)\) of size (\d+))");
    static const RE2 stack(R"(\[(\d+), (\d+)\) '([^']*)'.* <== Memory access at offset (-?\d+))");
    if (report().object) return false;
    MemoryObject object;
    int64_t address = 0, start = 0, end = 0;
    if (RE2::PartialMatch(piece(line), heap, RE2::Hex(&address), &object.size, RE2::Hex(&start))) {
      object.region = "heap";
    } else if (RE2::PartialMatch(piece(line), global, RE2::Hex(&address), &object.name,
                                 RE2::Hex(&start), &object.size)) {
      object.region = "global";
    } else if (RE2::PartialMatch(piece(line), stack, &start, &end, &object.name, &address)) {
      object.region = "stack";
      object.size = end - start;
      // The inliner adds ".i" to a variable's name each time that it moves it.
      object.name = object.name.substr(0, object.name.find(".i"));
    } else {
      return false;
    }
    object.offset = static_cast<int64_t>(static_cast<uint64_t>(address) - start);
    report().object = std::move(object);
    return true;
  }

  std::deque<CrashReport> reports_;
  std::deque<Stack> samples_;
  std::string complaint_;  ///< Of the line before a report.
  bool open_ = false;
  Stack* stack_ = nullptr;  ///< Where frames go now.
  bool has_frames_ = false;
};

}  // namespace

std::vector<CrashReport> parse_crash_reports(std::string_view log) {
  static const RE2 colour(R"(\x1b\[[0-9;]*[A-Za-z])");
  std::string plain;
  if (contains(log, "\x1b")) {
    plain = log;
    RE2::GlobalReplace(&plain, colour, "");
    log = plain;
  }
  Parser parser;
  for (const std::string_view line : lines_of(without_bom(log))) parser.read(line);
  return parser.finish();
}

}  // namespace crs
