// The pipeline's graph, and the artifacts of other people's types.

const BOX = {width: 196, height: 42, across: 220, down: 72};

// The steps come in dependency order. Each gets its direct producers and its depth.
function layOut(steps) {
  const nodes = [];
  for (const step of steps) {
    const wanted = step.consumes.filter((input) => input.mode !== "earlier").map((input) => input.type);
    const feeders = nodes.filter((node) => node.step.produces.some((type) => wanted.includes(type) || wanted.includes("*")));
    const indirect = new Set(feeders.flatMap((node) => [...node.ancestors]));
    nodes.push({step, ancestors: new Set([...feeders, ...indirect]),
                parents: feeders.filter((node) => !indirect.has(node)),
                depth: Math.max(-1, ...feeders.map((node) => node.depth)) + 1});
  }
  const rows = [];
  for (const node of nodes) (rows[node.depth] ??= []).push(node);
  const width = Math.max(...rows.map((row) => row.length)) * BOX.across;
  const pull = (node) => node.parents.reduce((sum, parent) => sum + parent.x, 0) / (node.parents.length || 1);
  for (const row of rows) {
    row.sort((a, b) => pull(a) - pull(b)).forEach((node, column) => {
      node.x = width / 2 + (column - (row.length - 1) / 2) * BOX.across;
      node.y = node.depth * BOX.down + 2;
    });
  }
  return {nodes, width, height: (rows.length - 1) * BOX.down + BOX.height + 4};
}

// An edge that skips rows goes down a lane beside the boxes between.
function edge(from, to, nodes) {
  const [start, end] = [from.y + BOX.height, to.y];
  const gap = BOX.down - BOX.height;
  const bend = (x1, y, x2) => `C${x1} ${y + gap / 2} ${x2} ${y + gap / 2} ${x2} ${y + gap}`;
  const between = nodes.filter((node) => node.depth > from.depth && node.depth < to.depth).map((node) => node.x);
  const lane = from.x < to.x ? Math.min(...between) - BOX.across / 2 : Math.max(...between) + BOX.across / 2;
  const way = between.length === 0 ? bend(from.x, start, to.x) :
      `${bend(from.x, start, lane)}V${end - gap}${bend(lane, end - gap, to.x)}`;
  return shape("path", {class: "edge", d: `M${from.x} ${start}${way}`});
}

// The page is written from inside the run, so its own step has not ended.
function stateOf(step) {
  return {running: "writing this page", waiting: "after this page"}[step.state] || step.state;
}

function box({step, x, y}) {
  const note = step.state === "done" ? duration(step.seconds || 0) : stateOf(step);
  return shape("g", {class: `step ${step.state}`}, shape("title", {}, step.description),
      shape("rect", {x: x - BOX.width / 2, y, width: BOX.width, height: BOX.height, rx: 8}),
      shape("text", {x, y: y + 18, class: "name"}, step.name), shape("text", {x, y: y + 33}, note));
}

function pipelineView() {
  const {nodes, width, height} = layOut(data.run.steps);
  const graph = shape("svg", {class: "graph", viewBox: `-20 0 ${width + 40} ${height}`, width: width + 40, role: "img",
                              "aria-label": "The steps, each below those it depends on"},
      nodes.map((node) => node.parents.map((parent) => edge(parent, node, nodes))), nodes.map(box));
  const rows = data.run.steps.map((step) => [
    tag("code", step.name), badge(stateOf(step), {done: "good", failed: "bad"}[step.state]),
    [tag("div", step.description), tag("div.quiet", step.reason), list(step.failures).map(verbatim)],
    tag("code.quiet", step.produces.join(" ")),
    Object.entries(step.metrics || {}).map(([name, value]) => tag("div.nowrap", `${number(value)} ${name}`))]);
  return tag("div.column", card(`The ${data.run.pipeline} pipeline`, graph),
      card("Steps", table(["Step", "State", "What it does", "Makes", "Figures"], rows)),
      card("Left out", table(["Step", "Reason"], list(data.run.dropped).map((step) => [tag("code", step.name), step.reason]))));
}

function sampleView(sample) {
  return fold(sample.name, outline(sample.labels), sample.markdown ? markdown(sample.markdown) : verbatim(sample.text));
}

function artifactsView() {
  return tag("div.column", data.artifacts.map((type) => card(type.id,
      tag("p", type.description),
      tag("p.quiet", `${counted(type.count, "artifact")} of ${type.media_type}`, type.path && `, written to ${type.path}`),
      table(type.columns, type.rows.map((row) => row.map(prose))), type.samples.map(sampleView),
      type.partial && tag("p.quiet", "Only the first are shown. crs artifacts lists them all."))));
}
