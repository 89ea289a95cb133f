#include "crashes/fuzzer_files.hpp"

#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>
#include <set>

namespace crs::triage {

bool was_seen_to_crash(const std::string& path) {
  const std::string name = fs::path(path).filename();
  return name.empty() || name.starts_with("crash") || name.starts_with("SIG") ||
         contains(name, "sig:");
}

bool is_from_corpus(const std::string& path) {
  return contains("/" + path, "/queue/id") || path.ends_with(".honggfuzz.cov");
}

bool is_bookkeeping(const std::string& path) {
  static const std::set<std::string> names = {
      "README.txt",   "fuzzer_stats",   "fuzzer_setup", "plot_data",
      "fuzz_bitmap",  "cmdline",        ".cur_input",   "target_hash",
      "is_main_node", "fastresume.bin", "queue_data",   "HONGGFUZZ.REPORT.TXT"};
  return names.contains(fs::path(path).filename()) || contains(path, "queue/.state/") ||
         contains(path, "/.synced/");
}

}  // namespace crs::triage
