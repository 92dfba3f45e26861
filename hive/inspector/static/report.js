// A session's answer: what waits for the user, the report, its patches and its conclusions.

import { askThen, isFile, program } from "./api.js";
import { drawMachines } from "./bees.js";
import { fill, h } from "./dom.js";
import { cause, loadFinding, proof } from "./finding.js";
import { author, badge, code, empty, grade, heading, prose, section, tone } from "./parts.js";
import { approval, drawDiff, patch } from "./patches.js";
import { drawn } from "./refresh.js";
import { item, link, route } from "./route.js";

const MOST_IN_HEADER = 40;

export function report(root) {
  const body = h(".scroller");
  fill(root, heading("Report"), body);
  const load = async () => ({ ...(await askThen("answer")), isPast: Boolean(route.at) });
  return { update: drawn(body, load, draw) };
}

function draw(answer, outline) {
  const { status, opening, conclusions, closing, others, approvals, patches, isPast } = answer;
  const text = (tree) => tree.length > 0 && h(".markdown", markdown(tree, {}, answer.cited));
  const card = (finding) => conclusion(finding, answer.agents[finding.bee], text);
  const brief = (each) => patch(each, { ...answer, isBrief: true });
  const made = patches.filter((each) => !each.waits && (each.verdict || each.files.length));
  // Once a patch is chosen, those that failed or lost are no part of the answer.
  const isAside = (each) => made.some((it) => it.chosen) && !each.chosen && !each.applied;
  const isTriage = conclusions.length > 0 && conclusions.every((each) => each.cause);
  const parts = [
    text(opening),
    answer.is_chat &&
      !isFile &&
      h("p", h("a", link({ view: "transcripts", actor: "queen" }), "Read the whole chat")),
    section(
      "Waiting for you",
      approvals.map((each) => approval(each, isPast)),
      patches.filter((each) => each.waits).map(brief),
    ),
    section(isTriage ? "Causes" : "Conclusions", conclusions.map(card)),
    closing.length > 0 && h(".closing", text(closing)),
    section("Patches", made.filter((each) => !isAside(each)).map(brief)),
    drawMachines(answer.machines),
    folded("Other patches", made.filter(isAside).map(brief)),
    ...Object.entries(others).map(([title, some]) => folded(title, some.map(card))),
  ];
  const isKilled = outline.status === "interrupted" && !isPast;
  const progress = isKilled
    ? `It was interrupted. \`${program} resume ${outline.session}\` goes on.`
    : status;
  // The page's header has only the start of a long goal, and only a chat's first message.
  const { asked } = answer;
  const isInHeader = asked === outline.goal && asked.length <= MOST_IN_HEADER;
  return h(
    ".answer",
    asked && !isInHeader && h("p.asked.task", { title: asked }, prose(asked)),
    progress && h(`p.callout.${isKilled ? "amber" : "blue"}`, prose(progress)),
    parts.some(Boolean) ? parts : empty("Nothing has been found yet."),
  );
}

const folded = (title, cards) =>
  cards.length > 0 &&
  h("details.folded", { id: title }, h("summary", title, h("span.quiet", cards.length)), cards);

function conclusion(finding, agent, text) {
  const { id, status, title, reason } = finding;
  const [origin] = finding.origins;
  return h(
    `article.box.conclusion.${status}`,
    { "aria-label": id },
    h(
      "header",
      h(`a.chip.${status}`, item({ finding: id }), id),
      status !== "active" && badge(status),
      finding.priority && badge(finding.priority),
      grade(finding),
      title && cause(finding.cause),
      h("span.quiet", origin ? `reused from ${origin}` : author(finding.bee, agent)),
    ),
    title ? h("h4", prose(title)) : h("p.statement", prose(finding.text)),
    reason && h(`p.callout.${tone(status)}`, h("b", `It is ${status}: `), reason),
    title && text(finding.body),
    (finding.evidence.length > 0 || finding.proof.length > 0) &&
      evidence(finding, text(finding.proof)),
  );
}

/** A finding's check and quotes, which are fetched when the user opens them. */
function evidence({ id, check, title }, runs) {
  const body = h("div");
  const ontoggle = ({ target }) =>
    target.open &&
    loadFinding(id).then(
      // Triage's own text has the command.
      (why) => fill(body, proof(why, Boolean(title))),
      (error) => fill(body, empty(error.message)),
    );
  const summary = h("summary", check ? "The check that hive ran" : "The evidence");
  return h("details", { id: `${id}-evidence`, ontoggle }, summary, runs, body);
}

/** Draw the tree that the server made of some Markdown. `cited` has each finding's state. */
function markdown(tree, changes, cited = {}) {
  const citation = (id) => {
    const { status = "", grade } = cited[id] ?? {};
    const title = status && `${status}, ${grade}`;
    return h(`a.chip.${status}`, { ...link({ ...changes, finding: id }), title }, id);
  };
  const node = (each) => {
    if (typeof each === "string") return each;
    const [tag, ...children] = each;
    if (tag === "cite") return citation(children[0]);
    if (tag === "diff") return drawDiff(children[0].split("\n"));
    if (tag === "table") return h(".table", h(tag, children.map(node)));
    return tag === "code" ? code(children[0]) : h(tag, children.map(node));
  };
  return tree.map(node);
}

/** The whole report, as `hive report` prints it. Each citation's link makes `changes` too. */
export const drawReport = ({ report, status }, changes) =>
  h("article.markdown", status && h("p.callout.blue", status), markdown(report, changes));
