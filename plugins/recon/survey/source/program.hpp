// Joins what each file says into one call graph.
#pragma once

#include "survey/source/unit_facts.hpp"

namespace crs::recon {

class Program {
 public:
  /// The first unit to define a function at a place decides how it reads.
  void add(const SourceUnit& unit, UnitFacts facts);
  bool has_read(const std::string& path) const { return files_.contains(path); }
  size_t library_functions() const;

  /// Call once, after every `add`.
  SourceIndex link();
  /// After `link`: the source-api/1 that goes with the index.
  json::value api() const;

 private:
  std::optional<size_t> find(const std::string& symbol, const std::string& from_file) const;
  void resolve_calls(Definition& definition) const;
  void mark_recursion();
  std::optional<long long> success_of(size_t function) const;
  /// For each function, whether it may come to call one of the C library's with these names.
  std::vector<bool> reaching(std::string_view names) const;

  std::map<std::string, IndexedFile> files_;
  std::vector<Definition> definitions_;
  std::set<std::pair<std::string, std::string>> defined_;
  std::multimap<std::string, size_t> by_symbol_;
  std::map<std::string, Declaration> declarations_;
  Links links_;
  std::map<std::string, std::vector<std::string>> table_words_;
};

}  // namespace crs::recon
