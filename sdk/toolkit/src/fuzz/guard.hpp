// The C++ side of runtime/fuzz_guard/.
#pragma once

#include <crs/toolkit/fuzz.hpp>

namespace crs {

/// A harness may ask for another sanitizer than its build's.
bool has_address_sanitizer(const Build& build, const Harness& harness);

/// The build with only this harness, linked with the guard. Throws BuildError.
Build link_guard(const Build& build, const std::string& harness);

/// The source places of the edges whose `addresses` the guard wrote.
std::vector<Edge> locate_edges(const Build& build, const Harness& harness,
                               const std::string& addresses);

/// The entries of a dictionary that libFuzzer accepts. It refuses to start on any other line.
std::string usable_dictionary(std::string_view text);

}  // namespace crs
