// The first screen, and the coverage page.

const TOP_BUGS = 8;

function percent(share) {
  return share?.total > 0 ? Math.floor((100 * share.reached) / share.total) : 0;
}

function meter(share) {
  return share?.total > 0 && tag("span.meter",
      tag("span.track", tag("span", {style: `width: ${percent(share)}%`})),
      `${percent(share)}% `, tag("span.quiet", `${number(share.reached)} of ${number(share.total)}`));
}

function failedSteps() {
  return data.run.steps.filter((step) => list(step.failures).length > 0);
}

function headline() {
  const {proven, unproven, verified, needs_review: doubted} = data.counts;
  if (!data.triaged) return "The run ended before triage";
  if (proven === 0 && unproven > 0) return `No proven bug, ${counted(unproven, "unproven finding")}`;
  if (proven === 0 && data.coverage?.failed) return data.coverage.change ? "The change was not searched" : "Nothing was searched";
  if (proven === 0) return data.run.stopped || failedSteps().length > 0 ? "The run is incomplete" : "No bug was found";
  if (!data.patching) return counted(proven, "bug");
  return `${counted(proven, "bug")}, ${verified > 0 ? number(verified) : "none"} with a verified patch` +
      (doubted > 0 ? `, ${number(doubted)} with a patch that needs review` : "");
}

function funnel() {
  const {inputs, proven, unproven, verified, needs_review: doubted, duplicates, set_aside: aside} = data.counts;
  const stage = (value, name, note, tone) => tag("li", {class: `card ${tone}`},
      tag("span.figure", number(value)), tag("strong", name), tag("span.quiet", note));
  const coverage = data.coverage;
  return tag("ol.funnel",
      coverage?.executions > 0 && stage(coverage.executions, "Executions", `${percent(coverage.edges)}% of edges reached`, ""),
      stage(inputs, "Inputs", `${counted(duplicates, "duplicate")}, ${number(aside)} set aside`, ""),
      stage(proven, "Bugs", unproven > 0 ? `and ${counted(unproven, "unproven finding")}` : "by root cause", proven > 0 ? "bad" : ""),
      data.patching && stage(verified, "Verified patches", `${number(proven - verified - data.counts.accepted)} left to fix`, verified > 0 ? "good" : ""),
      doubted > 0 && stage(doubted, "Patches to review", "they passed, with doubts", "medium"));
}

function coverageChart(coverage) {
  const points = coverage.timeline;
  if (points.length === 0) return null;
  const [left, right, top, bottom] = [46, 550, 12, 160];
  const end = Math.max(points.at(-1).seconds, coverage.seconds || 0, 1);
  const most = points.reduce((edges, point) => Math.max(edges, point.edges), 1);
  const x = (seconds) => left + ((right - left) * seconds) / end;
  const y = (edges) => bottom - ((bottom - top) * edges) / most;
  const steps = points.map((point) => `H${x(point.seconds)}V${y(point.edges)}`).join("");
  const curve = `M${left} ${bottom}${steps}H${right}`;
  const grid = [0, Math.round(most / 2), most].map((edges) => [
    shape("path", {class: "grid", d: `M${left} ${y(edges)}H${right}`}),
    shape("text", {x: left - 8, y: y(edges) + 4, "text-anchor": "end"}, number(edges))]);
  const times = ["start", "middle", "end"].map((anchor, half) =>
    shape("text", {x: x((end * half) / 2), y: bottom + 18, "text-anchor": anchor}, duration((end * half) / 2)));
  return shape("svg", {class: "chart", viewBox: "0 0 560 184", role: "img",
                       "aria-label": `Coverage reached ${most} edges in ${duration(end)}`},
      grid, times, shape("path", {class: "area", d: `${curve}V${bottom}Z`}), shape("path", {class: "curve", d: curve}));
}

function names(sites) {
  return sites.slice(0, 6).map((site) => site.name).join(", ") + (sites.length > 6 ? " and others" : "");
}

function coverageGaps(coverage) {
  if (!coverage) return ["No coverage was measured, so nothing here says that the rest of the code is sound."];
  const missed = coverage.entry_points.filter((entry) => !entry.reached);
  const never = coverage.functions.total - coverage.functions.reached;
  const unrun = list(coverage.change?.not_run);
  return [
    unrun.length > 0 && `${counted(unrun.length, "changed line")} never ran: ${unrun.slice(0, 50).join(", ")}.`,
    list(coverage.left_out).length > 0 && `Left out, as they do not compile: ${coverage.left_out.slice(0, 20).join(", ")}.`,
    missed.length > 0 && `${counted(missed.length, "entry point")} never ran: ${names(missed)}.`,
    never > 0 && `${counted(never, "function")} never ran: ${names(coverage.never_reached)}.`,
    percent(coverage.edges) < 100 && `${counted(coverage.edges.total - coverage.edges.reached, "edge")} of ` +
        `${number(coverage.edges.total)} never ran.`,
    ...coverage.harnesses.map((harness) => harness.problem && `${harness.name} was not fuzzed: ${harness.problem}`),
  ];
}

