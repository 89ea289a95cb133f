// Recipes for targets without a build system: a compile_commands.json, or just the sources.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>
#include <set>

#include "build/recipes.hpp"

namespace crs {
namespace {

constexpr size_t kMostIncludeFolders = 64;

/// Runs each command, $JOBS at a time, and fails at the end if any did.
std::string parallel_script(const Words& commands) {
  std::string script =
      "mkdir -p \"$WORK/units\"\nxargs -d '\\n' -n 1 -P \"$JOBS\" bash -c <<'END'\n";
  for (const std::string& command : commands) script += replace_all(command, "\n", " ") + "\n";
  return commands.empty() ? "true\n" : script + "END\n";
}

std::string compile_command(const std::string& source, const std::string& word,
                            const std::string& flags, size_t index) {
  return fmt::format("{}{} -c {} -o \"$WORK/units/{}.o\"", source.ends_with(".c") ? "$CC" : "$CXX",
                     flags, word, index);
}

/// Leaves out a standard that is the other language's.
Words flags_for(const std::string& source, Words flags) {
  std::erase_if(flags, [&](const std::string& flag) {
    return flag.starts_with("-std=") && contains(flag, "++") == source.ends_with(".c");
  });
  return flags;
}

/// clangd's file has one flag a line, but people also write "-I include" on one.
Words listed_flags(const Tree& tree) {
  static const RE2 two_words(R"(-(I|D|U|x|isystem|iquote|include)\s.*|-\S+(\s+-\S+)+)",
                             RE2::Latin1);
  const std::string text = tree.text("compile_flags.txt");
  if (contains(text, std::string_view("\0", 1)))
    throw Error("compile_flags.txt is not UTF-8 text. Save it as UTF-8");
  Words flags;
  for (const std::string_view raw : lines_of(text)) {
    const std::string line(trim(raw));
    if (line.empty() || line.starts_with('#')) continue;
    for (const std::string& word :
         RE2::FullMatch(line, two_words) ? shell_words(line) : Words{line}) {
      // Each file's ending gives its language.
      if (!flags.empty() && flags.back() == "-x")
        flags.pop_back();
      else if (word == "-x" || !word.starts_with("-x"))
        flags.push_back(word);
    }
  }
  return flags;
}

bool is_library_header(const std::string& file) {
  return fs::path(file).extension().string().starts_with(".h") &&
         role_by_name(file) == FileRole::library;
}

/// For <name> they come after the system's, where the project's own time.h can do no harm.
Words guessed_includes(const Tree& tree) {
  std::set<std::string> folders = {"."};
  for (const std::string& file : tree.files()) {
    if (!is_library_header(file) || folders.size() >= kMostIncludeFolders) continue;
    for (fs::path up = fs::path(file).parent_path(); !up.empty(); up = up.parent_path())
      folders.insert(up);
  }
  Words flags;
  for (const std::string& folder : folders) {
    if (fs::path(folder).filename() == "include")
      flags.insert(flags.end(), {"-I", folder});
    else
      flags.insert(flags.end(), {"-iquote", folder, "-idirafter", folder});
  }
  return flags;
}

/// What a configure script would have found on any Linux, as far as the sources ask.
Words guessed_features(const Tree& tree) {
  static const RE2 feature(
      R"(\b(STDC_HEADERS|HAVE_(?:STD(?:INT|LIB|DEF|BOOL|ARG|IO)|INTTYPES|STRINGS?|UNISTD|LIMITS|)"
      R"(ERRNO|FCNTL|CTYPE|MATH|SYS_(?:TYPES|STAT))_H)\b)",
      RE2::Latin1);
  std::set<std::string> flags;
  for (const std::string& file : tree.files()) {
    const std::string text = is_library_header(file) || is_source_file(file) ? tree.text(file) : "";
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, feature, &name);) flags.insert("-D" + name);
  }
  return {flags.begin(), flags.end()};
}

Words guessed_flags(const Tree& tree) {
  Words flags = guessed_includes(tree);
  std::ranges::copy(guessed_features(tree), std::back_inserter(flags));
  return flags;
}

/// The library's sources, but for those that another one includes.
Words library_sources(const Tree& tree) {
  static const RE2 include(R"re(#\s*include\s*"(?:[^"\n]*/)?([^"/\n]+\.c(?:c|pp|xx)?)")re",
                           RE2::Latin1);
  const Words harnesses = tree.harness_sources();
  Words sources;
  std::set<std::string> included;
  for (const std::string& file : tree.files()) {
    if (!is_source_file(file) || file.starts_with('.') || role_by_name(file) != FileRole::library ||
        std::ranges::count(harnesses, file))
      continue;
    sources.push_back(file);
    const std::string text = tree.text(file);
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, include, &name);) included.insert(name);
  }
  // One with a header of its own is a unit too, though another borrows its private parts.
  std::erase_if(sources, [&](const std::string& file) {
    return included.contains(fs::path(file).filename()) &&
           !tree.has(fs::path(file).replace_extension(".h"));
  });
  return sources;
}

