// AFL++ as the search job. It builds each harness again with afl-clang-fast.
#include <algorithm>
#include <crs/plugin.hpp>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/text.hpp>

namespace {

using crs::Build;
using crs::Harness;
using crs::Task;
namespace fs = std::filesystem;

/// A command that has the scratch folder's copies of /src, /work and /out to write in.
crs::Command in_workshop(const Task& task, std::vector<std::string> argv) {
  crs::Command command{.argv = std::move(argv), .memory_mb = 4096};
  for (const auto& [variable, name] :
       crs::Pairs{{"SRC", "src"}, {"WORK", "work"}, {"OUT", "out"}}) {
    fs::create_directories(task.scratch() / name);
    command.mounts.push_back({task.scratch() / name, "/" + name, true});
    command.environment[variable] = crs::path_of(task, command.mounts.back());
  }
  command.folder = command.environment["SRC"] + "/project";
  return command;
}

void compile(const Task& task, const Build& build) {
  std::vector<std::string> names;
  for (const Harness& harness : build.harnesses()) names.push_back(harness.name);
  crs::copy_folder(build.source_folder(), task.scratch() / "src/project");
  // afl-clang-fast links its own driver for -fsanitize=fuzzer.
  crs::write_file(task.scratch() / "work/build.sh",
                  build.environment_script() +
                      "export CC=afl-clang-fast CXX=afl-clang-fast++ AFL_QUIET=1\n"
                      "export CFLAGS=${CFLAGS//-fsanitize=fuzzer-no-link/}\n"
                      "export CXXFLAGS=$CFLAGS FUZZING_ENGINE=afl\n" +
                      build.build_script(names));
  const crs::Outcome built =
      crs::run(task, in_workshop(task, {"bash", "-c", "bash -e \"$WORK/build.sh\" 2>&1"}));
  if (!built.ok())
    throw crs::Error("the build with AFL++ failed:\n" + std::string(crs::tail(built.out, 2000)));
}

/// Copies files through read_inside, since the target could have left links among them.
std::vector<std::string> inputs_in(const fs::path& folder) {
  std::vector<std::string> inputs;
  for (const std::string& name : crs::files_below(folder))
    if (const auto bytes = crs::read_inside(folder, name); bytes && name.starts_with("id:"))
      inputs.push_back(*bytes);
  return inputs;
}

void fuzz(const Task& task, const Build& build, const Harness& harness, int seconds) {
  const fs::path own = task.scratch() / "work/afl" / harness.name;
  if (fs::exists(build.seeds(harness))) crs::copy_folder(build.seeds(harness), own / "in");
  crs::write_file(own / "in/zeros", std::string(32, '0'));
  crs::Command command = in_workshop(task, {});
  const std::string inside = command.environment["WORK"] + "/afl/" + harness.name;
  command.argv = {"afl-fuzz", "-i", inside + "/in",         "-o", inside + "/out", "-t",
                  "2000",     "-V", std::to_string(seconds)};
  if (const std::string words = build.dictionary(harness); !words.empty()) {
    crs::write_file(own / "dictionary", words);
    command.argv.insert(command.argv.end(), {"-x", inside + "/dictionary"});
  }
  command.argv.insert(command.argv.end(), {"--", command.environment["OUT"] + "/" + harness.name});
  command.seconds = seconds + 120;
  // The machine's settings are not a sandboxed program's to change.
  for (const char* name : {"AFL_NO_UI", "AFL_NO_AFFINITY", "AFL_SKIP_CPUFREQ",
                           "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES"})
    command.environment[name] = "1";
  const crs::Outcome outcome = crs::run(task, command);
  if (!outcome.ok())
    return task.warn("afl-fuzz failed on " + harness.name + ": " +
                     std::string(crs::tail(outcome.out, 600)));
  for (const char* kind : {"crashes", "hangs"})
    for (const std::string& input : inputs_in(own / "out/default" / kind))
      task.emit("pov/1", input, {{"harness", harness.name}});
  for (const std::string& input : inputs_in(own / "out/default/queue"))
    crs::write_file(task.scratch() / "corpus" / harness.name / crs::sha256(input), input);
}

void search(const Task& task) {
  const Build build(task, task.input("build/1"));
  compile(task, build);
  const size_t count = build.harnesses().size();
  const size_t turns = (count + task.cores() - 1) / task.cores();
  const int seconds = std::max(1, static_cast<int>(task.seconds() / static_cast<double>(turns)));
  crs::parallel_for(count, task.cores(),
                    [&](size_t index) { fuzz(task, build, build.harnesses()[index], seconds); });
  if (!fs::exists(task.scratch() / "corpus")) throw crs::Error("AFL++ could run no harness");
  task.emit_path("corpus/1", task.scratch() / "corpus");
}

const crs::Step kSearch{.name = "search",
                        .description = "Fuzzes every harness with afl-fuzz.",
                        .consumes = {crs::all("build/1")},
                        .produces = {"pov/1", "corpus/1"},
                        .flags = CRS_STEP_TIMED,
                        .max_cores = 64,
                        .run = search};

}  // namespace

CRS_PLUGIN({.name = "afl", .version = "1.0", .role = "search", .steps = {kSearch}})
