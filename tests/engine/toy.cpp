// A plugin with one step of each kind that the engine knows, and nothing to do with security.
//
//   target -> split -> word -> shout -> loud -> gather -> tally -> (earlier) split
//   target -> tick (timed) -> word
#include <unistd.h>

#include <chrono>
#include <crs/plugin.hpp>
#include <fstream>
#include <set>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

void pause(const crs::Task& task, double seconds) {
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  for (; Clock::now() < end; std::this_thread::sleep_for(std::chrono::milliseconds(2)))
    task.throw_if_stopped();
}

/// Appends to the file that the option `journal` names, so that tests can see what really ran.
void note(const crs::Task& task, const std::string& text) {
  if (const std::string journal = task.option("journal"); !journal.empty())
    std::ofstream(journal, std::ios::app) << std::string(task.raw()->step) + " " + text + "\n";
}

void split(const crs::Task& task) {
  note(task, "round " + std::to_string(task.round()) + " cores " + std::to_string(task.cores()));
  std::ifstream words(task.input("target/1").path() / "words.txt");
  for (std::string word; words >> word;) task.emit("word/1", word);
  // The second round adds a word, and the third finds nothing new.
  if (!task.inputs("tally/1").empty()) task.emit("word/1", "again");
}

void tick(const crs::Task& task) {
  note(task,
       "seconds " + std::to_string(task.seconds()) + " spent " + std::to_string(task.spent()));
  task.emit("word/1", "tick" + std::to_string(static_cast<int>(task.spent() * 10)));
  task.progress("ticks", 1);
  pause(task, task.seconds());
}

void shout(const crs::Task& task) {
  for (const crs::Artifact& word : task.inputs("word/1")) {
    std::string text(word.read());
    note(task, text);
    if (text == task.option("fail_on")) throw crs::Error("cannot shout \x1b[31m" + text);
    pause(task, std::stod(task.option("delay")));
    for (char& letter : text) letter = static_cast<char>(toupper(letter));
    const std::string padding(std::stoul(task.option("padding")), ' ');
    task.emit("loud/1", text + padding, {{"name", std::string(word.read())}},
              {{"word", word.id()}});
  }
}

void gather(const crs::Task& task) {
  std::set<std::string> words;
  for (const crs::Artifact& loud : task.inputs("loud/1"))
    words.emplace(loud.follow("word")->read());
  note(task, std::to_string(words.size()));
  std::string records;
  for (const std::string& word : words) {
    const bool is_long = word.size() >= std::stoul(task.option("long"));
    const std::string& first = *words.lower_bound(word.substr(0, is_long ? word.size() : 1));
    records += records.empty() ? "" : ",";
    records += R"({"word":")" + word + R"(","size":")" + (is_long ? "LONG" : "SHORT") +
               R"(","like":)" + (first == word ? "null" : '"' + first + '"') + "}";
  }
  task.emit("tally/1", R"({"words":[)" + records + "]}");
}

void prepare_tick(const crs::Task& task) {
  if (task.option("timed") != "true") throw crs::Skipped{"it was not asked for"};
}

void prepare_shout(const crs::Task& task) {
  if (task.option("tool").empty()) return;
  std::string version;
  if (!(std::ifstream(task.option("tool")) >> version))
    throw crs::Error("the tool is missing. Install it.");
  task.declare_fact("tool", version);
}

constexpr const char* kOptions = R"({"type": "object", "properties": {
  "journal": {"type": "string", "default": ""},
  "tool": {"type": "string", "default": ""},
  "fail_on": {"type": "string", "default": ""},
  "timed": {"type": "boolean", "default": false},
  "delay": {"type": "number", "default": 0},
  "padding": {"type": "integer", "default": 0},
  "long": {"type": "integer", "default": 6}}})";

constexpr const char* kWord =
    R"({"id": "word/1", "description": "A word.", "media_type": "text/plain", "accumulates": true})";
constexpr const char* kLoud =
    R"({"id": "loud/1", "description": "A word in capitals.", "media_type": "text/plain", "path": "loud/{name}.txt"})";
constexpr const char* kTally =
    R"({"id": "tally/1", "description": "All words.", "media_type": "application/json",
  "path": "TALLY.json", "editable": true,
  "view": {"records": "/words", "identity": "/word", "rank": "/size", "levels": ["SHORT", "LONG"],
           "columns": [{"title": "Word", "at": "/word"}, {"title": "Size", "at": "/size"}],
           "group": {"id": "/word", "parent": "/like"}, "gate": {"/like": [null]},
           "summary": {"title": "Words", "next": [{"command": "cat {results}/loud/{/word}.txt"}]}}})";

}  // namespace

CRS_PLUGIN({.name = "toy",
            .version = "1.0",
            .role = "player",
            .description = "Shouts words.",
            .options = kOptions,
            .types = {{kWord}, {kLoud}, {kTally, R"({"type": "object", "required": ["words"]})"}},
            .steps = {{.name = "split",
                       .consumes = {crs::all("target/1"), crs::earlier("tally/1").optional()},
                       .produces = {"word/1"},
                       .max_cores = 8,
                       .run = split},
                      {.name = "tick",
                       .produces = {"word/1"},
                       .flags = CRS_STEP_TIMED | CRS_STEP_BACKGROUND,
                       .prepare = prepare_tick,
                       .run = tick},
                      {.name = "shout",
                       .consumes = {crs::each("word/1", 3)},
                       .produces = {"loud/1"},
                       .memory_mb = 512,
                       .prepare = prepare_shout,
                       .run = shout},
                      {.name = "gather",
                       .consumes = {crs::all("loud/1")},
                       .produces = {"tally/1"},
                       .flags = CRS_STEP_ATOMIC | CRS_STEP_SUMMARY,
                       .run = gather}}})
