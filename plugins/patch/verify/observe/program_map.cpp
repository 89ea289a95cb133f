#include "verify/observe/program_map.hpp"

#include <algorithm>
#include <charconv>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <map>

namespace crs::verify {
namespace {

std::string output_of(const Build& build, const std::string& tool, std::vector<std::string> argv) {
  argv.insert(argv.begin(), fs::canonical(toolchain().symbolizer).parent_path() / tool);
  argv.push_back(build.locate(build.harnesses().front().program));
  Command command = build.command(std::move(argv));
  command.output_mb = 1024;
  Outcome outcome = run(build.task(), command);
  if (!outcome.ok()) throw Error(tool + " " + outcome.reason + ": " + tail(outcome.err, 300));
  return std::move(outcome.out);
}

/// Takes the next number off the front of a line.
uint64_t take_number(std::string_view& text, int base) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  if (text.starts_with("0x")) text.remove_prefix(2);
  uint64_t number = 0;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), number, base).ptr - text.begin());
  return number;
}

std::string in_quotes(std::string_view line) {
  const size_t open = line.find('"') + 1;
  return std::string(line.substr(open, line.rfind('"') - open));
}

ProgramMap::File describe_file(const Build& build, const std::string& path) {
  const std::optional<std::string> in_target = build.target_path(path);
  const FileRole role = build.role_of(path);
  const bool is_check = role == FileRole::harness || role == FileRole::test;
  return {in_target.value_or(path), is_check                                 ? Code::harness
                                    : in_target || role == FileRole::library ? Code::library
                                                                             : Code::runtime};
}

}  // namespace

ProgramMap::ProgramMap(const Build& build) {
  read_symbols(output_of(build, "llvm-nm", {"--defined-only", "--demangle", "--print-size"}));
  read_lines(build, output_of(build, "llvm-dwarfdump", {"--debug-line"}));
}

void ProgramMap::read_symbols(std::string_view listing) {
  const size_t anchor = listing.find(" T crs_probe_anchor\n");
  if (anchor == std::string_view::npos) throw Error("the probe build has no symbols");
  std::string_view rest = listing.substr(listing.rfind('\n', anchor) + 1);
  anchor_ = take_number(rest, 16);
  for (std::string_view line : lines_of(listing)) {
    const auto first = static_cast<int32_t>(take_number(line, 16) - anchor_);
    const auto size = static_cast<int32_t>(take_number(line, 16));
    if (size > 0 && line.size() > 3 && contains("tTwW", line.substr(1, 1)))
      functions_.push_back({first, first + size, std::string(line.substr(3))});
  }
  std::ranges::sort(functions_, {}, &Function::first);
}

/// Each unit's table lists its folders, then its files, then its rows. The first folder is the one
/// that the others are relative to.
void ProgramMap::read_lines(const Build& build, std::string_view listing) {
  std::map<std::string, uint32_t> known;
  std::vector<fs::path> folders;
  std::vector<uint32_t> files;
  std::string name;
  bool is_discarded = false;
  bool starts_sequence = true;
  for (std::string_view line : lines_of(listing)) {
    if (line.starts_with("0x")) {
      const uint64_t address = take_number(line, 16);
      const auto number = static_cast<int>(take_number(line, 10));
      take_number(line, 10);
      const uint64_t file = take_number(line, 10);
      // The linker leaves the rows of a function that it dropped at address zero.
      if (starts_sequence) is_discarded = address == 0;
      starts_sequence = line.ends_with("end_sequence");
      if (!is_discarded && !starts_sequence && file < files.size())
        rows_.push_back({static_cast<int32_t>(address - anchor_), files[file], number});
    } else if (line.starts_with("debug_line[")) {
      folders.clear();
      files.clear();
    } else if (line.starts_with("include_directories[")) {
      folders.push_back(folders.empty() ? fs::path(in_quotes(line)) : folders[0] / in_quotes(line));
    } else if (line = trim(line); line.starts_with("name: ")) {
      name = in_quotes(line);
    } else if (line.starts_with("dir_index: ")) {
      line.remove_prefix(line.find(' '));
      const uint64_t folder = take_number(line, 10);
      const std::string path =
          ((folder < folders.size() ? folders[folder] : "/") / name).lexically_normal();
      const auto [entry, is_new] = known.emplace(path, files_.size());
      if (is_new) files_.push_back(describe_file(build, path));
      files.push_back(entry->second);
    }
  }
  // Of two rows at one address, the later holds.
  std::vector<std::pair<int32_t, size_t>> order;
  for (size_t index = 0; index < rows_.size(); ++index)
    order.emplace_back(rows_[index].address, index);
  std::ranges::sort(order);
  std::vector<Row> sorted;
  for (const auto& [address, index] : order) sorted.push_back(rows_[index]);
  rows_ = std::move(sorted);
}

const ProgramMap::Function* ProgramMap::function_at(int32_t address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::first);
  return after != functions_.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

std::span<const ProgramMap::Row> ProgramMap::rows_in(int32_t first, int32_t end) const {
  auto from = std::ranges::upper_bound(rows_, first, {}, &Row::address);
  const Function* function = function_at(first);
  if (from != rows_.begin() && function && from[-1].address >= function->first) --from;
  return {from, std::max(from, std::ranges::lower_bound(rows_, end, {}, &Row::address))};
}

int ProgramMap::line_at(int32_t address) const {
  auto row = std::ranges::lower_bound(rows_, address, {}, &Row::address);
  while (row != rows_.end() && row->line == 0) ++row;
  return row == rows_.end() ? 0 : row->line;
}

Frame ProgramMap::frame_at(int32_t address) const {
  const Function* function = function_at(address);
  Frame frame{.function = function ? function->name : "", .file = {}};
  const std::span<const Row> rows = rows_in(address, address + 1);
  if (!function || rows.empty()) return frame;
  // Code that the compiler adds has no line, and belongs to the statement before it.
  const Row* row = &rows.back();
  while (row->line == 0 && row->address > function->first) --row;
  frame.file = file_of(*row).path;
  frame.line = row->line;
  frame.code = frame.function.starts_with("LLVMFuzzer") ? Code::harness : file_of(*row).code;
  if (frame.function == "crs_program_main") frame.function = "main";
  return frame;
}

}  // namespace crs::verify
