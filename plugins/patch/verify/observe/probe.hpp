// Runs inputs through a probe build in the sandbox. runtime/protocol.h has the messages.
#pragma once

#include <crs/toolkit/build.hpp>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "verify/observe/runtime/protocol.h"

namespace crs::verify {

/// A run as the probe reports it, in its own addresses.
struct Record {
  probe_record head = {};
  std::vector<probe_call> calls;
  std::vector<probe_block> blocks;
  std::vector<probe_comparison> comparisons;
  std::vector<probe_misstep> missteps;
  std::vector<probe_kept> kept;
  std::optional<probe_fault> fault;
};

/// Reads as many whole records as there are. The target may have written over them.
std::vector<Record> parse_records(std::string_view bytes);

/// How far apart blocks are, and what uninitialised memory holds.
enum class Layout { usual, other };

/// The sanitizer's options that make a layout.
std::string layout_options(Layout layout);

class Probe {
 public:
  /// Throws Error when the program does not start.
  Probe(Build build, Layout layout);

  /// The address of each block of the program.
  const std::vector<int32_t>& blocks() const { return blocks_; }

  /// A record for each input; those that were not run are empty. `request` holds the limits and
  /// flags, and `focus` the blocks to report.
  std::vector<Record> run(probe_request request, const std::vector<uint32_t>& focus,
                          const std::vector<std::string_view>& inputs);

 private:
  void start();
  std::optional<std::string> receive(double seconds);

  Build build_;
  Layout layout_;
  std::unique_ptr<Process> process_;
  std::vector<int32_t> blocks_;
};

}  // namespace crs::verify
