// Help, the manual page and shell completion, all written from the table of commands.
#pragma once

#include "cli/command.hpp"

namespace crs::host {

std::string overview_text();
std::string help_text(const Subcommand& command);
std::string man_page();
/// For "bash", "zsh" or "fish". Throws Error for any other shell.
std::string completion_script(const std::string& shell);

}  // namespace crs::host
