// The workers' patches with the gate's evidence, and whatever awaits the user's answer.

import { answer } from "./actions.js";
import { askThen, isFile, program } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import {
  author,
  badge,
  button,
  code,
  empty,
  findingLink,
  heading,
  prose,
  section,
} from "./parts.js";
import { drawn } from "./refresh.js";
import { route } from "./route.js";

const MOST_LINES = 3000;
const MOST_TESTS = 8;
const WHOLE_COMMAND = "the test command";
const UNFOLDED_LINES = { brief: 60, whole: 300 };

// How a test did without the patch and with it, the worst news first.
const OUTCOMES = {
  broken: ["did not fail", "fails"],
  dropped: ["ran", "does not run"],
  fixed: ["fails", "passes"],
  failing: ["fails", "fails"],
  flaky: ["", "flaky"],
};
const COLOURS = { passes: "green", fails: "red", "does not run": "red", flaky: "amber" };
const PHASES = {
  pending: "being written",
  running: "checking",
  retry_wait: "waits for a judge",
  awaiting_human: "waits for you",
};

export function patches(root) {
  const body = h(".scroller");
  fill(root, heading("Patches"), body);
  const load = async () => ({ ...(await askThen("patches")), isPast: Boolean(route.at) });
  return { update: drawn(body, load, draw) };
}

function draw(listed) {
  const { patches, approvals, isPast } = listed;
  if (!patches.length && !approvals.length) {
    return empty(
      "No patch, and nothing waits for you. Workers make patches in the fix and race playbooks.",
    );
  }
  const ordered = patches.toSorted((a, b) => b.waits - a.waits || b.chosen - a.chosen);
  return h(
    ".column",
    approvals.map((each) => approval(each, isPast)),
    ordered.map((each) => patch(each, listed)),
  );
}

const answers = (id, about, evidence) =>
  !isFile &&
  h(
    ".actions",
    button("Approve…", () => answer(id, about, true, evidence), "primary"),
    button("Deny…", () => answer(id, about, false, evidence)),
  );

export const approval = ({ id, bee, action, reason }, isPast) =>
  h(
    "article.box.waits",
    h(
      "header",
      h("b.id", id),
      badge("waits for you"),
      h("span.quiet", bee),
      !isPast && answers(id, action),
    ),
    h("p", prose(reason)),
    h("pre", action),
  );

/** A patch's card. A brief one, for the report, unfolds only a short diff. */
export function patch(each, { session, patches, isPast, isBrief }) {
  const chips = (ids) => ids.length > 0 && h("p.chips", ids.map(findingLink));
  const file = ({ path, added, removed }) =>
    h(
      ".line",
      h("code.words", { title: path }, path),
      h("span.added", `+${added}`),
      h("span.removed", `−${removed}`),
    );
  const isRace = each.is_racing && patches.some((it) => it.is_racing && it.chosen);
  const unsaid = each.weakens.filter((way) => !each.reason.includes(way));
  const isProved = each.faults.length > 0 || each.checks.some((it) => it.before?.fixed.length);
  const isInTable = each.verdict === "pass" && isProved && !each.is_answered;
  return h(
    `article.box.patch.${each.waits ? "waits" : ""}`,
    { "aria-label": each.id },
    h(
      "header",
      h("b.id", each.id),
      badge(each.waits ? "waits for you" : (each.verdict ?? PHASES[each.phase] ?? each.phase)),
      isRace && badge(each.chosen ? "winner" : "not chosen"),
      each.applied && badge("applied"),
      h(
        "span.quiet",
        author(each.bee, each.agent),
        each.needs.length > 0 && ` · needs ${each.needs.join(", ")}`,
      ),
      each.phase === "awaiting_human" && !isPast && answers(each.id, each.reason, each.evidence),
      each.chosen && !each.applied && h("code.actions.next", `${program} apply ${session}:${each.id}`),
    ),
    h("p.statement.task", { title: each.task }, prose(each.task)),
    !isInTable &&
      h(unsaid.length < each.weakens.length ? "p.callout.red" : "p", prose(each.reason)),
    each.advice && h("p.callout.amber", h("b", "Advice: "), each.advice),
    unsaid.map((way) => h("p.callout.red", h("b", "It weakens the tests: "), way)),
    each.left_out.length > 0 &&
      h("p.callout.amber", h("b", "Changed, but not in the patch: "), each.left_out.join(", ")),
    each.flagged.length > 0 &&
      h(
        "p.callout.red",
        h("b", "It rests on what no longer stands: "),
        each.flagged.map(findingLink),
      ),
    each.checks.map((run, index) => check(run, `${each.id}-check-${index}`)),
    each.faults.map((run, index) => fault(run, `${each.id}-fault-${index}`)),
    isInTable &&
      h("details", { id: `${each.id}-why` }, h("summary", "Why it passed"), prose(each.reason)),
    !isBrief && section("Rests on", chips(each.rests_on)),
    section(
      "Changes",
      each.changes.map(file),
      each.diff && diff(each, UNFOLDED_LINES[isBrief ? "brief" : "whole"]),
    ),
  );
}

