#include "cli/command.hpp"

int main(int argc, char** argv) { return crs::host::run_program({argv + 1, argv + argc}); }
