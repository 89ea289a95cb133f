// Target paths, sandbox paths and outside paths, and the ways between them.
#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

constexpr size_t kLargestFile = size_t{2} << 30;

/// The outside folder that holds a sandbox path, and the rest of the path.
std::optional<std::pair<fs::path, std::string>> split_path(const BuildState& state,
                                                           const std::string& path) {
  if (is_in_tree(path)) return std::pair(state.root, path.substr(1));
  for (size_t index = 0; index < state.layers.size(); ++index) {
    const std::string layer = fmt::format("/crs/{}", index);
    if (is_below(path, layer))
      return std::pair(state.layers[index], "." + path.substr(layer.size()));
  }
  return std::nullopt;
}

}  // namespace

bool is_below(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_in_tree(std::string_view path) {
  return is_below(path, "/src") || is_below(path, "/work") || is_below(path, "/out");
}

std::string absolute_in(const std::string& folder, const std::string& path) {
  std::string normal = (fs::path(folder) / path).lexically_normal();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

std::string sandbox_path_of(const std::string& path) {
  return absolute_in(std::string(kProject), path);
}

bool is_isolated(const Task& task) { return task.service<crs_sandbox_t>(CRS_SANDBOX).isolated; }

void write_inside(const fs::path& root, const fs::path& relative, std::string_view bytes) {
  fs::path path = root;
  for (const fs::path& part : relative.lexically_normal()) {
    if (part == ".." || part == "/") throw Error(relative.string() + " is outside the target");
    path /= part;
    if (fs::is_symlink(path)) fs::remove(path);
  }
  const bool executable = fs::exists(path) && (fs::status(path).permissions() &
                                               fs::perms::owner_exec) != fs::perms::none;
  write_file(path, bytes, executable);
}

void remove_inside(const fs::path& root, const fs::path& relative) {
  fs::path path = root;
  for (const fs::path& part : relative.lexically_normal()) {
    if (part == ".." || part == "/") throw Error(relative.string() + " is outside the target");
    if (!fs::is_directory(fs::symlink_status(path))) return;
    path /= part;
  }
  if (fs::is_directory(fs::symlink_status(path))) return;
  fs::remove(path);
  // As git does, so that a file can take the place of a folder.
  for (path = path.parent_path(); path != root && fs::is_empty(path); path = path.parent_path())
    fs::remove(path);
}

std::optional<std::string> read_tree(const fs::path& root, const std::string& sandbox_path) {
  if (!is_in_tree(sandbox_path)) return std::nullopt;
  return read_inside(root, sandbox_path.substr(1), kLargestFile);
}

fs::path Build::source_folder() const { return state_->root / kProject.substr(1); }

std::optional<std::string> Build::read(const std::string& path) const {
  std::string wanted = sandbox_path_of(path);
  if (const auto found = state_->overlay.find(wanted); found != state_->overlay.end())
    wanted = found->second;
  const auto place = split_path(*state_, wanted);
  if (!place) return std::nullopt;
  return read_inside(place->first, place->second, kLargestFile);
}

std::optional<std::string> Build::target_path(const std::string& sandbox_path) const {
  const std::string path = sandbox_path_of(sandbox_path);
  if (path == kProject || !is_below(path, kProject)) return std::nullopt;
  return path.substr(kProject.size() + 1);
}

fs::path Build::outside(const std::string& sandbox_path) const {
  const auto place = split_path(*state_, sandbox_path);
  return place ? absolute_in(place->first, place->second) : sandbox_path;
}

std::string Build::locate(const std::string& sandbox_path) const {
  return is_isolated(task()) ? sandbox_path : outside(sandbox_path).string();
}

}  // namespace crs
