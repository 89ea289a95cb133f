// Bytes as they stand between the quotes of a libFuzzer dictionary.
#pragma once

#include <string>
#include <string_view>

namespace crs::recon {

std::string escaped_word(std::string_view bytes);

/// Reads those escapes, and the ones that libclang spells a string literal with.
std::string unescaped(std::string_view text);

}  // namespace crs::recon
