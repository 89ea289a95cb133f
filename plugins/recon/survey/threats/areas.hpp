// Decides where to look first.
#pragma once

#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/source_index.hpp>
#include <crs/toolkit/threat_model.hpp>

namespace crs::recon {

struct Area {
  std::string name;
  std::string why;
  std::string origin;
  double weight = 0;
  std::vector<const SourceFunction*> functions = {};
  std::vector<std::string> entry_points = {};  ///< Found from `functions` when left empty.
  std::vector<std::string> threats = {};
  std::vector<std::string> files = {};  ///< Besides those of `functions`.
};

/// One for each file that changed.
std::vector<Area> areas_of_diff(const SourceIndex& index, const std::vector<FileDiff>& diff);

/// One for each surface that the threats name, weighed by them. Without any, the index decides.
std::vector<Area> areas_of_threats(const SourceIndex& index, const ThreatModel& model);

/// What a threat's surface names, or else the rest of its row, and all that those call.
std::vector<const SourceFunction*> functions_behind(const SourceIndex& index,
                                                    const ThreatModel& model, const Threat& threat);

/// The functions that a line of prose names, or whose files it names, and what they call.
Area area_of_text(const SourceIndex& index, const std::string& text);

/// Scales the weights so that they add up to `total`.
void share_out(std::vector<Area>& areas, double total);

/// The words of the areas' functions, as a libFuzzer dictionary.
std::string dictionary_of(const std::vector<const SourceFunction*>& functions);

}  // namespace crs::recon
