// libclang sees the disk through a virtual file system that holds only what it may read.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/ast.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

json::object view_entry(const char* type, const fs::path& name, const fs::path& real) {
  return {{"type", type}, {"name", name.string()}, {"external-contents", real.string()}};
}

bool is_below_any(const fs::path& path, const std::vector<fs::path>& roots) {
  return std::ranges::any_of(roots, [&](const fs::path& root) {
    std::error_code ignored;
    return path.string().starts_with((fs::weakly_canonical(root, ignored) / "").string());
  });
}

/// Adds a folder: whole if all in it is safe to open, else entry by entry. Returns which it was.
bool add_folder(const fs::path& folder, const std::vector<fs::path>& roots, json::array& view) {
  json::array parts;
  bool is_safe = true;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.is_symlink()) {
      const fs::path real = fs::canonical(entry.path(), ignored);
      const bool stays = is_below_any(real, roots) || real == folder;
      is_safe &= stays;
      if (stays && fs::is_regular_file(real))
        parts.push_back(view_entry("file", entry.path(), real));
      // A linked folder may hold links that leave, which only the walk from its root can tell.
      is_safe &= fs::is_regular_file(real, ignored);
      if (!stays || !fs::is_directory(real, ignored)) continue;
      for (const std::string& file : files_below(real))
        parts.push_back(view_entry("file", entry.path() / file, real / file));
    } else if (entry.is_directory()) {
      is_safe &= add_folder(entry.path(), roots, parts);
    } else if (entry.is_regular_file()) {
      parts.push_back(view_entry("file", entry.path(), entry.path()));
    } else {
      is_safe = false;
    }
  }
  if (is_safe)
    view.push_back(view_entry("directory-remap", folder, folder));
  else
    view.insert(view.end(), parts.begin(), parts.end());
  return is_safe;
}

std::string view_of(const std::vector<fs::path>& folders) {
  json::array view;
  // clang spells the C++ library's folder from its own, as PREFIX/bin/../include/c++.
  const fs::path prefix = fs::path(toolchain().cc).parent_path().parent_path();
  for (const fs::path& system :
       {fs::path("/usr/include"), fs::path("/usr/local/include"), fs::path("/usr/lib"),
        prefix / "include", fs::path(toolchain().resource_folder)})
    view.push_back(view_entry("directory-remap", system, system));
  for (const fs::path& folder : folders)
    if (fs::is_directory(folder)) add_folder(folder, folders, view);
  return compact_json(json::object{{"version", 0},
                                   {"fallthrough", false},
                                   {"use-external-names", false},
                                   {"roots", std::move(view)}});
}

constexpr const char* kPrecompiled = "system.pch";

/// `contents` stand in for files, by their outside paths.
Ast parse_in(const fs::path& view, const fs::path& file, const std::vector<std::string>& flags,
             const Changes& contents, unsigned options, const TemporaryFolder* precompiled) {
  std::vector<std::string> words = safe_flags(flags);
  words.insert(words.begin(),
               {toolchain().cc, "-resource-dir", toolchain().resource_folder, "-ivfsoverlay",
                view.string(), "-w", "-ferror-limit=0", "-fno-spell-checking", "-Wno-everything",
                "-Xclang", "-disable-pragma-debug-crash"});
  if (precompiled) words.insert(words.end(), {"-include-pch", *precompiled / kPrecompiled});
  std::vector<const char*> argv;
  for (const std::string& word : words) argv.push_back(word.c_str());
  std::vector<CXUnsavedFile> unsaved;
  for (const auto& [path, text] : contents)
    unsaved.push_back({path.c_str(), text.data(), text.size()});

  CXIndex index = clang_createIndex(precompiled != nullptr, 0);
  CXTranslationUnit unit = nullptr;
  const CXErrorCode code = clang_parseTranslationUnit2FullArgv(
      index, file.c_str(), argv.data(), static_cast<int>(argv.size()), unsaved.data(),
      static_cast<unsigned>(unsaved.size()), options | CXTranslationUnit_KeepGoing, &unit);
  if (code != CXError_Success) {
    clang_disposeIndex(index);
    throw Error("libclang cannot parse " + file.filename().string() + "; check its compile flags");
  }
  return {index, unit, clang_getFile(unit, file.c_str())};
}

}  // namespace