const ending = (code) =>
  badge(code === null ? "out of time" : `exit ${code}`, code === 0 ? "green" : "red");

const outcome = (word) => word && badge(word, COLOURS[word] ?? "grey");

function check({ command, exit_code, output, before }, id) {
  const tests = ([kind, words]) => {
    const names = (before?.[kind] ?? []).filter((name) => name !== WHOLE_COMMAND);
    const more = names.length - MOST_TESTS;
    const shown = names.slice(0, MOST_TESTS).map(code);
    if (more > 0) shown.push(h("span.quiet", `and ${counted(more, "other test")}`));
    return shown.map((name) => [name, ...words.map(outcome)]);
  };
  const whole = [h("b", code(command)), before && ending(before.exit_code), ending(exit_code)];
  const rows = [whole, ...Object.entries(OUTCOMES).flatMap(tests)];
  const hasNewTests = before?.has_new_tests || (before?.exit_code === 0 && before.fixed.length > 0);
  const caption = hasNewTests && "For “before”, hive ran the patch's tests on the old code.";
  const outputs = { ...(before && { Before: before.output }), After: output };
  return beforeAndAfter(id, rows, outputs, caption);
}

function fault({ finding, command, before, after }, id) {
  const name = [findingLink(finding), " ", code(command)];
  const row = [name, badge("shows it", "red"), badge("gone", "green")];
  return beforeAndAfter(id, [row], { Before: before, After: after });
}

/** A table of outcomes without the patch and with it, and the outputs one click away. */
function beforeAndAfter(id, rows, outputs, caption) {
  const row = (tag, cells) =>
    h(
      "tr",
      cells.map((cell) => h(tag, cell)),
    );
  const side = ([title, text]) => [
    h("h3", title),
    h("pre.output", text || "It printed nothing."),
  ];
  return [
    h(
      "table.outcomes",
      caption && h("caption.quiet", caption),
      row("th", ["Checked by hive", "Before", "After"]),
      rows.map((cells) => row("td", cells)),
    ),
    h("details", { id }, h("summary", "Output"), Object.entries(outputs).map(side)),
  ];
}

export function drawDiff(lines) {
  let isInHunk = false;
  const line = (text) => {
    isInHunk = text.startsWith("@@") || (isInHunk && !text.startsWith("diff "));
    const kind = isInHunk ? ({ "+": "added", "-": "removed", "@": "hunk" }[text[0]] ?? "") : "meta";
    return h(`span.${kind}.${text.startsWith("diff ") ? "file" : ""}`, `${text}\n`);
  };
  return h("pre.diff", lines.map(line));
}

function diff({ id, diff }, mostUnfolded) {
  const lines = diff.trimEnd().split("\n");
  return h(
    "details",
    { id: `${id}-diff`, open: lines.length <= mostUnfolded },
    h("summary", `Diff, ${counted(lines.length, "line")}`),
    drawDiff(lines.slice(0, MOST_LINES)),
    lines.length > MOST_LINES &&
      h("p.quiet", prose(`It goes on. \`${program} patches ${route.session}\` prints all of it.`)),
  );
}