function notExamined() {
  const skipped = new Map();
  for (const step of data.run.steps.filter((one) => ["skipped", "stopped"].includes(one.state))) {
    const reason = step.reason || `the step was ${step.state}`;
    skipped.set(reason, [...(skipped.get(reason) || []), step.name]);
  }
  return bullets([
    ...coverageGaps(data.coverage),
    ...data.unexamined.map((item) => `${item.agent} did not examine ${item.subject}: ${item.reason}`),
    ...[...skipped].map(([reason, steps]) => `${words(reason).replace(/\.$/, "")} (${steps.join(", ")}).`),
  ].filter(isPresent));
}

function problems() {
  return [
    data.notes.map((note) => tag("p.notice", prose(note))),
    data.run.stopped && tag("p.notice", "The run was stopped, so these results are partial. The same command resumes it."),
    failedSteps().map((step) => tag("div.notice.bad", tag("strong", `${step.name} failed, so these results are partial.`),
                             verbatim(step.failures[0]))),
  ];
}

function topBugs() {
  const rows = data.bugs.slice(0, TOP_BUGS).map((bug) => [
    tag("a", {href: bugLink(bug)}, bug.name), identityView(bug), severityBadge(bug), bug.kind, tag("code", prose(bug.finding.function)),
    tag("code", bug.place), [statusBadge(bug.status), " ", baselineBadge(bug)]]);
  return [table(["Bug", "Identity", "Severity", "Kind", "Function", "Place", "Status"], rows),
          data.counts.listed > TOP_BUGS && tag("p", tag("a", {href: "#bugs"}, `All ${number(data.counts.listed)}`))];
}

function baselineView(baseline) {
  const fates = [["fixed", "good"], ["open", "bad"], ["not_checked", "plain"]];
  const rows = fates.flatMap(([fate, tone]) => list(baseline[fate]).map((bug) =>
    [badge(words(fate).toLowerCase(), tone), prose(bug.title), prose(bug.reason)]));
  return [tag("p", `${baseline.new ?? 0} new, ${baseline.known ?? 0} known.`), table(["Now", "Earlier bug", "Why"], rows)];
}

function mergingView() {
  const [series, doubted] = [list(data.series), list(data["needs-review"])];
  return [
    series.length > 0 && [verbatim("git am PATCHES/series/*.patch"), bullets(series.map(prose))],
    doubted.length > 0 && [tag("p", "These are in PATCHES/needs-review, with their doubts:"), bullets(doubted.map(prose))],
    data.has_regression && [tag("p", "This fails until the bugs are fixed, and can be copied into the project:"),
                            verbatim("regression/run.sh")],
  ];
}

function changeView(change) {
  return change && facts([["Ran", change.ran.slice(0, 200).join(", ") || "none"],
                          ["Never ran", change.not_run.slice(0, 200).join(", ") || "none"]]);
}

function card(title, ...children) {
  const content = section(title, children);
  if (content) content.className = "card";
  return content;
}

function overview() {
  const aside = data.set_aside.map((input) => [tag("code", input.source), input.reason]);
  const further = data.further_patches.map((patch) =>
    fold([patch.name, " ", statusBadge(patch.status), " ", prose(patch.result.patch_source)], ...patchView(patch)));
  return tag("div.column",
      tag("div", tag("h2.headline", headline()), tag("p.quiet", data.coverage?.summary)),
      problems(),
      data.triaged && funnel(),
      card("Most important", topBugs()),
      card("Changed lines", changeView(data.coverage?.change)),
      card("Merging", mergingView()),
      tag("div.pair", card("Edges covered over time", data.coverage && coverageChart(data.coverage)),
          card("Not examined", notExamined())),
      card("Against the baseline", data.baseline && baselineView(data.baseline)),
      card("Further patches", further),
      card("Set aside", aside.length > 0 && fold(`${counted(data.counts.set_aside, "input")}, with the reason for each`,
          table(["Input", "Reason"], aside), remainder(data.counts.set_aside - aside.length, "TRIAGE.json"))));
}

function coverageView() {
  const {harnesses, entry_points: entries, never_reached: never, functions, summary} = data.coverage;
  return tag("div.column", tag("p", summary),
      card("Harnesses", table(["Harness", "Edges", "Executions", "Problem"], harnesses.map((one) =>
        [tag("code", one.name), meter(one.edges), number(one.executions), one.problem]))),
      card("Entry points", table(["Entry point", "Place", "Functions", "Edges"], entries.map((one) =>
        [[tag("code", one.name), " ", !one.reached && badge("never ran", "medium")], tag("code.quiet", place(one)),
         meter(one.functions), meter(one.edges)]))),
      card("Functions that never ran, the largest first",
          table(["Function", "Place"], never.map((one) => [tag("code", one.name), tag("code.quiet", place(one))])),
          remainder(functions.total - functions.reached - never.length, "the library")));
}
