#include "settings.h"

#include <stdio.h>
#include <string.h>

static int failures;

static void check(int passed, const char* what) {
  printf("%s: %s\n", passed ? "ok" : "FAILED", what);
  failures += !passed;
}

static settings* parse(const char* text) { return settings_parse(text, strlen(text)); }

static int is(const char* text, const char* expected) { return text && !strcmp(text, expected); }

int main(void) {
  settings* all = parse("# Ports\n[a_longer_title]\nport = 8080\r\nadmin = $port\n");
  check(all && is(settings_get(all, "port"), "8080"), "reads a value");
  check(all && is(settings_get(all, "admin"), "8080"), "follows a reference");
  check(all && is(settings_section(all, "port"), "a_longer_title"), "knows the section");
  check(all && !settings_get(all, "host"), "has no value for an unknown key");
  settings_free(all);

  all = parse("a=1\nb=2\nc=3\nd=4\ne=5\nf=6\ng=7\nh=8\n");
  check(all && settings_count(all) == 8, "holds eight entries");
  settings_free(all);

  check(!parse("port 8080\n"), "refuses a line without =");
  check(!parse("[server\n"), "refuses an open section");
  return failures != 0;
}
