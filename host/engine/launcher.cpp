#include "engine/launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <csignal>
#include <cstdlib>

#include "base/installation.hpp"
#include "worker/environment.hpp"

namespace crs::host {
namespace {

std::vector<std::string> slurm_environment(std::vector<std::string> asked_for = {}) {
  asked_for.insert(asked_for.end(), {"SLURM_*", "SRUN_*"});
  return worker_environment(asked_for);
}

/// Slurm takes only one way of asking for memory, and the user's comes first.
bool has_memory_request(const Cluster& cluster) {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  const auto asks = [](const std::string& word) {
    return word == "--mem" || word.starts_with("--mem=") || word.starts_with("--mem-per-");
  };
  return is_set("SLURM_MEM_PER_CPU") || is_set("SLURM_MEM_PER_GPU") ||
         std::ranges::any_of(cluster.arguments, asks);
}

ChildSettings srun_command(const Shape& shape, const Cluster& cluster) {
  ChildSettings settings;
  settings.argv = {"srun",
                   "--quiet",
                   "--nodes=1",
                   "--ntasks=1",
                   "--exact",
                   "--job-name=crs-" + shape.plugin->info->name,
                   fmt::format("--cpus-per-task={}", shape.cores)};
  if (shape.memory_mb > 0 && !has_memory_request(cluster))
    settings.argv.push_back(fmt::format("--mem={}M", shape.memory_mb));
  if (!cluster.lost_nodes.empty())
    settings.argv.push_back("--exclude=" + join(cluster.lost_nodes, ","));
  settings.argv.insert(settings.argv.end(), cluster.arguments.begin(), cluster.arguments.end());
  settings.argv.insert(settings.argv.end(), {program_path(), "worker"});
  settings.environment = slurm_environment(shape.plugin->info->environment);
  // SIGKILL would leave the job holding its cores; on SIGTERM, srun cancels it.
  settings.death_signal = SIGTERM;
  return settings;
}

}  // namespace

ChildSettings worker_command(const Shape& shape, const Cluster& cluster) {
  if (shape.remote) return srun_command(shape, cluster);
  return {{program_path(), "worker"}, worker_environment(shape.plugin->info->environment)};
}

void check_cluster() {
  if (!find_in_path("srun") || !find_in_path("sinfo"))
    throw Error(
        "--executor slurm needs srun and sinfo in PATH. Run crs on one of the cluster's login "
        "nodes.");
  if (Child({{"sinfo", "--summarize"}, slurm_environment()}).wait_for(30) != 0)
    throw Error("Slurm does not answer. See what `sinfo` says.");
}

}  // namespace crs::host
