#include "propose/trace/probes.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/trace/runtime/layout.h"

namespace crs::propose {

const std::map<std::string_view, std::string_view>& tracer_files();

namespace {

/// Compiling a term takes about a fifth of a millisecond.
constexpr size_t kMostTerms = 7000;
constexpr size_t kThoroughStatements = 20;
constexpr int kMostBuilds = 4;

constexpr std::string_view kDeclarations = R"(#ifdef __cplusplus
extern "C" {
#endif
int crs_visit(unsigned, unsigned);
int crs_skip(void);
int crs_put(int, long);
int crs_can_load(long, int);
int crs_load(int, long, int);
#ifdef __cplusplus
}
#endif
#line 1
)";

std::set<const Node*> on_the_way(const std::vector<const Node*>& focus) {
  std::set<const Node*> nodes;
  for (const Node* target : focus) {
    for (const Node* node = target; node; node = node->parent) {
      nodes.insert({node, node->condition});
      if (node->kind == Kind::loop) nodes.insert(node->otherwise);
    }
    std::vector<const Node*> before = statements_before(*target);
    before.resize(std::min(before.size(), kThoroughStatements));
    nodes.insert(before.begin(), before.end());
  }
  return nodes;
}

size_t record_words(const Site& site) {
  return 1 + CRS_SLOTS * (1 + site.terms.size() * CRS_VALUE_WORDS);
}

std::string probe_of(const Site& site) {
  std::string terms;
  for (const Term& term : site.terms) terms += term.code + ", ";
  return fmt::format("(void)(crs_visit({}, {}) && ({}0))", site.record, site.terms.size(), terms);
}

std::string woven(const SourceFile& file, const std::vector<const Site*>& sites) {
  // At one offset, what ends comes before what starts, and the outer starts before the inner.
  std::multimap<std::pair<size_t, long>, std::string> pieces;
  for (const Site* site : sites) {
    const Node& node = *site->node;
    const long length = static_cast<long>(node.span.end - node.span.begin);
    const auto start = std::pair(node.span.begin, (1L << 40) - length - node.is_statement);
    const bool is_in_list = node.parent->kind == Kind::block || node.parent->kind == Kind::label;
    if (node.is_statement && is_in_list) {
      pieces.emplace(start, probe_of(*site) + "; ");
      continue;
    }
    pieces.emplace(
        start, node.is_statement ? "{ " + probe_of(*site) + "; " : "(" + probe_of(*site) + ", (");
    pieces.emplace(std::pair(node.span.end, length), node.is_statement ? " }" : "))");
  }
  std::string text(kDeclarations);
  size_t copied = file.text.size() - without_bom(file.text).size();
  for (const auto& [place, piece] : pieces) {
    text.append(file.at({copied, place.first})).append(piece);
    copied = place.first;
  }
  return text.append(file.text, copied);
}

/// A probe on a line with an error loses its terms, and the next time it goes.
bool weaken(Evidence& evidence, std::string_view log, std::set<const Site*>& dropped) {
  static const RE2 kError(R"(([^/\s]+):(\d+):\d+: (?:fatal )?error:)");
  std::set<std::pair<std::string, int>> errors;
  std::string name;
  int line = 0;
  for (re2::StringPiece rest(log.data(), log.size());
       RE2::FindAndConsume(&rest, kError, &name, &line);)
    errors.emplace(name, line);
  bool changed = false;
  for (Site& site : evidence.sites) {
    const SourceFile& file = site.node->file();
    const std::string own = fs::path(file.path).filename();
    if (!errors.contains({own, site.node->line()}) &&
        !(site.terms.empty() && errors.contains({own, file.line_of(site.node->span.end - 1)})))
      continue;
    changed |= !site.terms.empty() || dropped.insert(&site).second;
    site.terms.clear();
  }
  return changed;
}

}  // namespace

void choose_sites(const Program& program, const std::vector<const Function*>& functions,
                  const std::vector<const Node*>& focus, Evidence& evidence) {
  const std::set<const Node*> thorough = on_the_way(focus);
  size_t terms = 0, words = CRS_FIRST_RECORD;
  for (const Function* function : functions) {
    if (terms > kMostTerms) break;
    for (const Node* node : function->body->all(is_step)) {
      Site& site = evidence.add_site(*node, terms_at(program, *node, thorough.contains(node)));
      site.record = words;
      words += record_words(site);
      terms += site.terms.size() + 1;
    }
  }
}

size_t trace_words(const Evidence& evidence) {
  return evidence.sites.empty()
             ? size_t{CRS_FIRST_RECORD}
             : evidence.sites.back().record + record_words(evidence.sites.back());
}

Build build_with_probes(const Build& build, Evidence& evidence) {
  Variant variant{.flags = {"-O0", "-w", "-ferror-limit=0", "-fno-caret-diagnostics"}};
  for (const auto& [name, text] : tracer_files()) variant.sources[std::string(name)] = text;
  std::set<const Site*> dropped;
  for (int attempt = 1;; ++attempt) {
    std::map<const SourceFile*, std::vector<const Site*>> by_file;
    for (const Site& site : evidence.sites)
      if (!dropped.contains(&site)) by_file[&site.node->file()].push_back(&site);
    variant.changes.clear();
    variant.flags_for.clear();
    for (const auto& [file, sites] : by_file) {
      variant.changes[file->path] = woven(*file, sites);
      variant.flags_for.push_back(file->path);
    }
    try {
      return build.rebuild(variant);
    } catch (const BuildError& error) {
      build.task().debug("some probes do not compile:\n" + head(error.log, 600));
      if (attempt == kMostBuilds || !weaken(evidence, error.log, dropped)) throw;
    }
  }
}

}  // namespace crs::propose
