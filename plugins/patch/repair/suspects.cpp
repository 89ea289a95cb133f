#include "repair/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/ast.hpp>
#include <crs/toolkit/text.hpp>
#include <set>

namespace crs::repair {
namespace {

constexpr size_t kMostFiles = 6;
constexpr size_t kMostCleanInputs = 400;

std::vector<Place> leads(const Run& run, const CrashReport& crash) {
  constexpr size_t kFrames = 7;
  std::vector<Place> places;
  for (const Stack* stack : {&crash.stack, &crash.freed, &crash.allocated}) {
    const size_t limit = places.size() + kFrames;
    for (const Frame& frame : *stack)
      if (frame.code == Code::library && places.size() < limit)
        places.push_back({frame.file, frame.line});
  }
  places.insert(places.end(), run.stack.begin(), run.stack.end());
  places.insert(places.end(), run.calls.begin(), run.calls.end());
  return places;
}

std::vector<Site> sites_to_follow(const SourceFiles& files, const std::vector<Place>& places) {
  std::vector<const Function*> functions;
  const auto add = [&](const Function* function) {
    if (function && std::find(functions.begin(), functions.end(), function) == functions.end())
      functions.push_back(function);
  };
  for (const auto& file : files)
    for (const Place& place : places)
      if (place.file == file->path) add(file->function_at(place.line));
  // One that is always inlined is never seen to be called.
  for (const auto& file : files)
    for (const Function& function : file->functions)
      if (contains(lower(file->at(file->line(function.first_line))), "inline")) add(&function);
  std::vector<Site> sites;
  for (const Function* function : functions)
    for (Site& site : sites_in(*function)) {
      site.number = sites.size();
      if (sites.size() < kMostSites) sites.push_back(std::move(site));
    }
  return sites;
}

std::vector<const std::string*> choose_clean(const std::vector<Site>& sites,
                                             const std::vector<const std::string*>& inputs,
                                             const std::vector<Run>& runs) {
  std::set<size_t> chosen;
  for (size_t rank = 0; rank < sites.size() && chosen.size() < kMostCleanInputs; ++rank) {
    size_t wanted = rank < 4 ? 160 : rank < 20 ? 80 : 30;
    for (size_t i = 0; i < runs.size() && wanted > 0; ++i)
      if (runs[i].ended() && runs[i].visits.contains(sites[rank].number)) {
        chosen.insert(i);
        --wanted;
      }
  }
  std::vector<const std::string*> clean;
  for (const size_t i : chosen) clean.push_back(inputs[i]);
  return clean;
}

}  // namespace

SourceFiles read_suspect_files(const Build& build, const Run& run, const CrashReport& crash) {
  const SourceParser parser(build);
  std::set<std::string> seen;
  SourceFiles files;
  for (const Place& place : leads(run, crash))
    if (files.size() < kMostFiles && seen.insert(place.file).second &&
        build.role_of(place.file) == FileRole::library && build.read(place.file))
      files.push_back(read_source(place.file, parser.parse(build, place.file, kSyntaxOptions)));
  return files;
}

Suspects find_suspects(const Build& build, const std::string& harness, const SourceFiles& files,
                       const Run& run, const CrashReport& crash, const Evidence& evidence) {
  const std::vector<Site> sites = sites_to_follow(files, leads(run, crash));
  Weave weave;
  for (const Site& site : sites)
    weave.add(
        site.wrap({{static_cast<int>(site.number), fmt::format("crs_visit({}); ", site.number)}}));
  Lab lab(weave.compile(build), harness, kSlowestInput);
  const auto runs =
      lab.run({{0, {evidence.required[0].bytes}}, {0, evidence.clean}}, Recording::visits);
  Suspects suspects{rank_sites(sites, runs[0][0], crash), {}};
  suspects.clean = choose_clean(suspects.sites, evidence.clean, runs[1]);
  return suspects;
}

}  // namespace crs::repair
