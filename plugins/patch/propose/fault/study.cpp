// Chooses what to read and to trace for a crash, and runs inputs near the crashing one.
#include <algorithm>
#include <chrono>
#include <crs/toolkit/text.hpp>

#include "propose/fault/fault.hpp"
#include "propose/trace/probes.hpp"
#include "propose/trace/tracer.hpp"
#include "verify/observe/mutate.hpp"

namespace crs::propose {
namespace {

constexpr size_t kNearestFrames = 4;
constexpr size_t kMostWriterFiles = 8;
constexpr size_t kMostRuns = 260;
constexpr size_t kMostFaultyRuns = 40;
constexpr std::chrono::seconds kTracingTime{4};

/// Target paths of the innermost frames. A recursion needs all of its round.
std::vector<std::string> library_files(const CrashReport& crash) {
  std::vector<std::string> files;
  for (const Stack* stack : {&crash.stack, &crash.freed, &crash.allocated}) {
    size_t frames = 0;
    for (const Frame& frame : *stack) {
      if (frame.code != Code::library ||
          (++frames > kNearestFrames && crash.kind != "stack-overflow"))
        continue;
      if (std::ranges::count(files, frame.file) == 0) files.push_back(frame.file);
    }
  }
  return files;
}

void add_members(const Node& code, Names& names) {
  for (const Node* member : code.all(Kind::member)) names.insert(member->op);
}

/// The members that decide what the faulting code does: those in it, in the tests of the loops
/// around it, and in what its variables were given.
Names members_near(const Fault& fault) {
  Names names;
  for (size_t i = 0; i < std::min(fault.path.size(), kNearestFrames); ++i) {
    const Node& step = step_of(*fault.path[i]);
    for (const Node* node : nodes_of(step)) {
      if (node->kind == Kind::member) names.insert(node->op);
      const auto write =
          node->variable ? definition_at(fault.program, node->op, step) : std::nullopt;
      if (write) add_members(*write->value, names);
      if (const Function* callee = fault.program.callee(*node);
          callee && is_pure(fault.program, *node))
        add_members(*callee->body, names);
    }
    for (const Node* loop = loop_around(step); loop; loop = loop_around(*loop))
      if (loop->condition) add_members(*loop->condition, names);
  }
  return names;
}

/// The writes to those members, and to the members that they are copied from.
std::vector<const Node*> writes_to(const Program& program, Names& members) {
  std::vector<const Node*> found;
  for (int round = 0; round < 2; ++round) {
    Names sources;
    for (const auto& [symbol, function] : program.functions)
      for (const Write& write : writes_in(*function->body)) {
        if (!write.target || write.target->kind != Kind::member || !members.contains(write.name) ||
            std::ranges::count(found, write.node) > 0)
          continue;
        found.push_back(write.node);
        if (write.value && write.value->bare().kind == Kind::member)
          sources.insert(write.value->bare().op);
      }
    members.merge(sources);
  }
  return found;
}

std::vector<std::string> files_that_set(const Build& build, const std::string& harness,
                                        const Names& members) {
  std::multimap<size_t, std::string, std::greater<>> ranked;
  for (const size_t index : build.harness(harness).units) {
    const std::optional<std::string> path = build.target_path(build.units()[index].source);
    if (!path || build.role_of(*path) != FileRole::library) continue;
    const std::string text = build.read(*path).value_or("");
    const std::vector<std::string_view> tokens = tokens_of(text);
    Names set;
    for (size_t i = 1; i < tokens.size(); ++i)
      if (tokens[i] == "=" && members.contains(std::string(tokens[i - 1])))
        set.emplace(tokens[i - 1]);
    if (!set.empty()) ranked.emplace(set.size(), *path);
  }
  std::vector<std::string> files;
  for (const auto& [count, path] : ranked)
    if (files.size() < kMostWriterFiles) files.push_back(path);
  return files;
}

void read_source(const Build& build, const std::string& harness,
                 const std::vector<std::string>& files, Fault& fault) {
  fault.program = read_program(build, harness, files);
  fault.path = path_of(fault.program, fault.crash.stack);
  fault.freed = path_of(fault.program, fault.crash.freed);
  fault.allocated = path_of(fault.program, fault.crash.allocated);
}

void place_probes(Fault& fault) {
  std::vector<const Function*> functions;
  std::vector<const Node*> focus;
  const auto add = [&](const Function* function) {
    if (function && std::ranges::count(functions, function) == 0) functions.push_back(function);
  };
  for (const Path* path : {&fault.path, &fault.freed, &fault.allocated})
    for (size_t i = 0; i < std::min(path->size(), kNearestFrames); ++i) {
      add((*path)[i]->function);
      focus.push_back((*path)[i]);
    }
  const size_t on_stacks = functions.size();
  Names members = members_near(fault);
  for (const Node* write : writes_to(fault.program, members)) add(write->function);
  for (const Node* node : fault.path) add(node->function);
  for (size_t i = 0; i < functions.size(); ++i)
    if (i < on_stacks * 4)
      for (const Node* call : functions[i]->body->all(Kind::call)) add(fault.program.callee(*call));
  // A block can be lost anywhere.
  if (fault.crash.kind == "memory-leak")
    for (const auto& [symbol, function] : fault.program.functions) add(function);
  choose_sites(fault.program, functions, focus, fault.evidence);
}

class Explorer {
 public:
  Explorer(const Build& build, const Examples& examples, Fault& fault)
      : tracer_(build, examples.harness, fault.crash, fault.evidence), fault_(fault) {}

