#include "toy_run.hpp"

using namespace crs;
using namespace crs::test;

TEST_CASE("artifacts flow through the steps into the results folder") {
  const ToyRun toy;
  const Result result = toy.run({"--jobs", "2"});
  CHECK(result.status == 0);
  CHECK(toy.read("out/loud/banana.txt") == "BANANA");
  CHECK(toy.tally() == 6);
  CHECK_CONTAINS(result.out, "Words (6)");
  CHECK_CONTAINS(result.out, "Next: cat out/loud/ant.txt");
  CHECK(files_below(toy / "target") == Words{"words.txt"});
  const Words journal = toy.journal();
  CHECK(count_starting(journal, "shout") == 6);
  CHECK(count_starting(journal, "split round 1 cores 2") == 1);
}

TEST_CASE("a batch is never larger than the step asked for") {
  const ToyRun toy;
  const Result result = toy.run({"--jobs", "1", "--json"});
  Words sizes;
  for (const json::value& task : events_in(result.out, "task"))
    if (text_at(task, "step") == "toy.shout")
      sizes.push_back(std::to_string(integer_at(task, "outputs")));
  CHECK(sizes == Words{"3", "3"});
}

TEST_CASE("the same command again runs nothing, and a change redoes what it affects") {
  const ToyRun toy;
  toy.write("tool", "1.0");
  const Words options{"--set", "toy.tool=tool"};
  REQUIRE(toy.run(options).status == 0);
  toy.journal();

  SECTION("nothing changed") {
    CHECK_CONTAINS(toy.run(options).err, "reused");
    CHECK(toy.journal().empty());
  }
  SECTION("a source file changed, to no effect on the first step's output") {
    toy.write("target/README", "words");
    toy.run(options);
    const Words journal = toy.journal();
    CHECK(journal.size() == 1);
    CHECK(count_starting(journal, "split") == 1);
  }
  SECTION("a word was added") {
    toy.write("target/words.txt", "apple avocado banana cherry fig ant kiwi\n");
    toy.run(options);
    CHECK(count_starting(toy.journal(), "shout") == 1);
    CHECK(toy.tally() == 7);
  }
  SECTION("a word was removed") {
    toy.write("target/words.txt", "apple\n");
    toy.run(options);
    CHECK(files_below(toy / "out/loud") == Words{"apple.txt"});
  }
  SECTION("a fact changed, to no effect on the step's output") {
    toy.write("tool", "2.0");
    toy.run(options);
    const Words journal = toy.journal();
    CHECK(count_starting(journal, "shout") == 6);
    CHECK(journal.size() == 6);
  }
  SECTION("the tool is gone") {
    fs::remove(toy / "tool");
    const Result result = toy.run(options);
    CHECK(result.status == 2);
    CHECK_CONTAINS(result.err, "toy.shout cannot run: the tool is missing");
    CHECK(toy.tally() == 6);
  }
}

TEST_CASE("rounds go on while an earlier edge has something new") {
  const ToyRun toy;
  REQUIRE(toy.run({"--rounds", "9"}).status == 0);
  const Words journal = toy.journal();
  CHECK(count_starting(journal, "split") == 3);
  CHECK(count_starting(journal, "shout") == 7);
  CHECK(toy.tally() == 7);
  CHECK(toy.run({"--rounds", "1"}).status == 0);
  CHECK(toy.tally() == 6);
}

TEST_CASE("a timed step streams, lends its core, and goes on when given more time") {
  const ToyRun toy;
  const Result first =
      toy.run({"--jobs", "1", "--json", "--set", "toy.timed=true", "--time", "0.2"});
  REQUIRE(first.status == 0);
  toy.journal();
  toy.run({"--set", "toy.timed=true", "--time", "0.1"});
  CHECK(toy.journal().empty());
  toy.run({"--set", "toy.timed=true", "--time", "0.5"});
  CHECK(toy.journal() == Words{"gather 8", "shout tick2", "tick seconds 0.300000 spent 0.200000"});
  CHECK(toy.has("out/loud/tick0.txt"));
}

