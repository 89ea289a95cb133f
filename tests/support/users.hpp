// Runs a test as root and as an ordinary user, when the tests were started as root.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <string>
#include <vector>

namespace crs::test {

inline std::vector<uid_t> users() {
  constexpr uid_t kOrdinaryUser = 64123;
  return geteuid() == 0 ? std::vector<uid_t>{0, kOrdinaryUser} : std::vector<uid_t>{geteuid()};
}

/// Shell text that gives the working folder to the user, and closes it to everyone else.
inline std::string make_private_to(uid_t user) {
  return fmt::format("chown -hR {} . && chmod -R go= .", user);
}

/// What goes before a command to run it as the user.
inline std::string as_user(uid_t user) {
  return user == geteuid() ? ""
                           : fmt::format("setpriv --reuid={0} --regid={0} --clear-groups ", user);
}

}  // namespace crs::test
