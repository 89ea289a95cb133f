// Several patches as one change.
#pragma once

#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/outcome.hpp>

namespace crs {

using Patches = std::vector<const JudgedPatch*>;

/// Each bug's best patch, if that is verified and not yet applied. They are in the order of the
/// bugs, but one that goes on top of another comes after all that do not.
Patches verified_patches(const Conclusion& conclusion);

/// Nothing when two change one line, or one lacks the patch that it goes on top of.
std::optional<TreeChange> combined_change(const Patches& patches, const FileReader& read);

/// What the label `diffs` of a patch-set/1 calls a patch.
std::string mark_of(const JudgedPatch& patch);

}  // namespace crs
