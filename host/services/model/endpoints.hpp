// Turns the --model flags into the endpoint that serves each step.
#pragma once

#include <map>
#include <string>

#include "services/model/model_service.hpp"
#include "services/model/provider.hpp"

namespace crs::host::model {

struct Endpoint {
  const Provider* provider = nullptr;  ///< Null for "none".
  std::string name;                    ///< "provider:model", with the provider that was typed.
  std::string model;
  std::string url;
  std::string key;
  unsigned silence = 0;  ///< Seconds without a byte after which an attempt is given up.
};

/// By "plugin.step", by "plugin", or by "" for every other step.
using Endpoints = std::map<std::string, Endpoint>;

/// Throws Error for wrong settings or a missing key.
Endpoints endpoints_of(const ModelSettings& settings);

/// The most specific choice for a step; null when it has no model.
const Endpoint* endpoint_for(const Endpoints& endpoints, const std::string& step);

}  // namespace crs::host::model