std::vector<std::string> safe_flags(const std::vector<std::string>& flags) {
  static const RE2 takes_value("-(I|D|U|x|isystem|iquote|idirafter|include|imacros)");
  static const RE2 hides_next("-X.*|-mllvm|-o|-M[FTQ]|-include-pch");
  static const RE2 allowed(
      R"((?s)-[IDU].+|-(isystem|iquote|idirafter)[^-].*|-x(c|c\+\+)(-header)?|-std=[\w+:]+|-ansi|)"
      R"(-pthread|-f(no-)?(exceptions|rtti|signed-char|unsigned-char|ms-extensions|char8_t|)"
      R"(gnu89-inline|short-enums|short-wchar)|-m(no-)?(sse|ssse|avx|bmi|aes|pclmul|fma)[\w.]*)");
  std::vector<std::string> kept;
  for (size_t i = 0; i < flags.size(); ++i) {
    std::string flag = flags[i];
    if (RE2::FullMatch(flag, hides_next)) {
      ++i;
      continue;
    }
    if (RE2::FullMatch(flag, takes_value) && i + 1 < flags.size()) flag += flags[++i];
    // The driver would look beside a plain -include for a precompiled header to load.
    static const RE2 forced("(?:-Wp,)?-(include|imacros),?([^-@,][^,]*)");
    std::string kind, file;
    if (RE2::FullMatch(flag, forced, &kind, &file))
      kept.push_back("-Wp,-" + kind + "," + file);
    else if (RE2::FullMatch(flag, allowed))
      kept.push_back(flag);
  }
  return kept;
}

SourceParser::SourceParser(const fs::path& scratch, const std::vector<fs::path>& folders)
    : folder_(std::make_shared<TemporaryFolder>(scratch)) {
  fs::create_directory(*folder_ / "precompiled");
  std::vector<fs::path> visible = folders;
  visible.push_back(*folder_ / "precompiled");
  write_file(*folder_ / "view.json", view_of(visible));
}

SourceParser SourceParser::with_system_headers(const std::vector<std::string>& headers,
                                               const std::vector<std::string>& flags) const {
  SourceParser prepared = *this;
  prepared.precompiled_ = std::make_shared<TemporaryFolder>(*folder_ / "precompiled");
  const fs::path file = *prepared.precompiled_ / "system.hpp";
  std::string text;
  for (const std::string& name : headers)
    text += fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", name);
  write_file(file, text);
  std::vector<std::string> header_flags = flags;
  header_flags.emplace_back("-xc++-header");
  const Ast ast = parse_in(*folder_ / "view.json", file, header_flags, {},
                           CXTranslationUnit_Incomplete | CXTranslationUnit_ForSerialization |
                               CXTranslationUnit_SkipFunctionBodies,
                           nullptr);
  if (const std::string error = ast.first_error(); !error.empty()) throw Error(error);
  if (clang_saveTranslationUnit(ast.unit(), (*prepared.precompiled_ / kPrecompiled).c_str(), 0) !=
      0)
    throw Error("libclang cannot save the precompiled headers");
  return prepared;
}

SourceParser::SourceParser(const Build& build)
    : SourceParser(build.task().scratch(),
                   {build.outside("/src"), build.outside("/work"), build.source_folder()}) {}

Ast SourceParser::parse(const fs::path& file, const std::vector<std::string>& flags,
                        const std::optional<std::string>& contents, unsigned options) const {
  return parse_in(*folder_ / "view.json", file, flags,
                  contents ? Changes{{file, *contents}} : Changes(), options, precompiled_.get());
}

Ast SourceParser::parse(const Build& build, const std::string& path, unsigned options) const {
  const fs::path file = build.outside(sandbox_path_of(path));
  Changes contents;
  for (const auto& [changed, text] : build.state().changes) contents[build.outside(changed)] = text;
  if (const auto text = build.read(path)) contents[file] = *text;
  return parse_in(*folder_ / "view.json", file, build.parse_flags(path), contents, options,
                  precompiled_.get());
}

}  // namespace crs
