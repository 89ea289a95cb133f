#include "store/database.hpp"
#include "toy_run.hpp"

using namespace crs;
using namespace crs::test;

TEST_CASE("the option --from starts a new folder from another's work, inputs and settings") {
  const ToyRun toy;
  toy.write("extra/one", "quince");
  REQUIRE(toy.run({"--input", "word=extra", "--set", "toy.timed=true", "--time", "0.1"}).status ==
          0);
  toy.journal();
  fs::remove_all(toy / "extra");
  const Words same{"run",   "target", "--from",        "out",
                   "--out", "b",      "--plugin-path", plugin_dir("toy")};
  for (int attempt = 0; attempt < 2; ++attempt) {
    REQUIRE(toy.crs(same).status == 0);
    CHECK(toy.journal().empty());
    CHECK(toy.read("b/TALLY.json") == toy.read("out/TALLY.json"));
  }
  CHECK(toy.has("b/loud/quince.txt"));
  CHECK_CONTAINS(toy.crs({"compare", "out", "b"}).out, "The same in both: tally/1");
}

TEST_CASE("compare shows changed columns, groups and records") {
  const ToyRun toy;
  toy.run();
  toy.write("target/words.txt", "apple avocado banana cherry ant\n");
  toy.run({"--set", "toy.long=20"}, "b");
  const json::value tally = array_at(toy.ask({"compare", "out", "b"}), "types").at(0);
  CHECK(texts_at(tally, "only_first") == Words{"fig"});
  CHECK(array_at(tally, "changes").size() == 3);
  CHECK(compact_json(member(member(tally, "groups"), "merged")) ==
        R"([{"group":"ant","parts":{"ant":2,"avocado":1}}])");
  CHECK_CONTAINS(toy.crs({"compare", "out", "b"}).out,
                 "out has 6 records in 5 groups, b has 5 records in 3 groups");
}

TEST_CASE("a result leads back to its plugin, options and inputs") {
  const ToyRun toy;
  toy.run({"--set", "toy.long=5"});
  const json::value loud = toy.ask({"show", "out", "loud/fig.txt"});
  const json::value& task = member(loud, "made_by");
  CHECK(text_at(task, "step") == "toy.shout");
  CHECK(integer_at(member(task, "options"), "long") == 5);
  const std::string word = text_at(member(loud, "references"), "word").substr(0, 10);
  CHECK(toy.crs({"show", "out", word, "--content"}).out == "fig");
  const json::value snapshot =
      array_at(member(toy.ask({"show", "out", word}), "made_by"), "inputs").at(0);
  CHECK_CONTAINS(toy.crs({"show", "out", text_at(snapshot, "id")}).out, "Given by the user");
  CHECK(toy.ask({"artifacts", "out", "--type", "word"}).as_array().size() == 6);
  CHECK(toy.crs({"show", "out", "nothing"}).status == 2);
}

TEST_CASE("files that crs did not write are never replaced") {
  const ToyRun toy;
  toy.write("out/loud/fig.txt", "mine");
  toy.write("elsewhere/apple.txt", "mine too");
  fs::create_symlink(toy / "elsewhere/apple.txt", toy / "out/loud/apple.txt");
  CHECK_CONTAINS(toy.run().err, "since crs did not write it");
  CHECK(toy.read("out/loud/fig.txt") == "mine");
  CHECK(toy.read("out/loud/fig.txt.crs-new") == "FIG");
  CHECK(toy.read("elsewhere/apple.txt") == "mine too");

  toy.write("out/loud/ant.txt", "edited");
  toy.write("target/words.txt", "cherry\n");
  toy.run();
  CHECK(files_below(toy / "out/loud") == Words{"ant.txt", "cherry.txt", "fig.txt"});
}

TEST_CASE("an edited result of an editable type replaces the step's") {
  const ToyRun toy;
  toy.run();
  const std::string mine = R"({"words": [{"word": "mine"}]})";
  toy.write("out/TALLY.json", mine);
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK_CONTAINS(toy.run().out, "Words (1)");
    CHECK(toy.read("out/TALLY.json") == mine);
  }
  toy.write("out/TALLY.json", "{}");
  CHECK_CONTAINS(toy.run().err, "TALLY.json is not a valid tally/1");
  fs::remove(toy / "out/TALLY.json");
  CHECK_CONTAINS(toy.run().out, "Words (6)");
}

