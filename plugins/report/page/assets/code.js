// Source excerpts, stacks, diffs and inputs.

const CONTEXT_LINES = 7;
const KEYWORDS = "break|case|char|class|const|continue|default|delete|do|double|else|enum|float|" +
    "for|goto|if|int|long|new|NULL|nullptr|return|short|size_t|sizeof|static|struct|switch|" +
    "typedef|unsigned|void|while";
const TOKEN = new RegExp(
    String.raw`(\/\/.*|\/\*.*?(?:\*\/|$))|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\b\d\w*)|\b(${KEYWORDS})\b`, "g");

function highlighted(line) {
  const parts = [];
  let end = 0;
  for (const match of line.matchAll(TOKEN)) {
    const kind = match[1] ? "comment" : match[2] ? "literal" : "keyword";
    parts.push(line.slice(end, match.index), tag(`span.${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  return [parts, line.slice(end)];
}

function sourceOf(site) {
  const lines = Object.hasOwn(data.sources, site.file) ? data.sources[site.file] : {};
  return lines[site.line] === undefined ? null : lines;
}

function codeLine(kind, gutter, content) {
  return tag("div", {class: `line ${kind}`}, tag("span.gutter", gutter), tag("span", content));
}

function listing(title, rows) {
  return tag("figure.listing", tag("figcaption", title), tag("div.code", {tabindex: 0}, tag("div", rows)));
}

function excerpt(site) {
  const lines = sourceOf(site);
  if (!lines) return null;
  const rows = [];
  for (let at = site.line - CONTEXT_LINES; at <= site.line + CONTEXT_LINES; at++)
    if (lines[at] !== undefined) rows.push(codeLine(at === site.line ? "fault" : "", at, highlighted(lines[at])));
  return listing([place(site), site.function && ` in ${site.function}`], rows);
}

// A frame in the project opens to show its source.
function frameRow(frame, index) {
  const label = [tag("span.gutter", `#${index}`), tag("span.function", prose(frame.function) || "?"),
                 tag("span.quiet", place(frame))];
  if (!sourceOf(frame)) return tag("div", {class: `frame ${frame.code === "runtime" ? "runtime" : ""}`}, label);
  const row = tag("details", tag("summary.frame", label));
  row.addEventListener("toggle", () => row.append(excerpt(frame)), {once: true});
  return row;
}

function stackView(title, stack) {
  const frames = list(stack);
  const shown = frames.findLastIndex((frame) => frame.code !== "runtime") + 1 || frames.length;
  return frames.length > 0 && tag("div.stack", tag("h4", title), frames.slice(0, shown).map(frameRow));
}

function diffView(title, diff) {
  const kinds = {"+": "added", "-": "removed", "@": "hunk"};
  const rows = prose(diff).trimEnd().split(/\r?\n/).filter((line) => !/^(diff --git|index) /.test(line)).map((line) => {
    if (/^(\+\+\+|---) [ab\/]/.test(line) || line.startsWith("@@")) return codeLine("hunk", "", line);
    return codeLine(kinds[line[0]] || "", line.slice(0, 1), highlighted(line.slice(1)));
  });
  return isPresent(diff) && listing(title, rows);
}

function hexView(input) {
  const bytes = input.hex.match(/../g) || [];
  const letter = (byte) => (byte >= "20" && byte < "7f" ? String.fromCharCode(parseInt(byte, 16)) : "·");
  const rows = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = bytes.slice(at, at + 16);
    rows.push(codeLine("", at.toString(16).padStart(4, "0"),
                       [row.join(" ").padEnd(50), tag("span.literal", row.map(letter).join(""))]));
  }
  const cut = input.size > bytes.length ? `, of which the first ${bytes.length} are shown` : "";
  return listing(`pov, ${counted(input.size, "byte")}${cut}`, rows);
}
