#include <fmt/format.h>

#include "ladder/ladder.hpp"

namespace crs {

const Tier* Climb::failure() const {
  for (const Tier& tier : tiers)
    if (tier.state == TierState::failed) return &tier;
  return nullptr;
}

std::string Climb::feedback() const {
  const Tier* tier = failure();
  if (!tier) return {};
  const std::string log = text_at(tier->evidence, "log");
  return fmt::format("The {} tier failed. {}{}{}", tier->name, tier->summary,
                     log.empty() ? "" : "\n", log);
}

}  // namespace crs
