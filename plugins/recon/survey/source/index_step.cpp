#include <fmt/format.h>

#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "survey/source/program.hpp"
#include "survey/source/rank.hpp"
#include "survey/source/steps.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostUnits = 5000;
constexpr size_t kMostLoneHeaders = 40;
/// Facts are merged in order after each batch, which bounds the memory that repeats take.
constexpr size_t kBatch = 32;

class Indexer {
 public:
  explicit Indexer(const Task& task)
      : task_(task),
        sources_(task),
        parser_(task, sources_, sources_.units()),
        headers_(public_headers(sources_)) {}

  void run() {
    std::vector<SourceUnit> units = sources_.units();
    if (units.size() > kMostUnits)
      task_.warn(
          fmt::format("only the first {} of {} source files are indexed; run crs on a "
                      "subfolder to cover the rest",
                      kMostUnits, units.size()));
    keep_first(units, kMostUnits);
    read(units);
    read_lone_headers();
    const SourceIndex index = program_.link();
    task_.progress("functions", program_.library_functions());
    task_.progress("entry points", index.entry_points().size());
    task_.emit("source-index/1", compact_json(index.to_json()));
    task_.emit("source-api/1", compact_json(program_.api()));
  }

 private:
  void read(const std::vector<SourceUnit>& units) {
    for (size_t first = 0; first < units.size(); first += kBatch) {
      std::vector<UnitFacts> facts(std::min(kBatch, units.size() - first));
      parallel_for(facts.size(), task_.cores(), [&](size_t i) {
        task_.throw_if_stopped();
        facts[i] = read_unit(sources_, parser_, units[first + i], headers_);
      });
      for (size_t i = 0; i < facts.size(); ++i) program_.add(units[first + i], std::move(facts[i]));
    }
  }

  /// A library may be all headers. The shallowest come first, as they include the others.
  void read_lone_headers() {
    std::vector<std::string> headers(headers_.begin(), headers_.end());
    rank_by(headers, [](const std::string& path) { return -std::ranges::count(path, '/'); });
    size_t count = 0;
    for (const std::string& header : headers)
      if (!program_.has_read(header) && ++count <= kMostLoneHeaders)
        read({sources_.unit_for_header(header)});
  }

  const Task& task_;
  Sources sources_;
  UnitParser parser_;
  std::set<std::string> headers_;
  Program program_;
};

}  // namespace

Step index_step() {
  return {.name = "index",
          .description = "Finds the functions, calls, risky operations and entry points.",
          .consumes = {all("target/1"), all("compilation/1").optional()},
          .produces = {"source-index/1", "source-api/1"},
          .flags = CRS_STEP_ATOMIC,
          .max_cores = 16,
          .memory_mb = 4096,
          .prepare = declare_toolchain,
          .run = [](const Task& task) { Indexer(task).run(); }};
}

}  // namespace crs::recon
