// The list of bugs, with its filters, beside the chosen bug.

const PAGE_ROWS = 200;
const SEVERITIES = ["HIGH", "MEDIUM", "LOW"];

const collator = new Intl.Collator("en", {numeric: true});
const severityRank = (bug) => (SEVERITIES.indexOf(bug.severity) + 4) % 4;
const ORDERS = {
  rank: () => 0,
  severity: (a, b) => severityRank(a) - severityRank(b),
  place: (a, b) => collator.compare(a.place, b.place),
  kind: (a, b) => collator.compare(a.kind, b.kind),
  inputs: (a, b) => b.inputs - a.inputs,
};

const bugLink = (bug) => `#bugs/${encodeURIComponent(bug.name)}`;

function searchText(bug) {
  const {function: name, cwe, owner_hint: owner, harness} = bug.finding;
  return (bug.text ??= [bug.name, bug.identity, bug.title, bug.place, bug.kind, bug.baseline, name, cwe, owner, harness]
      .join(" ").toLowerCase());
}

function menu(label, options, changed) {
  return tag("select", {"aria-label": label, onchange: changed},
             options.map(([value, text]) => Object.assign(tag("option", text), {value})));
}

function filterMenu(member, changed) {
  const values = [...new Set(data.bugs.map((bug) => bug[member]))].filter(isPresent);
  return menu(words(member), [["", `Any ${member}`], ...values.map((value) => [value, value])], changed);
}

class BugsView {
  constructor() {
    const changed = () => this.filter();
    this.search = tag("input", {id: "filter", type: "search", placeholder: "Filter (press /)",
                                "aria-label": "Filter", oninput: changed});
    this.severity = filterMenu("severity", changed);
    this.status = filterMenu("status", changed);
    this.order = menu("Order", Object.keys(ORDERS).map((name) => [name, `By ${name}`]), changed);
    this.count = tag("p.quiet", {id: "count", role: "status"});
    this.rows = tag("div.rows");
    this.detail = tag("article.card", {id: "detail"});
    const controls = tag("div.controls", this.search, this.severity, this.status, this.order);
    this.element = tag("div.split", tag("aside", {"aria-label": "Bugs"}, controls, this.count, this.rows), this.detail);
    this.filter();
  }

  filter() {
    const terms = this.search.value.toLowerCase().split(/\s+/);
    const matches = (bug) => ["", bug.severity].includes(this.severity.value) &&
        ["", bug.status].includes(this.status.value) && terms.every((term) => searchText(bug).includes(term));
    this.shown = data.bugs.filter(matches).sort(ORDERS[this.order.value]);
    const beyond = data.counts.listed - data.bugs.length;
    replace(this.count, `${number(this.shown.length)} of ${number(data.bugs.length)}`,
            beyond > 0 ? `; ${number(beyond)} more in TRIAGE.json` : " · j and k step through");
    this.draw(PAGE_ROWS);
  }

  draw(limit) {
    this.limit = limit;
    const more = this.shown.length > limit && tag("button", {onclick: () => this.showMore()}, "Show more");
    replace(this.rows, this.shown.slice(0, limit).map((bug) => this.row(bug)), more);
  }

  showMore() {
    const next = this.limit;
    this.draw(next + PAGE_ROWS);
    this.rows.children[next].focus();
  }

  row(bug) {
    return tag("a.row", {href: bugLink(bug), "aria-current": bug === this.chosen && "true"},
        tag("span.badges", tag("strong", bug.name), identityView(bug), severityBadge(bug), statusBadge(bug.status)),
        tag("span", bug.kind || bug.title), tag("code.quiet", bug.place));
  }

  choose(name) {
    this.chosen = data.bugs.find((bug) => [bug.name, bug.short_identity, bug.identity].includes(name)) || this.chosen || this.shown[0];
    replace(this.detail, this.chosen ? detailView(this.chosen) : tag("p.quiet", "There is no bug to show."));
    const index = this.shown.indexOf(this.chosen);
    if (index >= this.limit) this.draw(index + PAGE_ROWS);
    this.rows.querySelector("[aria-current]")?.removeAttribute("aria-current");
    this.rows.children[index]?.setAttribute("aria-current", "true");
    this.rows.children[index]?.scrollIntoView({block: "nearest"});
  }

  step(distance) {
    const next = this.shown[this.shown.indexOf(this.chosen) + distance];
    if (!next) return;
    history.replaceState(null, "", bugLink(next));
    this.choose(next.name);
    this.rows.querySelector("[aria-current]").focus();
  }
}
