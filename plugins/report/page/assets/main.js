// Pages, the address's fragment, keys and the theme.

let bugsView;

const PAGES = [
  {id: "overview", title: "Overview", make: overview},
  {id: "bugs", title: "Bugs", count: data.counts.listed, make: () => (bugsView = new BugsView()).element},
  data.coverage && {id: "coverage", title: "Coverage", make: coverageView},
  data.threat_model && {id: "threats", title: "Threat model", make: () => tag("div.card.document", markdown(data.threat_model))},
  {id: "pipeline", title: "Pipeline", make: pipelineView},
  data.artifacts.length > 0 && {id: "artifacts", title: "Other artifacts", make: artifactsView},
].filter(Boolean);

function route() {
  const [id, name = ""] = location.hash.slice(1).split("/");
  const page = PAGES.find((one) => one.id === id) || PAGES[0];
  const main = document.querySelector("main");
  page.element ??= page.make();
  if (main.firstChild !== page.element) replace(main, page.element);
  for (const one of PAGES) one.link.setAttribute("aria-current", one === page ? "page" : "false");
  if (page.id === "bugs") bugsView.choose(decodeURIComponent(name));
  scrollTo(0, 0);
}

function pressed(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("input, select");
  const inList = event.target.matches(".row") || event.target.id === "filter";
  const distance = (inList && {ArrowDown: 1, ArrowUp: -1}[event.key]) || (!typing && {j: 1, k: -1}[event.key]);
  if (distance && bugsView?.element.isConnected) {
    bugsView.step(distance);
  } else if (event.key === "/" && !typing) {
    if (!bugsView?.element.isConnected) history.pushState(null, "", "#bugs");
    route();
    bugsView.search.focus();
  } else {
    return;
  }
  event.preventDefault();
}

function switchTheme() {
  const style = document.documentElement.dataset;
  const dark = style.theme ? style.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.theme = dark ? "light" : "dark";
}

for (const page of PAGES)
  page.link = tag("a", {href: `#${page.id}`}, page.title, page.count > 0 && [" ", badge(number(page.count))]);
document.title = `${visible(data.target)}: crs report`;
replace(document.querySelector("header"),
    tag("h1", tag("span.logo", "crs"), data.target),
    tag("nav", PAGES.map((page) => page.link)),
    tag("button", {id: "theme", onclick: switchTheme}, "Light / dark"));
addEventListener("hashchange", route);
addEventListener("keydown", pressed);
route();
