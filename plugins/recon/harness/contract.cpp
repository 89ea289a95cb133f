#include "harness/contract.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <map>

namespace crs::recon {
namespace {

constexpr size_t kLongestComment = 80;  // In lines.

bool mentions(const std::string& sentence, const std::string& word) {
  return !word.empty() &&
         RE2::PartialMatch(sentence, RE2("\\b" + RE2::QuoteMeta(word) + "\\b", RE2::Latin1));
}

/// One that names no parameter is taken to be about the input, unless it speaks of results.
bool is_about_input(const std::string& sentence, const ApiFunction& function) {
  static const RE2 of_results(R"((?i)\b(returns?|output|result|writes?|written|destination)\b)",
                              RE2::Latin1);
  static const RE2 of_failure(R"((?i)\b(returns?|fails?)\b.*\b(if|unless|when)\b)", RE2::Latin1);
  if (RE2::PartialMatch(sentence, of_failure)) return false;
  for (const Parameter& parameter : function.parameters)
    if (&parameter != function.input() && parameter.role != Role::buffer_size &&
        parameter.role != Role::object && mentions(sentence, parameter.name))
      return false;
  return mentions(sentence, function.input()->name) || !RE2::PartialMatch(sentence, of_results);
}

class Reader {
 public:
  explicit Reader(std::string_view header) : header_(header) {}

  /// The amount in the first of the phrases that the sentence has. # stands for it.
  std::string amount(const std::string& sentence,
                     std::initializer_list<const char*> phrases) const {
    for (const char* phrase : phrases) {
      const RE2 pattern("(?i)" + replace_all(phrase, "#", R"(\b(\w+)\b)"), RE2::Latin1);
      // Matches may overlap, and only one of them has an amount.
      re2::StringPiece found[2];
      for (size_t at = 0; pattern.Match(sentence, at, sentence.size(), RE2::UNANCHORED, found, 2);
           at = found[0].data() - sentence.data() + 1)
        if (std::string value = value_of(std::string(found[1])); !value.empty()) return value;
    }
    return {};
  }

 private:
  std::string value_of(const std::string& word) const {
    static const RE2 number(R"([1-9]\d{0,5}|0x[0-9a-fA-F]{1,5})");
    static const std::map<std::string, std::string> spelled{
        {"one", "1"},     {"two", "2"},      {"three", "3"},  {"four", "4"}, {"five", "5"},
        {"six", "6"},     {"seven", "7"},    {"eight", "8"},  {"nine", "9"}, {"ten", "10"},
        {"twelve", "12"}, {"sixteen", "16"}, {"twenty", "20"}};
    if (RE2::FullMatch(word, number)) return word;
    if (const auto found = spelled.find(lower(word)); found != spelled.end()) return found->second;
    const RE2 defined(fmt::format(R"(#\s*define\s+{0}\s|\b{0}\s*=\s*\d)", word), RE2::Latin1);
    const bool is_constant =
        word != lower(word) && RE2::PartialMatch({header_.data(), header_.size()}, defined);
    return is_constant ? word : "";
  }

