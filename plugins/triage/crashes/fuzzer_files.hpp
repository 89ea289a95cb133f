// What the files in the output folders of libFuzzer, AFL++ and honggfuzz are, by their paths.
#pragma once

#include <string>

namespace crs::triage {

bool was_seen_to_crash(const std::string& path);
/// An input that was kept for its coverage.
bool is_from_corpus(const std::string& path);
/// Statistics, settings and the like.
bool is_bookkeeping(const std::string& path);

}  // namespace crs::triage
