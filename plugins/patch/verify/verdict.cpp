#include "verify/verdict.hpp"

#include <fmt/format.h>

#include <array>
#include <crs/toolkit/text.hpp>

namespace crs::verify {

const char* name_of(TierName tier) {
  constexpr std::array<const char*, kTierCount> names = {"scope",   "build",     "reproduce",
                                                         "regress", "behaviour", "re-attack"};
  return names[static_cast<size_t>(tier)];
}

const Tier* Verdict::failure() const {
  for (const Tier& tier : tiers)
    if (tier.state == TierState::failed) return &tier;
  return nullptr;
}

std::string Verdict::feedback() const {
  const Tier* tier = failure();
  if (!tier) return join(doubts, " ");
  const auto log = tier->texts.find("log");
  return fmt::format("The {} tier failed. {}{}", name_of(tier->name), tier->summary,
                     log == tier->texts.end() ? "" : "\n" + log->second);
}

}  // namespace crs::verify
