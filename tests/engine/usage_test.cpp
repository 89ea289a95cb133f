#include "toy_run.hpp"

using namespace crs;
using namespace crs::test;

namespace {

std::string copy_of_wiring(const ToyRun& toy, const std::string& name) {
  fs::copy_file(plugin_dir("wiring") + "/wiring.so", toy / (name + ".so"));
  return "./" + name + ".so";
}

void check_refused(const Result& result, const std::string& message) {
  CHECK(result.status == 2);
  CHECK_CONTAINS(result.err, message);
}

}  // namespace

TEST_CASE("a graph that cannot work is refused before anything runs, naming the plugins") {
  const ToyRun toy;
  const auto with = [&](const std::string& name) {
    return toy.run({"--with", copy_of_wiring(toy, name)});
  };
  check_refused(with("needy"),
                "needy.step needs the type unheard-of/1, which no plugin in the pipeline produces");
  check_refused(with("modern"), "modern.step consumes word/2, but toy.split produces word/1");
  check_refused(with("rival"), "plugins 'toy' and 'rival' both have the role 'player'");
  check_refused(
      with("circular"),
      "toy.shout -> loud/1 -> toy.gather -> tally/1 -> circular.step -> word/1 -> toy.shout");
  check_refused(with("contrary"), "register the type word/1 with different descriptors");
  CHECK(!toy.has("out"));
}

TEST_CASE("a wildcard input takes all that is made upstream") {
  const ToyRun toy;
  CHECK(toy.run({"--with", copy_of_wiring(toy, "census")}).status == 0);
  CHECK(toy.read("out/census") == "14 6");
}

TEST_CASE("a pipeline drops steps by type") {
  const ToyRun toy;
  toy.write("toy.json", R"({"plugins": ["toy"], "given": ["word"], "needs": [["word"]]})");
  check_refused(toy.run(), "the toy pipeline needs --input word=PATH");
  toy.write("one", "quince");
  CHECK(toy.run({"--input", "word=one"}).status == 0);
  CHECK(toy.journal() == Words{"gather 1", "shout quince"});
}

TEST_CASE("wrong usage names the cause and the next step") {
  const ToyRun toy;
  check_refused(toy.crs({"run", "absent"}), "the target absent does not exist");
  check_refused(toy.crs({"run"}), "The form is `crs run TARGET...`");
  check_refused(toy.crs({"stats"}), "Did you mean 'status'?");
  check_refused(toy.crs({"plugin", "debgu"}), "Did you mean 'plugin debug'?");
  check_refused(toy.crs({"status", "target"}), "is not a results folder");
  check_refused(toy.crs({"run", "target", "--pipeline", "ful"}), "Did you mean 'full'?");
  check_refused(toy.run({"--tiem", "3"}), "Did you mean '--time'?");
  check_refused(toy.run({"--time", "soon"}), "--time takes a number");
  check_refused(toy.run({"--jobs", "0"}), "--jobs takes a number from 1");
  check_refused(toy.run({"--input", "wrd=target"}), "Did you mean 'word'?");
  check_refused(toy.run({"--input", "word=absent"}), "the --input absent does not exist");
  check_refused(toy.run({"--input", "word"}), "The form is --input TYPE=PATH");
  check_refused(toy.run({"--set", "toy.dealy=1"}), "Did you mean 'delay'?");
  check_refused(toy.run({"--set", "toy.delay=slow"}), "wrong options for plugin 'toy'");
  check_refused(toy.run({"--use", "payer=toy"}), "Did you mean 'player'?");
  check_refused(toy.run({"--with", "tyo"}), "Did you mean 'toy'?");
  toy.write("text.so", "not a library");
  check_refused(toy.run({"--with", "./text.so"}),
                "text.so: it cannot be loaded as a shared object");
  CHECK(!toy.has("out"));
}

