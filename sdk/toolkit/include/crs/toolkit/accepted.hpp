// A bug's lasting name, and the bugs that the target's crs.json has accepted by it.
#pragma once

#include <crs/toolkit/triage.hpp>
#include <string>
#include <vector>

namespace crs {

/// What tables show of an identity.
std::string short_identity(const std::string& identity);

/// Whether a user means this identity: by all of it, or by its first six or more characters.
bool names_identity(std::string_view name, std::string_view identity);

/// By its identity, id, function, file, FILE:LINE or severity.
bool names_bug(const std::string& name, const Bug& bug);

struct Acceptance {
  std::string identity;  ///< As the user wrote it.
  std::string reason;
  std::string expires;  ///< The last day on which it holds, as in 2027-01-31; or empty.

  bool has_expired() const;
};

/// From the value of "accepted". Throws Error, naming the entry.
std::vector<Acceptance> acceptances_in(const json::value& list);

/// Of the task's target/1. Throws Error for a crs.json that cannot be read.
std::vector<Acceptance> read_acceptances(const Task& task);

/// For `prepare`: the step runs again when an entry expires.
void declare_expired_acceptances(const Task& task);

/// The first entry that names the identity and still holds, or null.
const Acceptance* acceptance_of(const std::vector<Acceptance>& all, std::string_view identity);

}  // namespace crs