  void run(const Examples& examples) {
    if (tracer_.trace(examples.crashing.at(0), false).outcome != Run::faulty)
      return fault_.evidence.runs.clear();
    deadline_ = std::chrono::steady_clock::now() + kTracingTime;
    near_ = {examples.crashing[0]};
    tried_ = {examples.crashing[0]};
    for (const std::string& input : verify::spread(examples.crashing, 12)) trace(input, false);
    for (const std::string& input : verify::spread(examples.seeds, 16)) trace(input, true);
    for (const std::string& input : verify::shortenings(near_[0], 12)) trace(input, false);
    for (const std::string& input : verify::spread(examples.others, 50)) trace(input, false);
    for (size_t i = 0; i < 2 * kMostRuns && goes_on(); ++i) trace(variation(), false);
  }

 private:
  bool goes_on() const {
    return fault_.evidence.runs.size() < kMostRuns && faulty_ < kMostFaultyRuns * 3 &&
           std::chrono::steady_clock::now() < deadline_;
  }

  std::string variation() {
    const std::string& input = near_[mutator_.below(3) ? mutator_.below(near_.size()) : 0];
    if (mutator_.below(5) == 0) return input.substr(0, mutator_.below(input.size()));
    return mutator_.mutant(input, near_[mutator_.below(near_.size())]);
  }

  void trace(const std::string& input, bool is_seed) {
    if (!goes_on() || !tried_.insert(input).second) return;
    const Run& run = tracer_.trace(input, is_seed);
    faulty_ += run.outcome == Run::faulty;
    const bool is_wanted = run.outcome == Run::clean || faulty_ < kMostFaultyRuns;
    if (is_wanted && run.sites.contains(fault_.evidence.site_of(*fault_.path[0])))
      near_.push_back(input);
  }

  Tracer tracer_;
  Fault& fault_;
  verify::Mutator mutator_{1};
  std::vector<std::string> near_;  ///< Inputs that get to the faulting code.
  std::set<std::string> tried_;
  size_t faulty_ = 0;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace

std::unique_ptr<Fault> study(const Build& build, const CrashReport& crash, const Examples& examples,
                             Reach reach) {
  auto fault = std::make_unique<Fault>();
  fault->crash = crash;
  std::vector<std::string> files = library_files(crash);
  read_source(build, examples.harness, files, *fault);
  if (reach == Reach::writers) {
    Names members = members_near(*fault);
    writes_to(fault->program, members);
    const size_t known = files.size();
    for (const std::string& file : files_that_set(build, examples.harness, members))
      if (!fault->program.files.contains(file)) files.push_back(file);
    if (files.size() == known) return nullptr;
    read_source(build, examples.harness, files, *fault);
  }
  // A probe would itself use the uninitialised values that MemorySanitizer looks for.
  if (fault->path.empty() || crash.tool == "memory") return fault;
  place_probes(*fault);
  try {
    Explorer(build, examples, *fault).run(examples);
  } catch (const BuildError& error) {
    build.task().debug(std::string("it cannot be traced: ") + error.what());
  }
  return fault;
}

}  // namespace crs::propose
