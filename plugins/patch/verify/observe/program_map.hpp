// From a probe build's addresses to its source.
#pragma once

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/crash_report.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace crs::verify {

/// Addresses are relative to the probe's anchor, as it reports them.
class ProgramMap {
 public:
  /// The code from this address to the next row's is that of a line.
  struct Row {
    int32_t address;
    uint32_t file;
    int line;
  };

  struct File {
    std::string path;  ///< A target path, for a file of the target's.
    Code code;
  };

  struct Function {
    int32_t first;
    int32_t end;
    std::string name;
  };

  /// Of the build's one harness. Throws Error.
  explicit ProgramMap(const Build& build);

  /// A frame of `runtime` code when the address is not in the project.
  Frame frame_at(int32_t address) const;
  /// The first line of the code that starts here.
  int line_at(int32_t address) const;
  const Function* function_at(int32_t address) const;
  /// The rows whose code lies between two addresses.
  std::span<const Row> rows_in(int32_t first, int32_t end) const;
  const std::vector<Row>& rows() const { return rows_; }
  const File& file_of(const Row& row) const { return files_[row.file]; }

 private:
  void read_symbols(std::string_view listing);
  void read_lines(const Build& build, std::string_view listing);

  uint64_t anchor_ = 0;
  std::vector<Function> functions_;
  std::vector<File> files_;
  std::vector<Row> rows_;
};

}  // namespace crs::verify
