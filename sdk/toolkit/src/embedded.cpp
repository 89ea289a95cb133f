#include <crs/toolkit/embedded.hpp>

namespace crs {

std::vector<Type> standard_types(const std::vector<std::string>& names) {
  const auto& files = artifact_type_files();
  std::vector<Type> types;
  for (const std::string& name : names) {
    const auto descriptor = files.find(name + ".json");
    if (descriptor == files.end()) throw Error("there is no standard type " + name);
    const auto schema = files.find(name + ".schema.json");
    types.push_back({std::string(descriptor->second),
                     schema == files.end() ? "" : std::string(schema->second)});
  }
  return types;
}

}  // namespace crs
