// Seeds, dictionaries and .options files: OSS-Fuzz's, from /out, and those that the recipe names.
#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

constexpr size_t kLargestSeed = size_t{1} << 20;
constexpr size_t kMostSeeds = 20000;
constexpr size_t kMostSeedBytes = size_t{256} << 20;

/// Seeds are named after their content, so no name from an archive ever becomes a path.
class SeedFolder {
 public:
  explicit SeedFolder(fs::path folder) : folder_(std::move(folder)) {}

  bool is_full() const { return count_ >= kMostSeeds || bytes_ >= kMostSeedBytes; }

  void add(std::string_view bytes) {
    if (is_full()) return;
    ++count_;
    bytes_ += bytes.size();
    if (bytes.size() <= kLargestSeed) write_file(folder_ / sha256(bytes).substr(0, 16), bytes);
  }

  /// Returns what was wrong with the archive, if anything.
  std::string add_zip(const std::string& zip) {
    const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
    archive_read_support_format_zip(reader.get());
    int status = archive_read_open_memory(reader.get(), zip.data(), zip.size());
    std::string buffer(kLargestSeed + 1, '\0');
    archive_entry* entry = nullptr;
    while (status >= ARCHIVE_WARN && !is_full()) {
      status = archive_read_next_header(reader.get(), &entry);
      if (status == ARCHIVE_EOF) return {};
      if (status < ARCHIVE_WARN || archive_entry_filetype(entry) != AE_IFREG) continue;
      const auto size = archive_read_data(reader.get(), buffer.data(), buffer.size());
      if (size < 0) break;
      add({buffer.data(), static_cast<size_t>(size)});
    }
    if (is_full()) return fmt::format("only its first {} files are used", count_);
    const char* problem = archive_error_string(reader.get());
    return problem ? problem : "it is damaged";
  }

 private:
  fs::path folder_;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

/// Reads NAME.options into the harness, and returns the dictionary that it names.
std::string apply_options(Harness& harness, const std::string& text) {
  // The others would take the run out of crs's hands, or hide its reports.
  static const Words honoured = {
      "max_len",         "len_control",       "timeout",       "only_ascii", "rss_limit_mb",
      "malloc_limit_mb", "use_value_profile", "use_counters",  "use_cmp",    "use_memmem",
      "cross_over",      "mutate_depth",      "reduce_inputs", "shrink",     "prefer_small",
      "keep_seed",       "entropic",          "focus_function"};
  std::string section;
  std::string dictionary;
  for (std::string_view line : lines_of(without_bom(text))) {
    line = trim(line);
    if (line.starts_with('[')) section = lower(trim(line.substr(1, line.find(']') - 1)));
    const size_t equals = line.find_first_of("=:");
    if (equals == std::string_view::npos || line.starts_with('#') || line.starts_with(';'))
      continue;
    const std::string key = lower(trim(line.substr(0, equals)));
    const std::string value(trim(line.substr(equals + 1)));
    static const Pairs variables = {
        {"asan", "ASAN_OPTIONS"}, {"msan", "MSAN_OPTIONS"}, {"ubsan", "UBSAN_OPTIONS"}};
    if (const auto variable = variables.find(section); variable != variables.end()) {
      std::string& options = harness.environment[variable->second];
      options += fmt::format("{}{}={}", options.empty() ? "" : ":", key, value);
    } else if (section == "libfuzzer" && key == "dict") {
      dictionary = value;
    } else if (section == "libfuzzer" &&
               (std::ranges::count(honoured, key) || (key == "detect_leaks" && value == "0"))) {
      harness.fuzzer_flags.push_back(fmt::format("-{}={}", key, value));
    }
  }
  return dictionary;
}

/// Whether a part of the path is the harness's name, as in NAME.dict or NAME_seed_corpus/a.
bool is_named_after(const std::string& path, const Harness& harness) {
  for (const fs::path& part : fs::path(path))
    for (const char* ending :
         {"", ".dict", "_seed_corpus", "_seed_corpus.zip", "_corpus", "_seeds"})
      if (part == harness.name + ending) return true;
  return false;
}

/// The paths that are for this harness alone; without one, those that are for all.
Words paths_for(const BuildState& state, const Words& paths, const Harness* harness) {
  Words chosen;
  for (const std::string& path : paths) {
    const auto is_owner = [&](const Harness& one) { return is_named_after(path, one); };
    if (harness ? is_owner(*harness) : std::ranges::none_of(state.harnesses, is_owner))
      chosen.push_back(path);
  }
  return chosen;
}

void write_seeds(const BuildState& state, const Words& paths, const fs::path& folder) {
  SeedFolder seeds(folder);
  for (const std::string& path : paths) {
    const auto bytes = view(state).read(path);
    if (!bytes) continue;
    if (!path.ends_with("corpus.zip"))
      seeds.add(*bytes);
    else if (const std::string problem = seeds.add_zip(*bytes); !problem.empty())
      state.task.warn(fmt::format("{}: {}", fs::path(path).filename().string(), problem));
  }
}

void write_dictionary(const BuildState& state, const Words& paths, const fs::path& file) {
  std::string words;
  for (const std::string& path : paths)
    if (const auto text = view(state).read(path)) words += std::string(without_bom(*text)) + "\n";
  if (!words.empty()) write_file(file, words);
}

void gather_for(BuildState& state, Harness& harness) {
  const Build build = view(state);
  const std::string stem = "/out/" + harness.name;
  const std::string beside = fs::path(harness.source).replace_extension(".options");
  const std::string options = build.read(stem + ".options") ? stem + ".options" : beside;
  const std::string named = apply_options(harness, build.read(options).value_or(""));
  Words dictionaries = {named.empty() ? stem + ".dict"
                                      : absolute_in(fs::path(options).parent_path(), named)};
  if (!build.read(dictionaries[0]))
    dictionaries = paths_for(state, state.recipe.dictionaries, &harness);
  write_dictionary(state, dictionaries, state.root / "dictionaries" / harness.name);

  Words seeds = paths_for(state, state.recipe.seeds, &harness);
  seeds.push_back(stem + "_seed_corpus.zip");
  for (const std::string& file : files_below(build.outside(stem + "_seed_corpus")))
    seeds.push_back(stem + "_seed_corpus/" + file);
  write_seeds(state, seeds, state.root / "seeds" / harness.name);
}

}  // namespace

void gather_inputs(BuildState& state) {
  for (Harness& harness : state.harnesses) gather_for(state, harness);
  write_seeds(state, paths_for(state, state.recipe.seeds, nullptr), state.root / "samples");
  write_dictionary(state, paths_for(state, state.recipe.dictionaries, nullptr),
                   state.root / "dictionary");
}

}  // namespace crs
