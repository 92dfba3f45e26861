// Two sessions side by side: where they diverge, and what differs after that.

import { askThen } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, dollars, number, said, tokens } from "./format.js";
import { badge, heading, prose } from "./parts.js";
import { drawn } from "./refresh.js";
import { drawReport } from "./report.js";
import { link, route } from "./route.js";
import { figure } from "./spending.js";

let clicked = null;

export function compare(root) {
  const body = h(".scroller");
  fill(root, heading("Compare"), body);
  const links = () => [...body.querySelectorAll("a[href*='/compare?']")];
  const remember = ({ target }) => {
    const index = links().indexOf(target.closest("a"));
    clicked = index < 0 ? null : { index, top: links()[index].getBoundingClientRect().top };
  };
  body.addEventListener("click", remember, { capture: true });
  const redraw = drawn(body, load, draw);
  // Opening the details narrows this view, and may mount it again. The link stays where it was.
  async function update(outline) {
    await redraw(outline);
    const link = clicked && links()[clicked.index];
    if (!link) return;
    body.scrollTop += link.getBoundingClientRect().top - clicked.top;
    clicked = null;
  }
  return { update };
}

async function load() {
  if (!route.with) throw new Error("Choose a session to compare with, under Sessions.");
  const { at, side } = route;
  return { ...(await askThen(`compare/${encodeURIComponent(route.with)}`)), at, side };
}

function draw(diff) {
  const sides = diff.side === "right" ? ["b", "a"] : ["a", "b"];
  const pair = (cell) =>
    h(
      ".pair",
      sides.map((side) => h("div", cell(side, within(side)))),
    );
  // The details are always of the URL's session, so a link makes its own side that session.
  const within = (side) => ({
    session: diff[side],
    view: "compare",
    with: diff[side === "a" ? "b" : "a"],
    side: side === sides[1] ? "right" : null,
    at: diff.at,
  });
  const differences = (title, { only_a, only_b, changed }, cell) => {
    const rows = [...changed, ...only_a.map((a) => ({ a })), ...only_b.map((b) => ({ b }))];
    const row = (both) =>
      pair((side, place) =>
        both[side] ? cell(both[side], place) : h(".box.absent", "Not in this one"),
      );
    return [h("h3", title), rows.length ? rows.map(row) : h("p.quiet", "They are the same.")];
  };
  const parting = (side, place) => {
    const event = diff.parts_at[side];
    if (!event) return h(".box.absent", "It ends here");
    return h(
      "a.box",
      link({ ...place, event: event.seq }),
      h("code", event.type),
      ` by ${event.actor}`,
    );
  };
  return h(
    ".compared",
    pair((side) => totals(diff[side], diff.usage[side])),
    diff.shared > 0 && h("p.quiet", spentTogether(diff)),
    h(
      "h3",
      `They share ${counted(diff.shared, "event")}, and ${diff.parts_at ? "then part" : "do not part"}`,
    ),
    diff.parts_at && pair(parting),
    sides.some((side) => diff.forks[side].length) && pair((side) => forks(diff.forks[side])),
    differences("Findings that differ", diff.findings, finding),
    differences("Verdicts that differ", diff.verdicts, verdict),
    h("h3", "Reports"),
    pair((side, place) => h(".box", drawReport(diff.reports[side], place))),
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

const spentTogether = ({ shared, usage: { shared: usage } }) =>
  `Spend after event ${number(shared)}. The shared part: ${counted(usage.turns, "turn")}, ` +
  `${counted(tokens(usage), "token")}, cost ${dollars(usage.cost)}.`;

const forks = (all) => all.length > 0 && h(".box.fork", all.map(fork));

const fork = ({ parent, at, instruction, retracted, models }) => [
  h(
    "p.quiet",
    `Forked from ${parent} at event ${number(at)}`,
    retracted && `, without ${retracted}`,
    models.length > 0 && `, on ${models.join(", ")}`,
  ),
  instruction && h("p", h("b", "Instruction: "), instruction),
];

const finding = ({ id, status, grade, text }, place) =>
  h(
    "a.box",
    link({ ...place, finding: id }),
    h(
      "header",
      h("b.id", id),
      badge(status),
      h("span.quiet", grade),
    ),
    h("p", prose(text)),
  );

const verdict = ({ seq, point, subject, answer, decision }, place) =>
  h(
    "a.box",
    link({ ...place, event: seq }),
    h("b", point),
    ` ${subject}: ${said(answer)}, so ${said(decision)}`,
  );