  std::string_view header_;
};

void read_sentence(const std::string& sentence, const Reader& reader, Contract& contract) {
  static const RE2 terminated(
      R"((?i)\b(nul|null|zero|0)[ -]terminat|\bends? (in|with) a (nul|zero))", RE2::Latin1);
  static const RE2 denied(R"((?i)\b(not|no|needn't|doesn't|without|or)\b)", RE2::Latin1);
  static const RE2 even(R"((?i)\b(must|has to|should) be (an )?even\b)", RE2::Latin1);
  static const RE2 trusts(
      R"((?i)\b(must|assume[sd]?)( \w+){0,4} (well-formed|validated|trusted|valid utf)|)"
      R"(\b(not|never)( \w+){0,3} untrusted)",
      RE2::Latin1);
  contract.trusts_input |= RE2::PartialMatch(sentence, trusts);
  const auto keep = [](std::string& known, const std::string& found) {
    if (known.empty()) known = found;
  };
  contract.is_terminated |=
      RE2::PartialMatch(sentence, terminated) && !RE2::PartialMatch(sentence, denied);
  const std::string padding = reader.amount(
      sentence,
      {R"(# (?:\w+ ){0,2}(?:of )?(?:padding|slack|past|beyond|after the (?:end|last)))",
       R"(# (?:extra|spare|more|additional|further) (?:\w+ )?bytes)",
       R"((?:padded|followed) (?:by|with) (?:at least )?#)", R"(\w \+ # (?:\w+ )?bytes)"});
  if (!padding.empty()) return keep(contract.padding, padding);
  const std::string exact = reader.amount(
      sentence,
      {"exactly #", R"((?:must|shall|to|always) (?:be|hold|have|contain|point to) # bytes)"});
  keep(contract.least,
       reader.amount(
           sentence,
           {"at least #", R"(\b(?:no|not|never)(?: be)? (?:less|fewer|shorter|smaller) than #)",
            R"(\bmin(?:imum)?(?: \w+){0,2} #)", R"(\bmin(?:imum)?:? #)", ">= ?#",
            R"(# (?:\w+ )?(?:or (?:more|longer|larger|greater)|minimum|at least))",
            R"(\b(?:needs?|requires?|assumes?|expects?|always reads?) (?:\w+ ){0,3}?#[ -]byte)"}));
  keep(contract.most,
       reader.amount(sentence,
                     {"at most #", R"(\b(?:not|never) exceed #)", "<= ?#",
                      R"(\b(?:no|not|never)(?: be)? (?:more|longer|larger|greater) than #)"}));
  keep(contract.least, exact);
  if (contains(lower(sentence), "exactly")) keep(contract.most, exact);
  keep(contract.multiple, reader.amount(sentence, {"multiple of #", "divisible by #"}));
  if (RE2::PartialMatch(sentence, even)) keep(contract.multiple, "2");
}

}  // namespace

std::string comments_at(std::string_view text, int first_line, int last_line) {
  static const RE2 comment(R"(//(.*)|(?s:/\*(.*?)\*/))", RE2::Latin1);
  static const RE2 margin(R"([\s*/!`]*\n[\s*/!`]*|[\s`]+)", RE2::Latin1);
  const std::vector<std::string_view> lines = lines_of(text);
  if (first_line < 1 || last_line < first_line || static_cast<size_t>(last_line) > lines.size())
    return {};
  size_t first = first_line - 1;
  for (bool is_inside = false; first > 0 && first_line - first < kLongestComment; --first) {
    const std::string_view line = trim(lines[first - 1]);
    const bool is_comment = line.starts_with("//") || line.starts_with("/*");
    is_inside |= line.ends_with("*/") && !contains(line, "/*");
    if (!is_inside && !is_comment) break;
    if (contains(line, "/*")) is_inside = false;
  }
  const std::string_view last = lines[last_line - 1];
  re2::StringPiece rest(lines[first].data(), last.data() + last.size() - lines[first].data());
  std::string prose;
  for (std::string line, block; RE2::FindAndConsume(&rest, comment, &line, &block);)
    prose += line + block + "\n";
  RE2::GlobalReplace(&prose, margin, " ");
  return prose;
}

Contract read_contract(const std::string& prose, const ApiFunction& function,
                       std::string_view header) {
  static const RE2 between_sentences(R"([.;]\s+|[@\\](param|return|pre|note)\w*|,? and )",
                                     RE2::Latin1);
  static const RE2 asks_for_room(R"((?i)\b(at least|enough|must (hold|have room)|or more)\b)",
                                 RE2::Latin1);
  std::string lines = prose;
  RE2::GlobalReplace(&lines, between_sentences, "\n");
  Contract contract;
  for (const std::string_view line : lines_of(lines)) {
    const std::string sentence(line);
    if (is_about_input(sentence, function))
      read_sentence(sentence, Reader(header), contract);
    else
      contract.needs_roomy_output |= RE2::PartialMatch(sentence, asks_for_room);
  }
  return contract;
}

}  // namespace crs::recon