TEST_CASE("Ctrl-C writes the results so far, and the same command goes on") {
  const ToyRun toy;
  // With one core, the words are shouted only if the timed step lends it.
  const Words options{"--jobs", "1", "--set", "toy.timed=true", "--time", "300", "--json"};
  const Result result =
      toy.shell(toy.line(options) +
                " > events & until [ $(grep -c '\"step\":\"toy.shout\".*\"outputs\"' events) -ge 3 "
                "] && grep -q tick0 journal; do sleep 0.05; done\n"
                "sleep 0.3\n" +
                shell_quote(program().string()) + " status out > status\n" + toy.line(options) +
                " 2> second\n"
                "echo $? >> second; kill -INT %1; wait %1");
  CHECK(result.status == 3);
  CHECK_CONTAINS(toy.read("status"), "out: running");
  CHECK_CONTAINS(toy.read("second"), "another crs is using");
  CHECK(toy.read("second").ends_with("2\n"));
  CHECK(toy.tally() >= 6);
  CHECK(text_at(toy.ask({"status", "out"}), "state") == "stopped");

  toy.journal();
  CHECK(toy.run({"--set", "toy.timed=true", "--time", "0.1"}).status == 0);
  CHECK(count_starting(toy.journal(), "shout apple") == 0);
  CHECK(toy.has("out/loud/tick0.txt"));
}

TEST_CASE("a failed task is named, the rest finishes, and it is tried again next time") {
  const ToyRun toy;
  toy.write("target/words.txt", "apple banana cherry fig\n");
  const Words options{"--jobs", "1", "--set", "toy.fail_on=fig"};
  const Result result = toy.run(options);
  CHECK(result.status == 3);
  CHECK_CONTAINS(result.err, "toy.shout failed in task t");
  CHECK_CONTAINS(result.err, "cannot shout \\x1b[31mfig");
  CHECK(toy.tally() == 3);
  toy.journal();
  toy.run(options);
  CHECK(toy.journal() == Words{"shout fig"});

  const std::string task =
      text_at(array_at(toy.ask({"status", "out"}), "failed_tasks").at(0), "task");
  const Result debugged = toy.crs({"plugin", "debug", "out", task});
  CHECK(debugged.status == 3);
  CHECK_CONTAINS(debugged.out, "The task failed: cannot shout");
  CHECK_CONTAINS(toy.crs({"plugin", "debug", "out", "TALLY.json"}).out, "emit: ");
}

TEST_CASE("several targets make one campaign with an index page") {
  const ToyRun toy;
  toy.write("<b>other/words.txt", "plum\n");
  toy.write("extra", "quince");
  const Result result = toy.run({"<b>other", "--input", "<b>other:word=extra"});
  REQUIRE(result.status == 0);
  CHECK(toy.tally("out/target") == 6);
  CHECK(toy.tally("out/<b>other") == 2);
  const std::string page = toy.read("out/index.html");
  CHECK_CONTAINS(page, "href=\"./%3Cb%3Eother/TALLY.json\"");
  CHECK_CONTAINS(page, "<td>quince</td>");
  CHECK(!contains(page, "<b>"));
}

TEST_CASE("targets take turns on the cores") {
  const ToyRun toy;
  std::string words;
  for (int i = 0; i < 30; ++i) words += "w" + std::to_string(i) + " ";
  toy.write("target/words.txt", words);
  toy.write("other/words.txt", words);
  const Result result = toy.run({"other", "--jobs", "1", "--json", "--set", "toy.delay=0.01"});
  Words order;
  for (const json::value& task : events_in(result.out, "task"))
    if (text_at(task, "step") == "toy.shout") order.push_back(text_at(task, "target"));
  REQUIRE(order.size() == 20);
  order.resize(10);
  CHECK(count_starting(order, "other") > 0);
  CHECK(count_starting(order, "target") > 0);
}

TEST_CASE("the option --fail-on goes by the view's levels and gate") {
  const ToyRun toy;
  CHECK(toy.run({"--fail-on", "long"}).status == 1);
  CHECK(toy.run({"--fail-on", "LONG", "--set", "toy.long=20"}).status == 0);
  CHECK(toy.run({"--fail-on", "short", "--set", "toy.long=20"}).status == 1);
  const Result wrong = toy.run({"--fail-on", "lng"});
  CHECK(wrong.status == 2);
  CHECK_CONTAINS(wrong.err, "Did you mean 'long'?");
}
