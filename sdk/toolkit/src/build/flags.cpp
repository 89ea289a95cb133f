// Compiler flags: those that crs adds, and those that it takes over from a project's units.
#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

constexpr size_t kMostHeaderFolders = 64;

/// A flag that bears on how a source is read, with its value. Paths are absolute.
struct Setting {
  std::string flag;
  std::string value;
  bool is_path = false;

  bool operator==(const Setting&) const = default;
};

std::vector<Setting> settings_of(const std::string& folder, const Words& flags) {
  static const Words paths = {"-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"};
  std::vector<Setting> settings;
  for (size_t index = 0; index < flags.size(); ++index) {
    const std::string& flag = flags[index];
    if (flag == "-Xclang" || flag == "-include-pch") {
      ++index;
      continue;
    }
    const auto is_start = [&](const std::string& name) { return flag.starts_with(name); };
    const auto path = std::ranges::find_if(paths, is_start);
    if (is_start("-std=")) settings.push_back({"-std=", flag.substr(5)});
    if (path == paths.end() && !is_start("-D") && !is_start("-U")) continue;
    const std::string name = path == paths.end() ? flag.substr(0, 2) : *path;
    std::string value = flag.substr(name.size());
    if (value.empty() && index + 1 < flags.size()) value = flags[++index];
    // A bare name after -include is looked up in the include folders.
    const bool is_path = path != paths.end() && (name != "-include" || contains(value, "/"));
    settings.push_back({name, is_path ? absolute_in(folder, value) : value, is_path});
  }
  return settings;
}

void add_setting(Words& flags, const Setting& setting) {
  if (setting.flag.size() > 2 && setting.flag != "-std=")
    append(flags, {setting.flag, setting.value});
  else
    flags.push_back(setting.flag + setting.value);
}

/// Where a harness may look for the library's headers, after every other place.
Words header_folders(const BuildState& state) {
  std::set<std::string> folders = {std::string(kProject)};
  for (const std::string& file : files_below(view(state).source_folder())) {
    if (!fs::path(file).extension().string().starts_with(".h")) continue;
    if (role_by_name(file) != FileRole::library || folders.size() >= kMostHeaderFolders) continue;
    for (fs::path up = fs::path(file).parent_path(); !up.empty(); up = up.parent_path())
      folders.insert(sandbox_path_of(up));
  }
  return {folders.begin(), folders.end()};
}

/// Every unit's include folders, and the macros of the first unit that sets each.
std::vector<Setting> library_settings(const BuildState& state, bool is_cxx) {
  std::vector<Setting> settings = settings_of(std::string(kProject), state.recipe.flags);
  std::erase_if(settings, [&](const Setting& setting) {
    return setting.flag == "-std=" && contains(setting.value, "++") != is_cxx;
  });
  std::set<std::string> seen;
  for (const size_t index : state.library) {
    const Unit& unit = state.units[index];
    std::vector<Setting> own = settings_of(unit.folder, unit.flags);
    // The headers beside a source must win over an installed copy of the library.
    own.push_back({"-iquote", fs::path(unit.source).parent_path(), true});
    for (const Setting& setting : own) {
      // A single-header library has its own unit, and the harness wants only its declarations.
      if (setting.value.ends_with("_IMPLEMENTATION") || setting.value.ends_with("_IMPL")) continue;
      // An older standard than the compiler's default would only hinder the harness.
      if (setting.flag == "-std=" && !(is_cxx && contains(setting.value, "++2"))) continue;
      if (seen.insert(setting.flag + setting.value.substr(0, setting.value.find('='))).second &&
          std::ranges::find(settings, setting) == settings.end())
        settings.push_back(setting);
    }
  }
  // A folder that is named twice would be searched last, after an installed copy of the library.
  for (const std::string& folder : header_folders(state))
    if (std::ranges::count(settings, Setting{"-I", folder, true}) == 0)
      settings.push_back({"-idirafter", folder, true});
  return settings;
}

/// The unit that compiles a file, or else one that includes it, the library's first.
const Unit* unit_for(const BuildState& state, const std::string& path) {
  for (const Unit& unit : state.units)
    if (unit.source == path) return &unit;
  const auto includes = [&](const Unit& unit) {
    return std::ranges::binary_search(unit.includes, path);
  };
  for (const size_t index : state.library)
    if (includes(state.units[index])) return &state.units[index];
  const auto found = std::ranges::find_if(state.units, includes);
  return found == state.units.end() ? nullptr : &*found;
}

bool looks_like_cxx(const Build& build, const std::string& path) {
  if (!path.ends_with(".h")) return !path.ends_with(".c");
  const std::string text = build.read(path).value_or("");
  return contains(text, "\nnamespace ") || contains(text, "\nclass ") ||
         contains(text, "\ntemplate");
}

}  // namespace

bool is_cxx_source(const std::string& path) { return !path.ends_with(".c"); }

Words standard_flags(const Recipe& recipe) {
  Words flags = {"-O1", "-g", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls",
                 "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"};
  // A project that is fuzzed there is clean under these checks, and may fail the others at once.
  const std::string oss_fuzz_checks =
      "array-bounds,bool,builtin,enum,function,integer-divide-by-zero,null,object-size,return,"
      "returns-nonnull-attribute,shift,signed-integer-overflow,unreachable,vla-bound,vptr";
  if (recipe.sanitizer == "undefined" && recipe.system == "build.sh")
    append(flags, {"-fsanitize=" + oss_fuzz_checks, "-fno-sanitize-recover=" + oss_fuzz_checks});
  else
    append(flags, sanitizer_flags(recipe.sanitizer));
  flags.emplace_back("-fsanitize=fuzzer-no-link");
  return flags;
}

Words constant_flags() {
  // Recent versions of clang refuse old C that the project's own compiler accepts.
  return {"-g",
          "-w",
          "-Qunused-arguments",
          "-Wno-implicit-function-declaration",
          "-Wno-implicit-int",
          "-Wno-int-conversion",
          "-Wno-incompatible-function-pointer-types",
          "-Wno-register",
          "-Wno-narrowing"};
}

Words constant_link_flags() {
  Words flags = {"-Qunused-arguments"};
  if (toolchain().has_lld) flags.emplace_back("-fuse-ld=lld");
  return flags;
}

Pairs constant_environment() {
  // Older sanitizers die at random where the kernel spreads addresses as widely as Ubuntu's does.
  // Only root can ask whether it does.
  if (toolchain().version >= 19) return {};
  return {{"CRS_FIXED_ADDRESSES", "1"}};
}

Words harness_flags(const BuildState& state, bool is_cxx) {
  Words flags;
  for (const Setting& setting : library_settings(state, is_cxx)) add_setting(flags, setting);
  append(flags, standard_flags(state.recipe));
  append(flags, constant_flags());
  return flags;
}

Words Build::parse_flags(const std::string& path) const {
  const Unit* unit = unit_for(*state_, sandbox_path_of(path));
  const bool is_cxx = unit ? unit->is_cxx : looks_like_cxx(*this, path);
  Words flags = {"-x", is_cxx ? "c++" : "c"};
  for (Setting setting :
       unit ? settings_of(unit->folder, unit->flags) : library_settings(*state_, is_cxx)) {
    if (setting.is_path) setting.value = outside(setting.value);
    add_setting(flags, setting);
  }
  return flags;
}

}  // namespace crs
