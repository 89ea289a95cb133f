// The engine's limits. docs/limits.md states them for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace crs::host::limits {

constexpr uint64_t kMiB = uint64_t{1} << 20;

constexpr uint64_t kFileBytes = 2048 * kMiB;
constexpr uint64_t kJsonBytes = 512 * kMiB;
constexpr uint64_t kFolderBytes = 16384 * kMiB;
constexpr size_t kFolderEntries = 1'000'000;
constexpr size_t kFolderDepth = 128;
constexpr size_t kLabelBytes = 64 << 10;
constexpr size_t kArtifacts = 5'000'000;
constexpr size_t kBatch = 10'000;
constexpr size_t kMessageBytes = 128 * kMiB;
constexpr size_t kPipelineBytes = kMiB;
constexpr uint64_t kLogBytes = 256 * kMiB;

constexpr double kLoadSeconds = 10;
constexpr double kPrepareSeconds = 60;
constexpr double kTaskSeconds = 3600;
constexpr unsigned kWorkerMemoryMb = 2048;

}  // namespace crs::host::limits
