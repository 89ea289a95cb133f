// One line of a stack trace.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <optional>
#include <string_view>

namespace crs {

/// Reads "#3 0x4f2a in FUNCTION FILE:LINE:COLUMN (MODULE+0x2a)", any part of which may be missing,
/// after any prefix. `code` is judged by names alone.
std::optional<Frame> parse_frame(std::string_view line);

/// Moves a final "(MODULE+0xOFFSET)" from `text` into `frame`, dropping any build id after it.
bool take_module(std::string_view& text, Frame& frame);

/// Whether a function is a sanitizer's, the fuzzer's or the C++ library's.
bool is_runtime_function(std::string_view name);

/// Whether a path is the system's or the compiler's.
bool is_system_path(std::string_view path);

}  // namespace crs
