#include <crs/toolkit/ast.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"
#include "survey/source/api.hpp"
#include "survey/source/literals.hpp"

using namespace crs;
using recon::Role;

TEST_CASE("only flags that shape the language reach libclang") {
  CHECK(safe_flags({"-I",          "inc",        "-Xclang",          "-load",
                    "-Xclang",     "-Ievil.so",  "-fplugin=evil.so", "@more",
                    "-DA=1",       "--config=x", "-ivfsoverlay",     "x",
                    "-fmodules",   "-std=c99",   "-include-pch",     "p",
                    "-o",          "-Dout",      "-include",         "a.h",
                    "-Wp,-MD,file"}) ==
        std::vector<std::string>{"-Iinc", "-DA=1", "-std=c99", "-Wp,-include,a.h"});
}

TEST_CASE("an include cannot leave the target") {
  const test::Workspace space;
  space.write("secret.h", "int secret;\n");
  space.write("target/inc/own.h", "int own;\n");
  fs::create_symlink(space / "secret.h", space / "target/leaves.h");
  fs::create_symlink(space.path(), space / "target/up");
  fs::create_symlink("inc/own.h", space / "target/stays.h");
  const SourceParser parser(space.path(), {space / "target"});
  const auto error = [&](const std::string& name, const std::vector<std::string>& flags = {}) {
    return parser.parse(space / "target/a.c", flags, "#include \"" + name + "\"\n").first_error();
  };
  CHECK(error("inc/own.h").empty());
  CHECK(error("stays.h").empty());
  CHECK(error("stdio.h").empty());
  CHECK(error("cstddef", {"-xc++"}).empty());
  CHECK(error("stdio.h", {"-include", space / "target/inc/own.h"}).empty());
  for (const std::string& name :
       {(space / "secret.h").string(), std::string("../secret.h"), std::string("leaves.h"),
        std::string("up/secret.h"), "/usr/include/../.." + (space / "secret.h").string()})
    CHECK_CONTAINS(error(name), "not found");
  CHECK_CONTAINS(error("secret.h", {"-I" + space.path().string()}), "not found");
  CHECK_CONTAINS(error("stdio.h", {"-include", space / "secret.h"}), "not found");
}

TEST_CASE("system headers are read once, and open no way out of the target") {
  const test::Workspace space;
  space.write("secret.h", "int secret;\n");
  fs::create_directory(space / "target");
  const SourceParser parser = SourceParser(space.path(), {space / "target"})
                                  .with_system_headers({"vector", "absent.h"}, {"-std=c++17"});
  const auto parse = [&](const std::string& text) {
    return parser.parse(space / "target/a.cpp", {"-std=c++17"}, text);
  };
  const Ast ast = parse("int count(std::vector<int> all) { return all.size(); }\n");
  CHECK(ast.first_error().empty());
  CHECK(children(ast.root()).size() < 5);  // The header has hundreds.
  CHECK_CONTAINS(parse("#include \"../secret.h\"\n").first_error(), "not found");
}

TEST_CASE("parameters get their roles from types and names") {
  const test::Workspace space;
  fs::create_directory(space / "target");
  const SourceParser parser(space.path(), {space / "target"});
  const auto roles = [&](const std::string& declaration) {
    const Ast ast =
        parser.parse(space / "target/a.c", {},
                     "typedef unsigned long size_t; typedef struct doc doc;" + declaration);
    std::vector<Role> found;
    for (const auto& parameter : recon::describe_function(children(ast.root()).back()).parameters)
      found.push_back(parameter.role);
    return found;
  };
  using enum Role;
  CHECK(roles("int unpack(const char *src, char *dst, int src_size, int capacity);") ==
        std::vector{buffer, output, buffer_size, output_size});
  CHECK(roles("int unpack(char *out, size_t *out_len, const void *in, size_t in_len);") ==
        std::vector{output, output_size, buffer, buffer_size});
  CHECK(roles("doc *parse(const char *first, const char *last, int flags);") ==
        std::vector{buffer, buffer_end, options});
  CHECK(roles("int doc_load(const char *path, doc **out);") == std::vector{path, result});
  CHECK(roles("int doc_save(doc *d, const char *path);") == std::vector{object, unknown});
  CHECK(roles("doc *doc_get(doc *d, const char *key);") == std::vector{object, word});
  CHECK(roles("doc *doc_open(int (*read)(void *, char *, int), void *user);") ==
        std::vector{reader, user_data});
  // Neither buffer has a length, so any guess would overrun one.
  CHECK(roles("int unpack(const unsigned char *block, unsigned char *dst);") ==
        std::vector{unknown, room});
}

TEST_CASE("every byte survives a dictionary") {
  std::string bytes;
  for (int c = 0; c < 256; ++c) bytes += {static_cast<char>(c), 'a'};
  CHECK(recon::unescaped(recon::escaped_word(bytes)) == bytes);
  CHECK(recon::unescaped(R"(\211PNG\r\n\"\\)") == "\x89PNG\r\n\"\\");
}
