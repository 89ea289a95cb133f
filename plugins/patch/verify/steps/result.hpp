// patch_result.json, in the reference harness's format with the verifier's evidence added.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/json.hpp>

#include "verify/verdict.hpp"

namespace crs::verify {

struct ResultContext {
  Artifact patch;
  bool is_static = false;
  json::value finding = {};         ///< The bug's record. May be null.
  json::value review = {};          ///< A patch-review/1. May be null.
  std::string counterexample = {};  ///< The id of the artifact that holds the verdict's.
};

json::object patch_result(const Verdict& verdict, const ResultContext& context);

}  // namespace crs::verify
