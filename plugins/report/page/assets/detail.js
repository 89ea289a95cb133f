// One bug in full.

const TIER_MARKS = {passed: ["✓", "good"], failed: ["✕", "bad"]};
const STATUS_TONES = {"patch verified": "good", "patch needs review": "medium", "patch failed": "bad"};

function severityBadge(bug) {
  return badge(bug.severity, bug.proof === "none" ? "plain" : prose(bug.severity).toLowerCase());
}

function statusBadge(status) {
  return badge(status, STATUS_TONES[status] || "plain");
}

function identityView(bug) {
  return tag("code.quiet", prose(bug.short_identity));
}

function baselineBadge(bug) {
  return badge(bug.baseline, bug.baseline === "new" && "medium");
}

function tierRow({name, state, summary, evidence}) {
  const [mark, tone] = TIER_MARKS[state] || ["–", "plain"];
  return tag("li",
      tag("span", {class: `mark ${tone}`, "aria-hidden": "true"}, mark),
      tag("div",
          tag("strong", words(name)), " ", tag("span.quiet", words(state).toLowerCase()),
          tag("div", prose(summary)), fold("Evidence", outline(evidence))));
}

function siteRows(sites) {
  return list(sites).map((site) => [tag("code", place(site)), " ", prose(site.note || site.function)]);
}

function patchNotices(result) {
  const doubts = list(result.doubts).map(prose);
  const script = result.counterexample?.script;
  return [
    result.already_applied && tag("p.notice", "The target has this fix, so there is nothing to apply. " +
                                              "It was judged against the code without it."),
    result.untested_reason && tag("p.notice", prose(result.untested_reason)),
    doubts.length > 0 && tag("div.notice", tag("strong", "Doubts about the patch"), bullets(doubts)),
    script && [tag("p", "This runs a counterexample with the patch, and without it when given --unpatched:"),
               verbatim(script)],
  ];
}

function patchView(patch) {
  const result = patch.result;
  const review = result.review && `Review (advisory): ${result.review}. ${prose(result.review_reason)}`;
  return [
    ...patchNotices(result),
    result.apply_after && tag("p", `Apply PATCHES/${result.apply_after} first. Its bug hides this one.`),
    ...(result.rationale || "").split("\n\n").map((text) => text && tag("p", sentence(text))),
    diffView(`PATCHES/${patch.name}/patch.diff`, patch.diff),
    tag("ol.ladder", list(result.tiers).map(tierRow)),
    review && tag("p", review),
  ];
}

function repairView(repair) {
  const refused = list(repair.rejected).map((edit) => diffView(prose(edit.reason), edit.diff));
  return [tag("p", sentence(repair.summary)), fold("What was broken, and where", bullets(siteRows(repair.suspects))),
          fold("The edits that came closest", ...refused)];
}

function crashFacts(bug) {
  const {crash = {}, reproduction: runs, ...finding} = bug.finding;
  const object = crash.object;
  return facts([
    ["Weakness", finding.cwe],
    ["Access", crash.access && (crash.size ? `${crash.access} of ${counted(crash.size, "byte")}` : crash.access)],
    ["Object", object && `${object.name || "block"} (${object.region}, ${object.size} bytes), offset ${object.offset}`],
    ["Entry point", finding.entry_point],
    ["Harness", finding.harness],
    ["Crashing inputs", bug.inputs > 0 && number(bug.inputs)],
    ["Fresh replays", runs?.runs > 0 && `${runs.crashed} of ${runs.runs} crashed`],
    ["Owner", finding.owner_hint],
    ["Reported by", !bug.pov && finding.source],
  ]);
}

function reasoningView(finding) {
  const sentences = list(finding.reasoning).map(prose);
  const rationale = prose(finding.rationale);
  const repeats = sentences.length > 0 && sentences.every((one) => rationale.includes(one));
  return [
    finding.description && tag("p", finding.description),
    rationale && !repeats && tag("p", rationale),
    bullets(sentences),
    finding.threat_match && [tag("h4", "Threat"), tag("p", sentence(finding.threat_match))],
    list(finding.preconditions).length > 0 && [tag("h4", "Preconditions"), bullets(finding.preconditions)],
    finding.recommendation && [tag("h4", "Recommendation"), tag("p", finding.recommendation)],
    fold("A model's report on impact", outline(finding.impact)),
    fold("The grader's verdict", outline(finding.grade)),
  ];
}

function stacksView({crash = {}, sanitizer_output: output}) {
  return [stackView("Where it crashed", crash.stack), stackView("Where the memory was freed", crash.freed),
          stackView("Where the memory came from", crash.allocated), stackView("The other access", crash.conflicting),
          fold("The sanitizer's report", verbatim(output))];
}

function historyView(history) {
  const skipped = list(history.skipped).map((one) => [tag("code", prose(one.commit)), " ", prose(one.reason)]);
  return [tag("p", prose(history.summary)), fold("Skipped commits", bullets(skipped))];
}

function detailView(bug) {
  const finding = bug.finding;
  return [
    tag("p.badges", tag("strong", bug.name), identityView(bug), severityBadge(bug), statusBadge(bug.status),
        bug.proof !== "none" && bug.proof !== bug.status && badge(bug.proof), baselineBadge(bug)),
    tag("h2", bug.title),
    bug.proof === "none" && tag("p.notice", "No input shows this, so it is neither confirmed nor refuted."),
    finding.accepted && tag("p.notice", `Accepted${finding.accepted.expires ? ` until ${finding.accepted.expires}` : ""}: `,
                            prose(finding.accepted.reason)),
    crashFacts(bug),
    excerpt(finding),
    section("Patch", bug.patch && patchView(bug.patch)),
    section("Why there is no verified patch", bug.analysis && repairView(bug.analysis)),
    section("Similar code, unproven", bullets(siteRows(bug.patch?.result.siblings))),
    section("Since when", finding.history && historyView(finding.history)),
    section("Reasoning", reasoningView(finding)),
    section("Stacks", stacksView(finding)),
    section("Reproduce", bug.pov && [verbatim(`bugs/${bug.name}/reproduce.sh\nbugs/${bug.name}/reproduce.sh --gdb`),
                                     hexView(bug.pov)]),
    section("Advisory draft", bug.pov && verbatim(`bugs/${bug.name}/advisory.md\nbugs/${bug.name}/osv.json`)),
  ];
}