TEST_CASE("a pipeline file is read as editors save it, or refused with its cause") {
  const ToyRun toy;
  toy.write("toy.json", "\xEF\xBB\xBF{\r\n  \"plugins\": [\"toy\"]\r\n}\r\n\r\n");
  CHECK(toy.run().status == 0);
  toy.write("toy.json", "{\n\"plugins\": [\"toy\",]\n}");
  check_refused(toy.run(), "toy.json is not valid JSON at line 2");
  toy.write("toy.json", R"({"plugins": "toy"})");
  check_refused(toy.run(), "plugins");
  toy.write("toy.json", std::string(200, '[') + std::string(200, ']'));
  check_refused(toy.run(), "too deep");
}

TEST_CASE("plugins are never taken from the working folder or the target") {
  const ToyRun toy;
  copy_of_wiring(toy, "rival");
  fs::copy_file(toy / "rival.so", toy / "target/rival.so");
  CHECK(!contains(
      toy.shell("CRS_PLUGIN_PATH=:.:target: " + shell_quote(program().string()) + " plugins").out,
      "rival"));
  check_refused(toy.run({"--with", "rival"}), "unknown plugin 'rival'");
  CHECK_CONTAINS(
      toy.shell("CRS_PLUGIN_PATH=$PWD " + shell_quote(program().string()) + " plugins").out,
      "rival");
}

TEST_CASE("graph, types and doctor describe a pipeline") {
  const ToyRun toy;
  const auto about = [&](Words words) {
    words.insert(words.end(), {"--pipeline", "toy.json", "--plugin-path", plugin_dir("toy")});
    return toy.crs(words);
  };
  CHECK_CONTAINS(about({"graph"}).out, "earlier  tally/1?");
  CHECK_CONTAINS(about({"graph", "--format", "dot"}).out,
                 R"("toy.split" -> "toy.shout" [label="word/1"];)");
  CHECK_CONTAINS(about({"graph", "--format", "mermaid"}).out,
                 R"(toy__gather -.->|"tally/1"| toy__split)");
  CHECK(array_at(parse_json(about({"graph", "--json"}).out), "edges").size() == 5);
  CHECK_CONTAINS(toy.crs({"types", "--plugin-path", plugin_dir("toy")}).out, "loud/{name}.txt");
  toy.write("tool", "7.1");
  CHECK_CONTAINS(about({"doctor", "--set", "toy.tool=tool"}).out, "ok       tool: 7.1");
  const Result missing = about({"doctor", "--set", "toy.tool=absent"});
  CHECK(missing.status == 2);
  CHECK_CONTAINS(missing.out, "the tool is missing. Install it.");
}

TEST_CASE("progress is redrawn on a terminal, in colour unless NO_COLOR is set") {
  const ToyRun toy;
  const auto on_terminal = [&](const std::string& variables, const std::string& out) {
    const std::string command =
        variables + " " + toy.line({"--set", "toy.timed=true", "--time", "1"}, out);
    return toy.shell("script -qec " + shell_quote(command) + " /dev/null").out;
  };
  const std::string coloured = on_terminal("NO_COLOR= TERM=xterm", "a");
  CHECK_CONTAINS(coloured, " left");
  CHECK_CONTAINS(coloured, "\x1b[32mdone");
  CHECK(!contains(on_terminal("NO_COLOR=1 TERM=xterm", "b"), "\x1b[32m"));
  const Result piped = toy.run();
  CHECK(!contains(piped.out + piped.err, "\x1b"));
  CHECK(toy.run({"--quiet"}, "c").err.empty());
}

TEST_CASE("completion and the manual know the commands") {
  const ToyRun toy;
  const auto complete = [&](const std::string& words, int place) {
    return toy
        .shell("source <(" + shell_quote(program().string()) + " completion bash); COMP_WORDS=(" +
               words + "); COMP_CWORD=" + std::to_string(place) +
               "; _crs; echo \"${COMPREPLY[*]}\"")
        .out;
  };
  CHECK(complete("crs sta", 1) == "status\n");
  CHECK(complete("crs plugin de", 2) == "debug\n");
  CHECK(complete("crs run x --fail", 3) == "--fail-on\n");
  CHECK(complete("crs run x --executor s", 4) == "slurm\n");
  CHECK_CONTAINS(toy.crs({"man"}).out, "\\-\\-model\\-budget TOKENS");
  CHECK_CONTAINS(toy.crs({"run", "--help"}).out, "Examples:");
}
