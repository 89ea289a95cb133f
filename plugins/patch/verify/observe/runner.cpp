#include "verify/observe/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "verify/observe/probe_build.hpp"

namespace crs::verify {
namespace {

constexpr uint32_t kMilliseconds = 200;
constexpr uint32_t kPatientMilliseconds = 2000;
constexpr size_t kLargestBatchBytes = size_t{32} << 20;
constexpr size_t kLargestBatch = 2048;

std::string places(const Stack& stack, size_t count) {
  std::string text;
  for (const Frame& frame : folded(stack))
    if (count > 0 && count--) text += fmt::format(" {}:{}", frame.file, frame.line);
  return text;
}

/// Equal for crashes that no rule tells apart.
std::string signature(const CrashReport& report) {
  if (report.kind == "memory-leak" || report.kind == "stack-overflow")
    if (const std::vector<std::string> keys = fault_keys(report); !keys.empty()) return keys[0];
  return fmt::format("{} {}{} of {}{}{}", report.kind, report.access, places(report.stack, 4),
                     report.object ? report.object->name : "", places(report.allocated, 2),
                     places(report.freed, 3));
}

template <size_t Size>
std::string text_of(const char (&text)[Size]) {
  return {text, strnlen(text, Size)};
}

template <class Item>
std::string bytes_of(const Item& item) {
  return {reinterpret_cast<const char*>(&item), sizeof item};
}

uint64_t bytes_per_level(const probe_fault& fault) {
  std::map<int32_t, uint64_t> counts;
  uint64_t levels = 1;
  for (const int32_t address : fault.stack)
    if (address != 0) levels = std::max(levels, ++counts[address]);
  return fault.stack_span / levels;
}

}  // namespace

Id Cataloguer::id_of(const Line& line, bool is_patched_side) {
  const int owner = line.is_changed ? 1 + is_patched_side : 0;
  const auto [entry, is_new] = lines_.emplace(std::pair(line.place, owner), catalog.lines.size());
  if (is_new) catalog.lines.push_back(line);
  return entry->second;
}

Id Cataloguer::id_of(const Misstep& misstep) {
  const auto [entry, is_new] = missteps_.emplace(
      std::tuple(misstep.kind, misstep.place, misstep.is_in_change), catalog.missteps.size());
  if (is_new) catalog.missteps.push_back(misstep);
  return entry->second;
}

Id Cataloguer::id_of(Crash crash) {
  const auto [entry, is_new] = crashes_.emplace(
      signature(crash.report) + (crash.is_in_change ? " changed" : ""), catalog.crashes.size());
  if (is_new) catalog.crashes.push_back(std::move(crash));
  return entry->second;
}

Id Cataloguer::id_of_blocks(const std::string& key, const std::vector<Line>& blocks,
                            bool is_patched_side) {
  const auto [entry, is_new] = functions_.try_emplace(key, catalog.blocks.size(), is_patched_side);
  const auto [first, side] = entry->second;
  if (is_new) catalog.blocks.insert(catalog.blocks.end(), blocks.begin(), blocks.end());
  for (size_t index = 0; side != is_patched_side && index < blocks.size(); ++index)
    catalog.blocks[first + index].is_in_both = true;
  return first;
}

Runner::Runner(Build probe, const Change& change, bool is_patched, Cataloguer& cataloguer)
    : build_(std::move(probe)),
      change_(change),
      is_patched_(is_patched),
      cataloguer_(cataloguer),
      map_(build_),
      usual_(std::in_place, build_, Layout::usual) {}

Probe& Runner::probe(Layout layout) {
  if (layout == Layout::usual) return *usual_;
  // It is the unpatched code that must be shown not to depend on where its globals are.
  if (!other_) other_.emplace(is_patched_ ? build_ : with_other_layout(build_), layout);
  return *other_;
}

// ---- Focus

std::set<const ProgramMap::Function*> Runner::functions_holding(
    const std::vector<LineRange>& ranges) {
  std::set<const ProgramMap::Function*> functions;
  for (const ProgramMap::Row& row : map_.rows())
    for (const LineRange& range : ranges)
      if (range.first <= row.line && row.line <= range.last && map_.file_of(row).path == range.file)
        functions.insert(map_.function_at(row.address));
  functions.erase(nullptr);
  return functions;
}

Id Runner::line_id(const Place& place, const std::string& function) {
  const bool is_changed = is_patched_ ? change_.writes(place) : change_.removes(place);
  const Place old = is_patched_ ? change_.unpatched(place) : place;
  const Line line{is_changed ? place : old, short_function(function), old.line, is_changed};
  return line_ids_[place] = cataloguer_.id_of(line, is_patched_);
}

/// A block's code runs up to the next block's.
void Runner::add_blocks(const ProgramMap::Function& function) {
  const std::vector<int32_t>& addresses = usual_->blocks();
  std::map<int32_t, uint32_t> blocks;
  for (uint32_t index = 0; index < addresses.size(); ++index)
    if (function.first <= addresses[index] && addresses[index] < function.end)
      blocks.emplace(addresses[index], index);
  if (focus_.size() + blocks.size() > PROBE_MOST_BLOCKS) return;
  for (auto block = blocks.begin(); block != blocks.end(); ++block) {
    const int32_t end = std::next(block) == blocks.end() ? function.end : std::next(block)->first;
    std::set<Id> lines;
    for (const ProgramMap::Row& row : map_.rows_in(block->first, end))
      if (row.line > 0) lines.insert(line_id({map_.file_of(row).path, row.line}, function.name));
    focus_.push_back(block->second);
    block_lines_.emplace_back(lines.begin(), lines.end());
  }
}

/// A function that the patch leaves alone has the same blocks on both sides, in the same order.
void Runner::add_other_blocks(const std::set<const ProgramMap::Function*>& changed) {
  const std::vector<int32_t>& addresses = usual_->blocks();
  std::map<const ProgramMap::Function*, std::vector<uint32_t>> by_function;
  for (uint32_t index = 0; index < addresses.size(); ++index)
    by_function[map_.function_at(addresses[index])].push_back(index);
  wide_focus_ = focus_;
  other_blocks_.clear();
  for (const auto& [function, indexes] : by_function) {
    if (!function || changed.contains(function)) continue;
    const Frame entry = map_.frame_at(function->first);
    if (entry.code != Code::library) continue;
    const std::string name = short_function(function->name);
    std::vector<Line> blocks;
    for (const uint32_t index : indexes)
      blocks.push_back({{entry.file, map_.line_at(addresses[index])}, name});
    Id id = cataloguer_.id_of_blocks(
        fmt::format("{} {} {}", entry.file, function->name, indexes.size()), blocks, is_patched_);
    for (const uint32_t index : indexes) {
      wide_focus_.push_back(index);
      other_blocks_.push_back(id++);
    }
  }
}

void Runner::focus_on(const std::vector<LineRange>& changed, const std::vector<LineRange>& others) {
  compared_.clear();
  focus_.clear();
  block_lines_.clear();
  const auto changed_functions = functions_holding(changed);
  for (const ProgramMap::Function* function : changed_functions) {
    add_blocks(*function);
    if (is_patched_ && compared_.size() < PROBE_MOST_RANGES)
      compared_.push_back({function->first, function->end});
  }
  for (const ProgramMap::Function* function : functions_holding(others))
    if (!changed_functions.contains(function)) add_blocks(*function);
  add_other_blocks(changed_functions);
}

// ---- Runs

std::vector<Run> Runner::run(const std::vector<std::string_view>& inputs, const RunMode& mode) {
  probe_request request = {};
  request.flags = mode.flags;
  request.failing_allocation = mode.failing_allocation;
  request.milliseconds = mode.flags & PROBE_PATIENT ? kPatientMilliseconds : kMilliseconds;
  request.steps = mode.steps;
  request.range_count = static_cast<uint32_t>(compared_.size());
  std::ranges::copy(compared_, request.ranges);

  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::duration<double>(mode.seconds);
  std::vector<Run> runs;
  while (runs.size() < inputs.size()) {
    const std::chrono::duration<double, std::milli> left =
        deadline - std::chrono::steady_clock::now();
    if (left.count() < 1) break;
    request.batch_milliseconds = static_cast<uint32_t>(left.count());
    std::vector<std::string_view> batch;
    for (size_t bytes = 0, next = runs.size();
         next < inputs.size() && bytes < kLargestBatchBytes && batch.size() < kLargestBatch; ++next)
      bytes += batch.emplace_back(inputs[next]).size();
    for (const Record& record :
         probe(mode.layout)
             .run(request, mode.layout == Layout::other ? wide_focus_ : focus_, batch))
      runs.push_back(translate(record));
  }
  runs.resize(inputs.size());
  return runs;
}

Run Runner::translate(const Record& record) {
  const probe_record& head = record.head;
  Run run{.end = static_cast<Run::End>(head.end),
          .is_novel = head.is_novel != 0,
          .leaves_file_open = head.leaves_file_open != 0,
          .errors = head.errors,
          .result = head.result,
          .contents = head.contents,
          .members = head.members,
          .path = head.path,
          .steps = head.steps,
          .stack_bytes = head.stack_bytes,
          .largest_block = head.largest_block};
  std::ranges::copy(head.answers, run.answers.begin());
  std::ranges::copy(head.harness_blocks, run.harness_blocks.begin());
  std::ranges::copy(head.data, run.data.begin());
  // Which way the harness went is part of what it was told.
  for (const uint64_t word : run.harness_blocks) run.result = run.result * 31 + word;
  for (const probe_call& call : record.calls)
    run.calls.push_back({call.site, call.answer >= PROBE_NULL, call.value});
  add_lines(record, run);
  for (const probe_comparison& one : record.comparisons)
    if (const std::optional<Id> line = comparison_line(one.address))
      run.comparisons.push_back({one.address, *line, static_cast<uint8_t>(one.sides), one.order,
                                 one.left, one.right, one.last, one.nearest});
  for (const probe_misstep& misstep : record.missteps)
    if (const std::optional<Id> id = misstep_id(misstep)) run.missteps.push_back(*id);
  for (const probe_kept& kept : record.kept)
    if (const auto id = kept_id(kept); id && std::ranges::count(run.kept, *id) == 0)
      run.kept.push_back(*id);
  if (const std::optional<probe_fault>& fault = record.fault) {
    run.crash = crash_id(*fault);
    run.object_size = fault->object_size;
    run.overshoot = static_cast<int64_t>(static_cast<uint64_t>(fault->offset) - fault->object_size);
    run.excess =
        static_cast<int64_t>(fault->size > fault->object_size ? fault->size - fault->object_size
                                                              : run.overshoot + fault->size);
  }
  return run;
}

void Runner::add_lines(const Record& record, Run& run) const {
  for (const probe_block& block : record.blocks) {
    if (block.position >= block_lines_.size()) {
      // A list that was cut short would seem to lack blocks.
      const size_t other = block.position - block_lines_.size();
      if (other < other_blocks_.size() && record.blocks.size() < PROBE_MOST_BLOCKS)
        run.blocks.push_back(other_blocks_[other]);
      continue;
    }
    bool is_changed = false;
    for (const Id line : block_lines_[block.position]) {
      run.lines.emplace_back(line, block.count);
      is_changed |= cataloguer_.catalog.lines[line].is_changed;
    }
    if (is_changed) run.branches.push_back(block.position);
  }
  // A line ran as often as the busiest of its blocks.
  std::ranges::sort(run.lines, {},
                    [](const auto& one) { return std::pair(one.first, -one.second); });
  const auto repeats = std::ranges::unique(run.lines, {}, &std::pair<Id, uint8_t>::first);
  run.lines.erase(repeats.begin(), repeats.end());
  run.lines.shrink_to_fit();
  std::ranges::sort(run.blocks);
}

std::optional<Id> Runner::comparison_line(int32_t address) {
  const auto [entry, is_new] = comparison_lines_.try_emplace(address);
  if (!is_new) return entry->second;
  const Frame frame = map_.frame_at(address);
  if (frame.line > 0) entry->second = line_id({frame.file, frame.line}, frame.function);
  return entry->second;
}

std::optional<Id> Runner::misstep_id(const probe_misstep& misstep) {
  const auto [entry, is_new] = missteps_.try_emplace(misstep.address);
  if (!is_new) return entry->second;
  const Frame frame = map_.frame_at(misstep.address);
  if (frame.code != Code::library || misstep.kind > PROBE_BYTE_SIGN) return std::nullopt;
  const Place place{frame.file, frame.line};
  const bool is_in_change = is_patched_ && change_.writes(place);
  return entry->second = cataloguer_.id_of(Misstep{static_cast<Misstep::Kind>(misstep.kind),
                                                   is_patched_ ? change_.unpatched(place) : place,
                                                   short_function(frame.function), is_in_change});
}

Stack Runner::stack_of(std::span<const int32_t> addresses) const {
  Stack stack;
  for (const int32_t address : addresses) {
    if (address == 0) break;
    if (Frame frame = map_.frame_at(address); frame.code != Code::runtime)
      stack.push_back(std::move(frame));
  }
  return stack;
}

Crash Runner::crash_of(CrashReport report) const {
  if (!is_patched_) return {std::move(report)};
  const Frame* site = report.site();
  const bool is_in_change = site && change_.writes({site->file, site->line});
  return {change_.unpatched(std::move(report)), is_in_change};
}

std::optional<Id> Runner::kept_id(const probe_kept& kept) {
  const auto [entry, is_new] = crashes_.try_emplace(bytes_of(kept));
  if (!is_new) return entry->second;
  CrashReport report;
  report.kind = "memory-leak";
  report.stack = stack_of(kept.allocated);
  if (report.site()) entry->second = cataloguer_.id_of(crash_of(std::move(report)));
  return entry->second;
}

Id Runner::crash_id(const probe_fault& fault) {
  const auto [entry, is_new] =
      crashes_.try_emplace(text_of(fault.kind) + text_of(fault.name) + bytes_of(fault.stack) +
                           bytes_of(fault.allocated) + bytes_of(fault.freed));
  if (!is_new) return *entry->second;
  CrashReport report;
  report.tool = "address";
  report.kind = text_of(fault.kind);
  report.access = text_of(fault.access);
  report.size = fault.size;
  if (fault.region[0])
    report.object = {text_of(fault.region), text_of(fault.name), fault.object_size, fault.offset};
  report.stack = stack_of(fault.stack);
  report.allocated = stack_of(fault.allocated);
  report.freed = stack_of(fault.freed);
  Crash crash = crash_of(std::move(report));
  crash.bytes_per_level = bytes_per_level(fault);
  return *(entry->second = cataloguer_.id_of(std::move(crash)));
}

}  // namespace crs::verify
