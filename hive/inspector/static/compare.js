// Two sessions side by side: where they diverge, and what differs after that.

import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, dollars, number, said, tokens } from "./format.js";
import { badge, heading, prose } from "./parts.js";
import { drawn } from "./refresh.js";
import { drawReport } from "./report.js";
import { link, route } from "./route.js";
import { figure } from "./spending.js";

const SIDES = ["a", "b"];

export function compare(root) {
  const body = h(".scroller");
  fill(root, heading("Compare"), body);
  return { update: drawn(body, load, draw) };
}

async function load() {
  if (!route.with) throw new Error("Choose a session to compare with, under Sessions.");
  const diff = await ask(`compare/${encodeURIComponent(route.with)}`);
  const reports = {};
  for (const side of SIDES) reports[side] = await ask("report", {}, diff[side]);
  return { diff, reports };
}

function draw({ diff, reports }) {
  const pair = (cell) =>
    h(
      ".pair",
      SIDES.map((side) => h("div", cell(side, diff[side]))),
    );
  const differences = (title, { only_a, only_b, changed }, cell) => {
    const rows = [...changed, ...only_a.map((a) => ({ a })), ...only_b.map((b) => ({ b }))];
    const row = (both) =>
      pair((side, session) =>
        both[side] ? cell(both[side], session) : h(".box.absent", "Not in this one"),
      );
    return [h("h3", title), rows.length ? rows.map(row) : h("p.quiet", "They are the same.")];
  };
  const parting = (side, session) => {
    const event = diff.parts_at[side];
    if (!event) return h(".box.absent", "It ends here");
    return h(
      "a.box",
      link({ session, view: "timeline", event: event.seq }),
      h("code", event.type),
      ` by ${event.actor}`,
    );
  };
  return h(
    ".compared",
    pair((side, session) => totals(session, diff.usage[side])),
    h(
      "h3",
      `They share ${counted(diff.shared, "event")}, and ${diff.parts_at ? "then part" : "do not part"}`,
    ),
    diff.parts_at && pair(parting),
    differences("Findings that differ", diff.findings, finding),
    differences("Verdicts that differ", diff.verdicts, verdict),
    h("h3", "Reports"),
    pair((side, session) => h(".box", drawReport(reports[side], { session }))),
  );
}

const totals = (session, usage) => [
  h("h2", h("a", link({ session, view: "timeline" }), session)),
  h(
    ".totals",
    figure("Cost", dollars(usage.cost)),
    figure("Tokens", number(tokens(usage))),
    figure("Turns", number(usage.turns)),
  ),
];

const finding = ({ id, status, grade, text }, session) =>
  h(
    "a.box",
    link({ session, view: "board", finding: id }),
    h(
      "header",
      h("b.id", id),
      badge(status),
      h("span.quiet", grade),
    ),
    h("p", prose(text)),
  );

const verdict = ({ seq, point, subject, answer, decision }, session) =>
  h(
    "a.box",
    link({ session, view: "judges", event: seq }),
    h("b", point),
    ` ${subject}: ${said(answer)}, so ${said(decision)}`,
  );
