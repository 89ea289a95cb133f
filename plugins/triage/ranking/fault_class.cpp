#include "ranking/fault_class.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <crs/toolkit/text.hpp>
#include <vector>

namespace crs::triage {
namespace {

struct Entry {
  FaultClass fault;
  std::vector<int> other_cwes;
  std::vector<std::string_view> phrases;  ///< Squeezed.
};

using enum Family;
using enum Level;

constexpr FaultClass bad_read = {bounds, 125, medium, "reads out of bounds, which can leak memory"};
constexpr FaultClass bad_write = {bounds, 787, high, "writes out of bounds, which corrupts memory"};

/// The first entry that matches wins, so narrow names come before broad ones.
const std::vector<Entry>& entries() {
  static const std::vector<Entry> table = {
      {{lifetime, 415, high, "frees a block twice, which corrupts the heap"},
       {},
       {"doublefree", "freereleasedmemory"}},
      {{lifetime, 416, high, "uses memory after it is freed, when other data may be there"},
       {825},
       {"useafterfree", "afteritisfreed", "dangling", "useafterpoison"}},
      {{lifetime, 562, high, "uses a local variable after its lifetime"},
       {},
       {"useafterreturn", "useafterscope", "stackaddressescape"}},
      {{lifetime, 763, medium, "frees a pointer in a way that it was not allocated"},
       {590, 761, 762},
       {"badfree", "invalidfree", "deallocmismatch", "typemismatchdelete", "deletetypemismatch"}},
      {{null, 476, low, "follows a null pointer, which ends the process"},
       {690},
       {"nullderef", "nullpointer", "nullptr", "nullargument", "nonnullparam"}},
      {{uninitialised, 457, medium, "uses an uninitialised value, which can leak memory"},
       {908, 824},
       {"uninit", "garbagevalue"}},
      {{arithmetic, 369, low, "divides by zero, which ends the process"},
       {},
       {"divisionbyzero", "dividebyzero", "dividezero"}},
      {{arithmetic, 190, low, "overflows an integer, which may give a wrong size"},
       {191, 680, 681, 1335},
       {"integeroverflow", "integerunderflow", "callocoverflow", "invalidshift", "castoverflow",
        "implicitconversion"}},
      {{other, 823, low, "forms a pointer outside its object"}, {}, {"pointeroverflow"}},
      {{other, 843, medium, "uses an object as another type"}, {704}, {"badcast", "typeconfusion"}},
      {bad_read, {126, 127}, {"overread", "boundsread", "oobread"}},
      {bad_write, {121, 122, 124}, {"boundswrite", "oobwrite", "overwrite"}},
      {{bounds, 119, high, "goes outside a buffer, which can corrupt memory"},
       {120, 129, 131, 193, 786, 788, 805},
       {"bufferover", "bufferunder", "heapoverflow", "containeroverflow", "outofbound", "offbyone",
        "arraybound", "negativesize", "paramoverlap", "objectsize", "wildaccess", "unknowncrash",
        "strcpy"}},
      {{recursion, 674, low, "recurses until the stack runs out, which ends the process"},
       {},
       {"recursion", "stackoverflow", "stackexhaustion"}},
      {{leak, 401, low, "leaks memory"}, {772}, {"memoryleak", "leakofmemory", "mallocleak"}},
      {{race, 362, medium, "races with another thread"}, {366, 367}, {"datarace", "racecondition"}},
      {{assertion, 617, low, "ends the process"}, {}, {"assert", "abort"}},
      {{exhaustion, 789, low, "asks for more memory than there is"},
       {770},
       {"outofmemory", "allocationsizetoobig", "memoryexhaustion", "unboundedallocation"}},
      {{exhaustion, 400, low, "does not finish in time"},
       {834, 835},
       {"timeout", "infiniteloop", "resourceexhaustion"}},
      {{injection, 134, high, "lets input be a format string"}, {}, {"formatstring"}},
      {{injection, 22, high, "lets input choose a path"}, {}, {"pathtraversal"}},
      {{injection, 89, high, "lets input be part of a query"}, {}, {"sqlinjection"}},
      {{injection, 78, high, "lets input be part of a command"}, {77}, {"commandinjection"}},
      // Last, so that its number means a write out of bounds.
      {{lifetime, 787, high, "has corrupted the heap, here or earlier"}, {}, {"heapcorruption"}},
  };
  return table;
}

bool is_named_in(const Entry& entry, std::string_view text) {
  return std::ranges::any_of(entry.phrases, [&](auto phrase) { return contains(text, phrase); });
}

const Entry* entry_named(std::string_view name) {
  const std::string text = squeezed(name);
  const auto entry =
      std::ranges::find_if(entries(), [&](const Entry& one) { return is_named_in(one, text); });
  return entry == entries().end() ? nullptr : &*entry;
}

}  // namespace

std::string_view family_name(Family family) {
  static constexpr std::array<std::string_view, 12> names = {
      "other", "bounds", "lifetime",  "null",      "uninitialised", "arithmetic",
      "leak",  "race",   "assertion", "recursion", "exhaustion",    "injection"};
  return names.at(static_cast<size_t>(family));
}

FaultClass class_of(const CrashReport& report) {
  const Entry* entry = entry_named(report.kind);
  if (!entry && report.tool == "undefined") return {other, 758, low, "has undefined behaviour"};
  if (!entry && report.kind == "illegal-instruction") return entry_named("abort")->fault;
  if (!entry) return {other, 0, low, "ends the process"};
  if (entry->fault.family != bounds || report.access.empty()) return entry->fault;
  return report.access == "READ" ? bad_read : bad_write;
}

FaultClass class_of(int cwe, std::string_view category, std::string_view title) {
  const auto numbered = std::ranges::find_if(entries(), [&](const Entry& one) {
    return one.fault.cwe == cwe || std::ranges::count(one.other_cwes, cwe) > 0;
  });
  const Entry* entry = numbered != entries().end() ? &*numbered : entry_named(category);
  if (!entry) entry = entry_named(title);
  FaultClass fault = entry ? entry->fault : FaultClass{};
  if (cwe > 0) fault.cwe = cwe;
  return fault;
}

std::set<Family> families_in(std::string_view prose) {
  const std::string text = squeezed(prose);
  std::set<Family> families;
  for (const Entry& entry : entries())
    if (is_named_in(entry, text)) families.insert(entry.fault.family);
  if (contains(text, "memorycorruption") || contains(text, "corruptsmemory") ||
      contains(text, "memorysafety") || contains(text, "codeexecution"))
    families.insert({bounds, lifetime});
  // An effect widens nothing that a name has narrowed, as in "a crash by deep recursion".
  if (!families.empty()) return families;
  if (contains(text, "denialofservice") || contains(prose, "DoS") || contains(text, "crash"))
    families.insert({null, assertion, recursion, exhaustion, leak});
  if (contains(text, "disclos")) families.insert({bounds, uninitialised});
  return families;
}

bool describes(std::string_view prose, const FaultClass& fault) {
  static const RE2 read(R"((?i)read(?:s|ing)?\b|disclos)"), write(R"((?i)writ(?:e|es|ing)\b)");
  static const RE2 no_fault(R"((?i)spoof|repudiat|tamper|side.channel|supply.chain)");
  const std::string text(prose), letters = squeezed(prose);
  const std::set<Family> families = families_in(prose);
  if (families.empty()) return !RE2::PartialMatch(text, no_fault);
  if (!families.contains(fault.family)) return false;
  if (fault.family == bounds) {
    const bool reads = RE2::PartialMatch(text, read), writes = RE2::PartialMatch(text, write);
    return reads == writes || fault.effect == (reads ? bad_read : bad_write).effect;
  }
  bool names_kin = false;
  for (const Entry& entry : entries()) {
    if (entry.fault.family != fault.family || !is_named_in(entry, letters)) continue;
    if (entry.fault.effect == fault.effect) return true;
    names_kin = true;
  }
  return !names_kin;
}

int cwe_in(std::string_view text) {
  const std::string plain = lower(text);
  int number = 0;
  for (size_t at = plain.find("cwe"); at != std::string::npos && number <= 0;
       at = plain.find("cwe", at + 1))
    std::from_chars(&plain[std::min(at + 4, plain.size())], &plain[plain.size()], number);
  return std::max(number, 0);
}

std::string squeezed(std::string_view text) {
  std::string kept;
  for (const unsigned char c : text)
    if (std::isalnum(c) || c >= 0x80) kept += static_cast<char>(std::tolower(c));
  return kept;
}

}  // namespace crs::triage
