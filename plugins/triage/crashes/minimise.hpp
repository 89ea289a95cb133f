// Shrinks an input by deleting ever smaller pieces of it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace crs::triage {

/// The index of the first candidate that still shows the fault, or their count when none does.
using FirstFailing = std::function<size_t(const std::vector<std::string_view>& candidates)>;

/// Tries about `budget` candidates at most. Given enough, no one byte of the result can be
/// deleted. The result is empty only if `input` is.
std::string minimise(std::string input, size_t budget, const FirstFailing& first_failing);

}  // namespace crs::triage
