// The workers' patches with the gate's evidence, and whatever awaits the user's answer.

import { answer } from "./actions.js";
import { askThen } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { badge, button, empty, findingLink, heading, prose, section } from "./parts.js";
import { drawn } from "./refresh.js";
import { route } from "./route.js";

const MOST_LINES = 3000;
const SHOWN_AT_ONCE = 300;

export function patches(root) {
  const body = h(".scroller");
  fill(root, heading("Patches"), body);
  const load = async () => ({ ...(await askThen("patches")), isPast: Boolean(route.at) });
  return { update: drawn(body, load, draw) };
}

function draw({ patches, approvals, isPast }) {
  if (!patches.length && !approvals.length) {
    return empty(
      "No patch, and nothing waits for you. Workers make patches in the fix and race playbooks.",
    );
  }
  const answers = (...about) => !isPast && h(".actions", answerButtons(...about));
  const waitingFirst = patches.toSorted((a, b) => waits(b) - waits(a));
  return h(
    ".column",
    approvals.map((each) => approval(each, answers)),
    waitingFirst.map((each) => patch(each, answers)),
  );
}

const waits = ({ phase }) => phase === "awaiting_human";

const answerButtons = (id, about, evidence) => [
  button("Approve…", () => answer(id, about, true, evidence), "primary"),
  button("Deny…", () => answer(id, about, false, evidence)),
];

const approval = ({ id, bee, action, reason }, answers) =>
  h(
    "article.box",
    h(
      "header",
      h("b.id", id),
      badge("waits for you", "amber"),
      h("span.quiet", bee),
      answers(id, action),
    ),
    h("p", reason),
    h("pre", action),
  );

function patch(each, answers) {
  const chips = (ids) => ids.length > 0 && h("p.chips", ids.map(findingLink));
  const file = ({ path, added, removed }) =>
    h(
      ".line",
      h("code.words", path),
      h("span.added", `+${added}`),
      h("span.removed", `−${removed}`),
    );
  return h(
    "article.box",
    h(
      "header",
      h("b.id", each.id),
      badge(each.verdict ?? each.phase),
      each.applied && badge("applied"),
      h("span.quiet", each.bee, each.needs.length > 0 && ` · needs ${each.needs.join(", ")}`),
      waits(each) && answers(each.id, each.reason, each.evidence),
    ),
    h("p.statement", each.task),
    h("p.quiet", prose(each.reason)),
    each.advice && h("p.callout.amber", h("b", "Advice: "), each.advice),
    each.weakens.map((way) => h("p.callout.red", h("b", "It weakens the tests: "), way)),
    each.flagged.length > 0 &&
      h(
        "p.callout.red",
        h("b", "It rests on what no longer stands: "),
        each.flagged.map(findingLink),
      ),
    section("Rests on", chips(each.rests_on)),
    section(
      "Evidence",
      each.checks.map((run, index) => check(run, `${each.id}-check-${index}`)),
    ),
    section("Changes", each.changes.map(file), each.diff && diff(each)),
  );
}

const ending = (code) => (code === null ? "out of time" : `exit ${code}`);

function check({ command, exit_code, output, before }, id) {
  const outcome = badge(ending(exit_code), exit_code === 0 ? "green" : "red");
  return h(
    "details",
    { id },
    h("summary", outcome, " ", h("code", command)),
    h("pre", output || "It printed nothing."),
    before && h("p", `Without the patch: ${ending(before.exit_code)}`),
    before && h("pre", before.output || "It printed nothing."),
  );
}

function diff({ id, diff }) {
  const lines = diff.trimEnd().split("\n");
  let isInHunk = false;
  const line = (text) => {
    isInHunk = text.startsWith("@@") || (isInHunk && !text.startsWith("diff "));
    const kind = isInHunk ? ({ "+": "added", "-": "removed", "@": "hunk" }[text[0]] ?? "") : "meta";
    return h(`span.${kind}`, `${text}\n`);
  };
  return h(
    "details",
    { id: `${id}-diff`, open: lines.length <= SHOWN_AT_ONCE },
    h("summary", `Diff, ${counted(lines.length, "line")}`),
    h("pre.diff", lines.slice(0, MOST_LINES).map(line)),
    lines.length > MOST_LINES &&
      h("p.quiet", prose("It goes on. `hive patches` prints all of it.")),
  );
}
