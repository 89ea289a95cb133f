// Finds the public headers that a harness must include, and reads what they offer.
#pragma once

#include "harness/catalog.hpp"
#include "survey/source/sources.hpp"

namespace crs::recon {

/// Headers that compile together.
struct Interface {
  Catalog catalog;
  /// Each one's target path, and how an #include spells it. The first has the entry point.
  std::vector<std::pair<std::string, std::string>> headers;
  /// What they need before them and do not include, as an #include spells it.
  std::vector<std::string> prelude = {};
  bool is_cxx = false;
  bool has_exceptions = false;

  /// The prelude, the first header, and the others whose functions `code` calls.
  std::vector<std::string> includes_for(const std::string& code) const;
};

class Headers {
 public:
  /// `api` is a source-api/1.
  Headers(const Task& task, const Sources& sources, const SourceIndex& index,
          const json::value& api);

  /// Null when the function is in no public header, or too many have been read.
  const Interface* interface_of(const SourceFunction& function);

 private:
  using Paths = std::vector<std::string>;

  /// The public headers that including one brings in.
  std::set<std::string> closure_of(const std::string& header) const;
  /// The header that brings in `header` and the most others.
  std::string umbrella_of(const std::string& header, bool is_cxx) const;
  /// The lists of headers to try, the one that offers the most first.
  std::vector<Paths> choices_for(const std::string& header, bool is_cxx) const;
  /// Of what `source` includes, the least that makes `header` compile; empty if nothing does.
  Paths prelude_for(const std::string& header, const std::string& source, const Paths& flags) const;
  Ast parse(const Paths& prelude, const Paths& headers, const Paths& flags) const;
  std::string spelling_of(const std::string& header, const Paths& flags) const;
  bool is_own(const std::string& path) const;
  bool throws(const SourceFunction& function) const;

  const Sources& sources_;
  const SourceIndex& index_;
  const json::value& api_;
  SourceParser parser_;
  std::map<const SourceFunction*, std::string> header_of_;
  std::map<std::string, Paths> included_;  ///< For each public header.
  std::set<std::string> cxx_only_;
  /// How many of each header's functions a test, an example or a program calls.
  std::map<std::string, int> demand_;
  std::map<std::pair<std::string, bool>, Interface> interfaces_;
};

}  // namespace crs::recon
