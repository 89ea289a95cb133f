// Plugins that matter only in company. The name of the file says which one a copy is.
#include <dlfcn.h>

#include <crs/plugin.hpp>

namespace {

void nothing(const crs::Task&) {}

void count_everything(const crs::Task& task) {
  task.emit("census/1", std::to_string(task.inputs(CRS_ANY_TYPE).size()) + " " +
                            std::to_string(task.inputs("loud/1").size()));
}

crs::Plugin plugin() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(nothing), &library);
  const std::string name = std::filesystem::path(library.dli_fname).stem();
  crs::Plugin result{.name = name, .version = "1.0", .steps = {{.name = "step", .run = nothing}}};
  crs::Step& step = result.steps[0];
  if (name == "needy") step.consumes = {crs::all("unheard-of/1")};
  if (name == "modern") step.consumes = {crs::each("word/2")};
  if (name == "rival") result.role = "player";
  if (name == "circular") {
    step.consumes = {crs::all("tally/1")};
    step.produces = {"word/1"};
  }
  if (name == "contrary")
    result.types = {{R"({"id": "word/1", "description": "Another.", "media_type": "text/plain"})"}};
  if (name == "census") {
    result.types = {
        {R"({"id": "census/1", "description": "A count.", "media_type": "text/plain", "path": "census"})"}};
    step = {.name = "step",
            .consumes = {crs::all(CRS_ANY_TYPE)},
            .produces = {"census/1"},
            .run = count_everything};
  }
  return result;
}

}  // namespace

CRS_PLUGIN(plugin())
