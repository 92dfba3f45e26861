// One finding's details: its evidence, what it builds on, and which bees received it.

import { fork, restore, retract } from "./actions.js";
import { askThen, isFile, Offline } from "./api.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import {
  badge,
  button,
  eventLine,
  eventLink,
  findingLine,
  findingLink,
  grade,
  prose,
  section,
  tone,
} from "./parts.js";
import { item, link, route } from "./route.js";

export async function loadFinding(id) {
  const { at } = route;
  const why = await askThen(`findings/${encodeURIComponent(id)}`).catch((error) => {
    throw at && !(error instanceof Offline)
      ? new Error(`There is no ${id} yet at event ${number(at)}.`)
      : error;
  });
  if (!why) throw new Error(`${id} is not on the board.`);
  return { ...why, isPast: Boolean(at) };
}

export function drawFinding(why) {
  const { finding } = why;
  const holder = ([bee, heard]) =>
    h(
      ".line",
      h("b", bee),
      h("span.quiet", heard === finding.status ? "knows it is" : "still thinks it is"),
      badge(heard),
    );
  const relation = (each) =>
    h(".line", findingLink(each.finding), each.relation.replace("_", " "), findingLink(each.other));
  const verdict = (each) =>
    h(
      "a.line",
      item({ event: each.seq }),
      h("span.type", `${each.point} ${each.subject}`),
      h("span.words", each.text),
    );
  return [
    h(
      "p.marks",
      badge(why.published ? finding.status : "not on the board"),
      grade(finding),
      finding.cause && cause(finding.cause),
      finding.priority && badge(finding.priority),
      h("span.quiet", `by ${finding.bee}`),
    ),
    h("p.statement", prose(finding.text)),
    finding.reason &&
      h(`p.callout.${tone(finding.status)}`, h("b", `It is ${finding.status}: `), finding.reason),
    !isFile && h(".actions", actions(why)),
    section(finding.check ? "Check" : "Evidence", proof(why)),
    section("Copied from", finding.origins.map(origin)),
    section("Rests on", why.rests_on.map(findingLine)),
    section("Rested on by", why.dependents.map(findingLine)),
    section(
      "Relations",
      why.relations.filter((each) => each.relation !== "builds_on").map(relation),
    ),
    section("Holders", Object.entries(why.holders).map(holder)),
    section("Verdicts", why.verdicts.map(verdict)),
    section("History", h(".chain", why.history.map(eventLine))),
  ];
}

/** The command that hive ran for a finding, if any, and its quotes where they were found. */
export const proof = ({ finding, evidence }, isCommandShown) => [
  finding.check && !isCommandShown && h("pre.command", finding.check),
  ...(evidence.length ? evidence.map(quote) : [h("p.quiet", "It quotes nothing.")]),
];

/** How sure triage is of a cause, and its kind. */
export function cause({ kind, confirmed }) {
  const found = `${confirmed ? "cause" : "suspect"}: ${kind.replaceAll("_", " ")}`;
  const words = kind === "unknown" ? "no cause found" : found;
  return h(`span.badge.cause.${confirmed ? "violet" : "amber"}`, words);
}

function origin(name) {
  const [session, finding] = name.split(":");
  return h("p", elsewhere(session, { finding }, finding));
}

const elsewhere = (session, changes, part) =>
  isFile ? `${session}:${part}` : h("a", link({ session, ...changes }), `${session}:${part}`);

function actions({ finding, isPast }) {
  const isRetracted = finding.status === "retracted";
  if (isPast)
    return !isRetracted && button("Fork here without it", () => fork(route.at, finding.id));
  return [
    !isRetracted && button("Retract…", () => retract(finding.id), "warning"),
    (isRetracted || finding.superseded_by) && button("Restore", () => restore(finding.id)),
  ];
}

function quote({ text, session, source, path, search, tool, before, match, after }) {
  const place = () =>
    session === route.session ? eventLink(source) : elsewhere(session, { event: source }, source);
  const caption = source
    ? [tool ? h("code", tool) : "A tool", (path || search) && ` ${path || search}`, " returned this in ", place()]
    : "Not found in any result that this bee saw";
  const lines = match ? [before, h("mark", match), after] : text;
  return h(
    source ? "figure.quote" : "figure.quote.unfound",
    h("figcaption", caption),
    h("pre", lines),
  );
}
