#include "harness/draft.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

namespace crs::recon {
namespace {

using Lines = std::vector<Block::Line>;

constexpr const char* kTrialSwitch = R"(static int trial_use(size_t number) {
  const char *uses = getenv("CRS_USES");
  return uses && number < strlen(uses) && uses[number] == '1';
}
)";

Lines chosen_lines(const Draft& draft, const std::set<int>& uses, bool is_trial) {
  const Lines& all = draft.body.lines();
  Lines lines;
  for (size_t i = 0; i < all.size(); ++i) {
    const Block::Line& line = all[i];
    if (line.use >= 0 && !uses.contains(line.use)) continue;
    if (line.text == kAcceptedMark) {
      if (is_trial)
        lines.push_back(
            {fmt::format(R"(if (getenv("CRS_USES")) fputs("{}", stderr);)", kAcceptedMark),
             line.depth});
      continue;
    }
    const bool is_guarded = is_trial && line.use >= 0;
    if (is_guarded && (i == 0 || all[i - 1].use != line.use))
      lines.push_back({fmt::format("if (trial_use({})) {{", line.use), line.depth, line.use});
    // A test whose calls were all taken out is only a call.
    static const RE2 test(R"(if \((.*\))(?: == [\w:]+)?\) \{)");
    std::string call;
    if (line.text == "}" && !lines.empty() && !contains(lines.back().text, "setjmp") &&
        RE2::FullMatch(lines.back().text, test, &call))
      lines.back().text = call + ";";
    else
      lines.push_back(line);
    if (is_guarded && (i + 1 == all.size() || all[i + 1].use != line.use))
      lines.push_back({"}", line.depth, line.use});
  }
  return lines;
}

Lines function_lines(const Draft& draft, const std::set<int>& uses, bool is_trial) {
  Lines lines{{fmt::format("if (size < {}) return 0;", draft.choice_bytes + 1)}};
  for (const std::string& choice : draft.choices) lines.push_back({choice});
  if (draft.choice_bytes > 0) {
    lines.push_back({fmt::format("data += {};", draft.choice_bytes)});
    lines.push_back({fmt::format("size -= {};", draft.choice_bytes)});
  }
  lines.push_back({""});
  if (draft.catches) lines.push_back({"try {"});
  for (Block::Line line : chosen_lines(draft, uses, is_trial)) {
    line.depth += draft.catches;
    lines.push_back(line);
  }
  if (draft.catches)
    lines.insert(
        lines.end(),
        {{"} catch (...) {"}, {"// The library may refuse an input by throwing.", 1}, {"}"}});
  lines.push_back({"return 0;"});
  return lines;
}

std::string helpers_for(const Draft& draft, const std::string& code) {
  std::string text;
  for (auto helper = draft.helpers.rbegin(); helper != draft.helpers.rend(); ++helper)
    if (RE2::PartialMatch(text + code, "\\b" + helper->first + "\\b"))
      text.insert(0, helper->second + "\n");
  return text;
}

std::string includes_for(const Draft& draft, const std::string& code) {
  std::string text;
  if ((contains(code, "fmemopen") || draft.catches_exit) && !draft.is_cxx)
    text += "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n";
  for (const char* name : {"stdint.h", "stdio.h", "stdlib.h", "string.h"})
    text += fmt::format("#include <{}>\n", name);
  for (const auto& [sign, name] :
       {std::pair("O_RDONLY", "fcntl.h"), std::pair("getpid", "unistd.h"),
        std::pair("dlsym", "dlfcn.h"), std::pair("setjmp", "setjmp.h"),
        std::pair("mmap", "sys/mman.h"), std::pair("stringstream", "sstream"),
        std::pair("std::string", "string"), std::pair("std::vector", "vector")})
    if (contains(code, sign)) text += fmt::format("#include <{}>\n", name);
  if (draft.catches_exit && !contains(code, "getpid")) text += "#include <unistd.h>\n";
  return text + (draft.header.empty() ? "\n" : "\n#include \"" + draft.header + "\"\n\n");
}

}  // namespace

void Block::open(const std::string& head) {
  line(head + " {");
  deferred_.emplace_back();
}

void Block::close() {
  for (; !deferred_.back().empty(); deferred_.back().pop_back()) line(deferred_.back().back());
  if (depth() == 0) return;
  deferred_.pop_back();
  line("}");
}

void Block::close_all() {
  while (depth() > 0) close();
  close();
}

void Block::add_use(const Block& use, int number) {
  for (const Line& one : use.lines_) lines_.push_back({one.text, one.depth + depth(), number});
}

Rendering render(const Draft& draft, const std::set<int>& uses, bool is_trial) {
  const Lines lines = function_lines(draft, uses, is_trial);
  std::string body;
  for (const Block::Line& line : lines)
    body += (line.text.empty() ? "" : std::string(2 + 2 * line.depth, ' ')) + line.text + "\n";
  const std::string linkage = draft.is_cxx ? "extern \"C\" " : "";
  std::string helpers = helpers_for(draft, body);
  if (draft.catches_exit) helpers += std::string(harness_parts().at("catch_exit.h")) + "\n";
  if (draft.ignores_leaks && !is_trial)
    helpers += "// Not all is freed here, so a leak says nothing about the library.\n" + linkage +
               "int __lsan_is_turned_off(void) { return 1; }\n\n";

  std::string text = "// " + draft.summary + "\n";
  if (draft.choice_bytes > 0)
    text +=
        fmt::format("// The input's first {} the options; zero is the default.\n",
                    draft.choice_bytes == 1 ? "byte chooses"
                                            : fmt::format("{} bytes choose", draft.choice_bytes));
  text += includes_for(draft, helpers + body) + helpers + (is_trial ? kTrialSwitch : "");
  const std::string parameters = "(const uint8_t *data, size_t size) {\n";
  const std::string entry = linkage + "int LLVMFuzzerTestOneInput" + parameters;
  text += draft.catches_exit ? "static int run_input" + parameters : entry;
  Rendering rendering{text + body + "}\n", std::vector<int>(split(text, '\n').size(), -1)};
  for (const Block::Line& line : lines) rendering.use_of_line.push_back(line.use);
  if (draft.catches_exit)
    rendering.text += "\n" + entry + "  return run_to_exit(run_input, data, size);\n}\n";
  return rendering;
}

}  // namespace crs::recon