TEST_CASE("damaged content is detected and remade") {
  const ToyRun toy;
  const Words large{"--set", "toy.padding=20000"};
  toy.run(large);
  toy.journal();
  const std::string fig = toy.read("out/loud/fig.txt");
  SECTION("a blob") {
    write_file(text_at(toy.ask({"show", "out", "loud/fig.txt"}), "path"), "rubbish");
  }
  SECTION("content in the index") {
    host::Database(toy / "out/.crs/index.db")
        .script("UPDATE artifacts SET data = 'fog' WHERE data = CAST('fig' AS BLOB)");
  }
  fs::remove(toy / "out/loud/fig.txt");
  const Result result = toy.run(large);
  CHECK(result.status == 0);
  CHECK_CONTAINS(result.err, "is damaged");
  CHECK(toy.read("out/loud/fig.txt") == fig);
  CHECK(count_starting(toy.journal(), "gather") == 0);
  toy.run(large);
  CHECK(toy.journal().empty());
}

TEST_CASE("clean frees what the last run does not need, and no more") {
  const ToyRun toy;
  toy.run({"--set", "toy.padding=200000"});
  toy.run({"--set", "toy.padding=20000"});
  toy.journal();
  CHECK(integer_at(toy.ask({"clean", "out"}), "freed") > 6 * 200000);
  CHECK(toy.ask({"artifacts", "out", "--all"}).as_array().size() ==
        toy.ask({"artifacts", "out"}).as_array().size());
  CHECK(toy.run({"--set", "toy.padding=20000"}).status == 0);
  CHECK(toy.journal().empty());
  CHECK(toy.crs({"clean", "target"}).status == 2);
  CHECK(!toy.has("target/.crs"));
}

TEST_CASE("a store of a newer format is refused") {
  const ToyRun toy;
  toy.run();
  host::Database(toy / "out/.crs/index.db").script("PRAGMA user_version = 2");
  for (const Result& result : {toy.run(), toy.crs({"status", "out"})}) {
    CHECK(result.status == 2);
    CHECK_CONTAINS(result.err, "has format version 2");
  }
}

TEST_CASE("a results folder of format version 1 opens, whole") {
  const ToyRun toy;
  copy_folder(source_dir() / "tests/engine/format-1", toy / "old");
  const json::value status = toy.ask({"status", "old"});
  CHECK(text_at(status, "state") == "done");
  CHECK_CONTAINS(toy.crs({"status", "old"}).out, "Words (3)");
  const json::value artifacts = toy.ask({"artifacts", "old"});
  CHECK(artifacts.as_array().size() == 8);
  for (const json::value& artifact : artifacts.as_array())
    CHECK(flag_at(toy.ask({"show", "old", text_at(artifact, "id")}), "intact"));
  CHECK(text_at(member(toy.ask({"show", "old", "TALLY.json"}), "made_by"), "step") == "toy.gather");

  // The same content gets the same ids, and the folder's files are known as the program's own.
  toy.write("target/words.txt", "apple banana fig\n");
  const Result result = toy.run({}, "old");
  CHECK(result.status == 0);
  CHECK(!contains(result.err, "warning"));
  CHECK(toy.ask({"artifacts", "old", "--all"}).as_array().size() == 8);
}

TEST_CASE("an unreadable input is kept with the reason, and links do not leave their folder") {
  const ToyRun toy;
  toy.write("secret", "hidden");
  toy.write("pile/a", "quince");
  fs::create_symlink(toy / "secret", toy / "pile/b");
  fs::create_symlink("a", toy / "pile/c");
  toy.run({"--input", "word=pile"});
  Words errors;
  const json::value words = toy.ask({"artifacts", "out", "--type", "word"});
  for (const json::value& word : words.as_array())
    if (const json::value& labels = member(word, "labels"); !text_at(labels, "error").empty())
      errors.push_back(text_at(labels, "source"));
  CHECK(errors == Words{"pile/b"});
  CHECK(!toy.has("out/loud/hidden.txt"));
}

TEST_CASE("the default results folder is never inside the target") {
  const ToyRun toy;
  const Result result =
      toy.shell("cd target && " + shell_quote(program().string()) +
                " run . --pipeline ../toy.json --plugin-path " + shell_quote(plugin_dir("toy")));
  CHECK(result.status == 0);
  CHECK(files_below(toy / "target") == Words{"words.txt"});
  CHECK(toy.tally("target-crs-results") == 6);
}
