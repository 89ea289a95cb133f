#include "harness/draft.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

namespace crs::recon {
namespace {

using Lines = std::vector<Block::Line>;

/// The line of an optional call that runs only if all of its tests have passed.
size_t innermost(const Lines& all, size_t first) {
  size_t found = first;
  for (size_t i = first; i < all.size() && all[i].use == all[first].use; ++i)
    if (all[i].depth >= all[found].depth) found = i;
  return found;
}

std::string trial_text(const std::string& mark) {
  if (mark == kAcceptedMark) return fmt::format(R"(trial_say("{}");)", mark);
  return fmt::format("trial_show({});", mark.substr(mark.find(' ') + 1));
}

Lines chosen_lines(const Block& block, const std::set<int>& uses, bool is_trial) {
  // A test whose calls were all taken out is only a call.
  static const RE2 test(R"(if \((.*\))(?: [=>]= [\w:]+)?\) \{)");
  const Lines& all = block.lines();
  Lines lines;
  size_t marked = all.size();
  for (size_t i = 0; i < all.size(); ++i) {
    const Block::Line& line = all[i];
    if (line.use >= 0 && !uses.contains(line.use)) continue;
    const bool is_guarded = is_trial && line.use >= 0;
    if (is_guarded && (i == 0 || all[i - 1].use != line.use)) {
      lines.push_back({fmt::format("if (trial_wants({})) {{", line.use), line.depth, line.use});
      marked = innermost(all, i);
    }
    if (i == marked)
      lines.push_back({fmt::format("trial_ran({});", line.use), line.depth, line.use});
    std::string call;
    if (line.text.starts_with('@')) {
      if (is_trial) lines.push_back({trial_text(line.text), line.depth, line.use});
    } else if (line.text == "}" && !lines.empty() && !contains(lines.back().text, "setjmp") &&
               RE2::FullMatch(lines.back().text, test, &call)) {
      lines.back().text = call + ";";
    } else {
      lines.push_back(line);
    }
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
  for (Block::Line line : chosen_lines(draft.body, uses, is_trial)) {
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

std::string text_of(const Lines& lines, size_t indent) {
  std::string text;
  for (const Block::Line& line : lines)
    text += (line.text.empty() ? "" : std::string(indent + 2 * line.depth, ' ')) + line.text + "\n";
  return text;
}

/// The visitors that `code` leads to: their declarations, then their definitions.
Lines visitor_lines(const Draft& draft, std::string code, const std::set<int>& uses,
                    bool is_trial) {
  Lines declarations, definitions;
  std::set<std::string> written;
  for (size_t pass = 0; pass < draft.visitors.size(); ++pass)
    for (const Visitor& visitor : draft.visitors) {
      if (!contains(code, visitor.name + "(") || !written.insert(visitor.name).second) continue;
      const std::string head =
          fmt::format("static void {}({}, size_t size)", visitor.name, visitor.parameter);
      declarations.push_back({head + ";"});
      definitions.insert(definitions.end(),
                         {{""}, {head + " {"}, {"if (!part || visits_left-- <= 0) return;", 1}});
      const Lines body = chosen_lines(visitor.body, uses, is_trial);
      for (const Block::Line& line : body)
        definitions.push_back({line.text, line.depth + 1, line.use});
      definitions.push_back({"}"});
      code += text_of(body, 0);
    }
  declarations.insert(declarations.end(), definitions.begin(), definitions.end());
  if (!declarations.empty()) declarations.push_back({""});
  return declarations;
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
  if (!draft.headers.empty()) text += "\n";
  for (const std::string& header : draft.headers) text += "#include \"" + header + "\"\n";
  return text + "\n";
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
  const std::string body = text_of(lines, 2);
  const Lines visitors = visitor_lines(draft, body, uses, is_trial);
  const std::string visiting = text_of(visitors, 0);
  const std::string linkage = draft.is_cxx ? "extern \"C\" " : "";
  std::string helpers = helpers_for(draft, visiting + body);
  if (draft.catches_exit) helpers += std::string(harness_parts().at("catch_exit.h")) + "\n";
  if (draft.refuses_commands) helpers += std::string(harness_parts().at("no_commands.h")) + "\n";
  if (draft.ignores_leaks && !is_trial)
    helpers += "// Not all is freed here, so a leak says nothing about the library.\n" + linkage +
               "int __lsan_is_turned_off(void) { return 1; }\n\n";

  std::string text = "// " + draft.summary + "\n";
  if (draft.choice_bytes > 0)
    text +=
        fmt::format("// The input's first {} the options; zero is the default.\n",
                    draft.choice_bytes == 1 ? "byte chooses"
                                            : fmt::format("{} bytes choose", draft.choice_bytes));
  text += includes_for(draft, helpers + visiting + body) + helpers;
  if (is_trial) text += harness_parts().at("trial.h");
  const std::string parameters = "(const uint8_t *data, size_t size) {\n";
  const std::string entry = linkage + "int LLVMFuzzerTestOneInput" + parameters;
  Rendering rendering{text + visiting +
                          (draft.catches_exit ? "static int run_input" + parameters : entry) +
                          body + "}\n",
                      std::vector<int>(split(text, '\n').size(), -1)};
  for (const Block::Line& line : visitors) rendering.use_of_line.push_back(line.use);
  rendering.use_of_line.push_back(-1);
  for (const Block::Line& line : lines) rendering.use_of_line.push_back(line.use);
  if (draft.catches_exit)
    rendering.text += "\n" + entry + "  return run_to_exit(run_input, data, size);\n}\n";
  return rendering;
}

bool has_same_core(const Draft& one, const Draft& other) {
  return text_of(function_lines(one, {}, false), 0) == text_of(function_lines(other, {}, false), 0);
}

}  // namespace crs::recon
