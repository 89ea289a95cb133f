// A plugin's options: their defaults, what the user set, and the schema that both must satisfy.
#pragma once

#include "registry/plugin_info.hpp"

namespace crs::host {

/// Throws Error when the schema is refused or a default breaks it. Null means no options.
void check_options_schema(const json::value& schema);

/// The value that `text` from the command line means for this option, going by its schema.
/// Throws Error for an unknown option.
json::value option_from_text(const PluginInfo& plugin, const std::string& name,
                             const std::string& text);

/// `chosen` over the defaults, in the schema's order. Throws Error when they are not valid.
json::object complete_options(const PluginInfo& plugin, const json::object& chosen);

/// Without the options whose `x-steps` leaves this step out. It neither sees nor depends on them.
json::object options_for(const PluginInfo& plugin, const std::string& step,
                         const json::object& options);

}  // namespace crs::host
