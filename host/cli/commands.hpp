// The commands' code. Each returns the exit status, and throws Error for wrong usage.
#pragma once

#include "cli/command.hpp"

namespace crs::host {

int run_command(const Arguments& arguments);

// About the installation.
int plugins_command(const Arguments& arguments);
int types_command(const Arguments& arguments);
int graph_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);

// About a results folder.
int status_command(const Arguments& arguments);
int artifacts_command(const Arguments& arguments);
int show_command(const Arguments& arguments);
int compare_command(const Arguments& arguments);
int score_command(const Arguments& arguments);
int clean_command(const Arguments& arguments);
int debug_command(const Arguments& arguments);

}  // namespace crs::host
