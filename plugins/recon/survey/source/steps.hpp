// The steps that read the target's source.
#pragma once

#include <crs/plugin.hpp>

namespace crs::recon {

Step index_step();
Step threat_model_step();
Step threat_coverage_step();
Step focus_step();
Step harnesses_step();
Step analyze_step();
Step findings_step();

}  // namespace crs::recon
