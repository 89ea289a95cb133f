// A threat model is read, and what is written from it is read again.
#include <crs/toolkit/threat_model.hpp>

#include "harness.hpp"

void crs::test::try_input(std::string_view text) {
  ThreatModel model = parse_threat_model(text);
  sort_threats(model.threats);
  for (const Threat& threat : model.threats) mentions(threat.surface, threat.asset);
  parse_threat_model(threat_model_markdown(model));
}
