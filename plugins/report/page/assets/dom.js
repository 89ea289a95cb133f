// Everything on the page is built from elements and text nodes. No string is ever parsed as
// markup, so whatever a target, a finding or a model wrote stays text.

const data = JSON.parse(document.getElementById("data").textContent);

// Control codes, and the marks that reorder text, are spelled out.
const INVISIBLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function visible(value) {
  return String(value).replace(/\r\n/g, "\n").replace(INVISIBLE, (letter) => {
    const hex = letter.charCodeAt(0).toString(16);
    return hex.length > 2 ? "\\u" + hex : "\\x" + hex.padStart(2, "0");
  });
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false && value !== "";
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(isPresent))
    element.append(child instanceof Node ? child : visible(child));
  return element;
}

// tag("p.note", "text") or tag("a", {href: "#bugs"}, "text"). Absent children are left out.
function tag(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return fill(element, attributes, children);
}

function shape(name, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

function replace(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

// Plugins may add members of any kind, so lists and prose are taken with care.
function list(value) {
  return Array.isArray(value) ? value : [];
}

function prose(value) {
  if (!isPresent(value)) return "";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

// Explanations quote code between backticks.
function sentence(value) {
  return prose(value).split(/`([^`]+)`/).map((part, index) => (index % 2 ? tag("code", part) : part));
}

function words(name) {
  const text = prose(name).replace(/_/g, " ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function number(value) {
  if (value >= 1e6) return value.toLocaleString("en", {notation: "compact", maximumFractionDigits: 1});
  return value.toLocaleString("en", {maximumFractionDigits: 1});
}

function counted(count, one, many = one + "s") {
  return `${number(count)} ${count === 1 ? one : many}`;
}

function duration(seconds) {
  if (seconds < 90) return `${number(seconds)} s`;
  return seconds < 5400 ? `${number(seconds / 60)} min` : `${number(seconds / 3600)} h`;
}

function place(site) {
  return site.file ? (site.line ? `${site.file}:${site.line}` : site.file) : "";
}

function badge(text, tone) {
  return isPresent(text) && tag("span", {class: `badge ${tone || "plain"}`}, text);
}

// Nothing at all when there is no content, so that callers need not ask.
function section(title, ...children) {
  const content = children.flat(Infinity).filter(isPresent);
  return content.length > 0 && tag("section", tag("h3", title), content);
}

function bullets(items) {
  return items.length > 0 && tag("ul", items.map((item) => tag("li", item)));
}

function table(titles, rows) {
  if (rows.length === 0) return null;
  const head = tag("tr", titles.map((title) => tag("th", {scope: "col"}, title)));
  const body = rows.map((row) => tag("tr", row.map((cell) => tag("td", cell))));
  return tag("div.scroll", tag("table", tag("thead", head), tag("tbody", body)));
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => isPresent(value));
  return known.length > 0 &&
      tag("dl.facts", known.map(([name, value]) => tag("div", tag("dt", name), tag("dd", value))));
}

function fold(title, ...children) {
  return children.some(isPresent) && tag("details", tag("summary", title), children);
}

function verbatim(text) {
  return isPresent(text) && tag("pre", {tabindex: 0}, prose(text));
}

function remainder(count, where) {
  return count > 0 && tag("p.quiet", `${number(count)} more in ${where}.`);
}

// A JSON value of unknown shape.
function outline(value) {
  if (Array.isArray(value)) return bullets(value.map(outline));
  if (value?.constructor === Object)
    return facts(Object.entries(value).map(([name, item]) => [words(name), outline(item)]));
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" && value.includes("\n") ? verbatim(value) : value;
}

// A tree from markdown_tree.cpp: a string, or [element name, ...children].
function markdown(node) {
  if (!Array.isArray(node)) return node;
  const element = tag(node[0], node.slice(1).map(markdown));
  return node[0] === "table" ? tag("div.scroll", {tabindex: 0}, element) : element;
}