/// Compiles each single-header library whose NAME_IMPLEMENTATION only programs define.
void add_single_headers(const Tree& tree, const Words& sources, const Words& flags,
                        Words& commands) {
  static const RE2 guard(R"(#\s*if(?:def\s+|\s+defined\s*\(?\s*)(\w+_IMPL(?:EMENTATION)?)\b)",
                         RE2::Latin1);
  for (const std::string& file : tree.files()) {
    std::string macro;
    const std::string text = is_library_header(file) ? tree.text(file) : "";
    if (!RE2::PartialMatch(text, guard, &macro)) continue;
    const auto defines_it = [&](const std::string& source) {
      static const RE2 main(R"((?m)^(int\s+)?main\s*\()", RE2::Latin1);
      const std::string code = tree.text(source);
      return contains(code, macro) && !RE2::PartialMatch(code, main);
    };
    if (std::ranges::any_of(sources, defines_it)) continue;
    const bool is_c = file.ends_with(".h") && !contains(text, "\nnamespace ");
    const std::string name = lower(macro) + (is_c ? ".c" : ".cpp");
    const std::string word = "\"$WORK/" + name + "\"";
    commands.push_back(fmt::format(
        "echo {} >{} && {}", shell_quote("#include \"" + file + "\""), word,
        compile_command(name, word, shell_line(flags_for(name, flags)) + " -I. -D" + macro,
                        commands.size())));
  }
}

/// The folder that the target had when the database was written: what precedes the longest
/// ending of a source's path that is in the tree.
std::optional<std::string> old_root(const Tree& tree, const std::string& source) {
  for (size_t slash = source.find('/'); slash != std::string::npos;
       slash = source.find('/', slash + 1))
    if (tree.has(source.substr(slash + 1))) return source.substr(0, slash);
  return std::nullopt;
}

/// A database entry's flags that bear on meaning, with paths moved to the target's new place.
std::string entry_flags(const json::value& entry, const std::string& folder,
                        const std::string& root) {
  const Words words = member(entry, "arguments").is_array()
                          ? texts_at(entry, "arguments")
                          : shell_words(text_at(entry, "command"));
  static const RE2 with_value(R"((-I|-isystem|-iquote|-idirafter|-include|-D|-U)(.*))",
                              RE2::Latin1);
  static const RE2 plain(
      R"(-std=.*|-pthread|-f(no-)?(exceptions|rtti|wrapv|common|(un)?signed-char|)"
      R"(strict-aliasing)|-m(sse|avx|ssse|bmi|arch=|aes|pclmul).*)");
  Words flags;
  for (size_t index = 1; index < words.size(); ++index) {
    std::string name;
    std::string value;
    if (RE2::FullMatch(words[index], plain)) flags.push_back(words[index]);
    if (!RE2::FullMatch(words[index], with_value, &name, &value)) continue;
    if (value.empty() && index + 1 < words.size()) value = words[++index];
    if (name != "-D" && name != "-U") {
      value = (fs::path(folder) / value / "").lexically_normal();
      if (value.starts_with(root + "/")) value = "./" + value.substr(root.size() + 1);
      value.pop_back();
    }
    flags.insert(flags.end(), {name, value});
  }
  return shell_line(flags);
}

}  // namespace

std::string with_single_headers(const Tree& tree, const std::string& script) {
  Words commands;
  add_single_headers(tree, library_sources(tree), guessed_includes(tree), commands);
  if (commands.empty()) return script;
  return fmt::format("set +e\n(\nset -e\n{}\n)\nstatus=$?\n{}exit $status\n", script,
                     parallel_script(commands));
}

std::optional<Recipe> database_recipe(const Tree& tree, const Settings&) {
  const std::string file =
      tree.has("compile_commands.json") ? "compile_commands.json" : "build/compile_commands.json";
  if (!tree.has(file)) return std::nullopt;
  const json::value database = parse_json(tree.text(file), file);
  if (!database.is_array()) throw Error(file + " must hold a JSON array of compile commands");
  Words commands;
  std::set<std::string> seen;
  for (const json::value& entry : database.get_array()) {
    const std::string folder = fs::path("/") / text_at(entry, "directory");
    const std::string source = (fs::path(folder) / text_at(entry, "file")).lexically_normal();
    const auto root = old_root(tree, source);
    if (!root || !is_source_file(source)) continue;
    const std::string path = source.substr(root->size() + 1);
    if (role_by_name(path) == FileRole::library && seen.insert(path).second)
      commands.push_back(compile_command(path, shell_quote("./" + path),
                                         entry_flags(entry, folder, *root), commands.size()));
  }
  if (commands.empty()) return std::nullopt;
  return Recipe{.system = "compile_commands", .script = parallel_script(commands)};
}

std::optional<Recipe> sources_recipe(const Tree& tree, const Settings& settings) {
  Words sources =
      settings.sources ? tree.matching(*settings.sources, "sources") : library_sources(tree);
  std::erase_if(sources, [](const std::string& path) { return !is_source_file(path); });
  if (sources.empty() && std::ranges::none_of(tree.files(), is_library_header) &&
      tree.harness_sources().empty())
    return std::nullopt;
  const Words flags = tree.has("compile_flags.txt") ? listed_flags(tree) : guessed_flags(tree);
  Words commands;
  for (const std::string& source : sources)
    commands.push_back(compile_command(source, shell_quote("./" + source),
                                       shell_line(flags_for(source, flags)), commands.size()));
  add_single_headers(tree, sources, flags, commands);
  Recipe recipe{
      .system = "sources", .script = parallel_script(commands), .is_guess = !settings.sources};
  // With no unit to learn them from, harnesses get the flags from the recipe.
  if (commands.empty()) recipe.flags = flags;
  for (const Program& program : settings.programs)
    recipe.script += fmt::format("$CXX \"$WORK\"/units/*.o{} -o \"$WORK\"/{}\n",
                                 shell_line(settings.link_flags), shell_quote(program.name));
  return recipe;
}

}  // namespace crs
