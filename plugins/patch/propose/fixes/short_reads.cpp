// What is taken to have been read from a file was there to be read.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/accesses.hpp"
#include "propose/fixes/establish.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

/// A run that goes on reading this often at the end of its file is stuck there.
constexpr uint64_t kManyReads = 200;

/// A statement that reads from a file, and drops the result.
struct BlindRead {
  const Node* statement = nullptr;
  const Node* buffer = nullptr;
  std::string comes_short;  ///< The call, as a condition.
};

std::optional<BlindRead> blind_read(const Node& statement) {
  const Node& call = statement.bare();
  const std::string name = library_name(call);
  const std::vector<const Node*>& given = call.arguments;
  if (!statement.is_statement || !call.is_written || call.is_macro) return std::nullopt;
  if (name == "fgets" && given.size() == 3) return BlindRead{&statement, given[0], "!" + call.text};
  // With a size of zero it gives zero, whatever the count.
  if (name == "fread" && given.size() == 4 && given[1]->value > 0) {
    const Node& count = *given[2];
    const bool needs_cast = !count.value && !count.type.is_unsigned;
    return BlindRead{
        &statement, given[0],
        call.text + " != " +
            (needs_cast ? cast_to("size_t", count.text, call) : operand(count.text, "!="))};
  }
  if (name != "read" || given.size() != 3 || call.receiver) return std::nullopt;
  const Node& count = *given[2];
  const bool needs_cast = !count.value && count.type.is_unsigned && count.type.size == 8;
  return BlindRead{
      &statement, given[1],
      call.text +
          " != " + (needs_cast ? cast_to("ssize_t", count.text, call) : operand(count.text, "!="))};
}

std::vector<BlindRead> blind_reads_in(const Function& function,
                                      const std::function<bool(const BlindRead&)>& is_wanted) {
  std::vector<BlindRead> reads;
  for (const Node* node : function.body->all(&Node::is_statement))
    if (const std::optional<BlindRead> read = blind_read(*node); read && is_wanted(*read))
      reads.push_back(*read);
  return reads;
}

/// They are one mistake, so one patch has them all. It is offered with each way out.
void check_reads(const Fault& fault, const std::vector<BlindRead>& reads, Proposals& proposals) {
  if (reads.empty()) return;
  const Node& first = *reads[0].statement;
  const Refusal refusal{Trouble::truncated, "unexpected end of input"};
  for (const Exit& way : exits_at(fault, first, refusal)) {
    Edit edit;
    for (const BlindRead& read : reads) {
      const std::vector<Exit> exits = exits_at(fault, *read.statement, refusal);
      if (exits.empty()) continue;
      const auto same = std::ranges::find(exits, way.statements.back(),
                                          [](const Exit& one) { return one.statements.back(); });
      const Exit& exit = same == exits.end() ? exits[0] : *same;
      edit = edit + replace(*read.statement,
                            conditional(*read.statement, read.comes_short, exit.statements));
    }
    proposals.add({"short-read",
                   way.cost - 2,
                   &first,
                   edit,
                   {"Check that a read succeeds",
                    fmt::format("{} in {} gets less than it asks for at the end of the file, and "
                                "the rest of its buffer is used as it was.",
                                as_code(first.bare().text), first.function->name),
                    effect_of(way, *first.function)}});
  }
}

/// Whether `read` fills what MemorySanitizer says was made at `origin`.
bool fills(const Fault& fault, const BlindRead& read, const Node& origin) {
  const Names names = names_in(read.buffer->text);
  const std::vector<Write> kept = writes_in(origin.statement());
  return std::ranges::any_of(names, [&](const std::string& name) {
    return contains(fault.crash.text, "allocation of '" + name + "'") ||
           (origin.kind == Kind::call && std::ranges::count(kept, name, &Write::name) > 0);
  });
}

}  // namespace

void heed_short_reads(const Fault& fault, Proposals& proposals) {
  if (fault.crash.tool == "memory" && !fault.allocated.empty()) {
    const Node& origin = *fault.allocated[0];
    const auto fills_it = [&](const BlindRead& read) { return fills(fault, read, origin); };
    return check_reads(fault, blind_reads_in(*origin.function, fills_it), proposals);
  }
  const auto repeats = [&](const BlindRead& read) {
    return fault.evidence.crash_count(*read.statement) >= kManyReads;
  };
  std::set<const Function*> seen;
  for (const Visit* visit : fault.evidence.latest_visits())
    if (const Function* function = visit->site->node->function; seen.insert(function).second)
      check_reads(fault, blind_reads_in(*function, repeats), proposals);
}

}  // namespace crs::propose
