#include "engine/lookups.hpp"

#include <fmt/format.h>

namespace crs::host {
namespace {

/// Long lists go in pages, so that the coordinator stays small and answers others in between.
constexpr size_t kPageArtifacts = 500;
constexpr size_t kPageBytes = 2 << 20;

Message page_of(Store& store, const RowsByType& inputs, const std::string& wanted, size_t skip) {
  Message page;
  size_t listed = 0;
  for (const auto& [type, rows] : inputs) {
    if (wanted != CRS_ANY_TYPE && wanted != type) continue;
    for (size_t i = skip; i < rows.size(); ++i) {
      if (listed++ == kPageArtifacts || page.body.size() > kPageBytes) {
        page.head["more"] = true;
        return page;
      }
      attach(page, store.artifact(rows[i]));
    }
    skip -= std::min(skip, rows.size());
  }
  return page;
}

}  // namespace

Message look_up(Store& store, const RowsByType& inputs, const Message& request) {
  const std::string subject = text_field(request.head, "for");
  if (subject == "inputs")
    return page_of(store, inputs, text_field(request.head, "type"),
                   static_cast<size_t>(number_field(request.head, "from")));
  if (subject != "artifact") throw Error(fmt::format("there is no {} to ask here", subject));
  const std::string id = text_field(request.head, "id");
  const Row row = store.find(id);
  if (row == 0) throw Error(fmt::format("there is no artifact with the id '{}'", id));
  Message reply;
  attach(reply, store.artifact(row));
  return reply;
}

}  // namespace crs::host
