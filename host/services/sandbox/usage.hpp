// What a running command uses, as /proc tells it.
#pragma once

#include <sys/types.h>

#include <crs/toolkit/files.hpp>

namespace crs::host::sandbox {

/// A command's processes at one moment.
class Census {
 public:
  Census() = default;
  /// The processes that `proc` lists: all of them, or those of one session.
  Census(const fs::path& proc, std::optional<pid_t> session);

  uint64_t threads() const { return threads_; }

  /// Pages that several of the processes share count once.
  bool holds_more_than(uint64_t bytes) const;

  /// The size of the open files that no folder lists.
  uint64_t nameless_bytes() const;

 private:
  struct Member {
    fs::path folder;
    uint64_t resident_bytes;
  };

  std::vector<Member> members_;
  uint64_t threads_ = 0;
};

}  // namespace crs::host::sandbox
