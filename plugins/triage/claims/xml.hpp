// An XML document as a tree.
#pragma once

#include <crs/task.hpp>
#include <vector>

namespace crs::triage {

struct Element {
  std::string name;
  Pairs attributes = {};
  std::string text = {};
  std::vector<Element> children = {};

  /// Each is empty when there is none.
  std::string attribute(const std::string& wanted) const;
  std::string text_of(std::string_view child) const;
};

/// The root. Throws Error, naming the line. It reads no other file, and allows 64 levels.
Element parse_xml(std::string_view text);

}  // namespace crs::triage
