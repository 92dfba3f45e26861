// The small pieces that every view shares.

import { h } from "./dom.js";
import { number } from "./format.js";
import { item, link } from "./route.js";

const MOST_UNFOLDED = 600;

const TONES = {
  green: ["active", "done", "pass", "reproduced", "finding.restored", "applied", "winner"],
  red: [
    "retracted",
    "failed",
    "fail",
    "corrupt",
    "finding.retracted",
    "correction.delivered",
  ],
  amber: [
    "doubted",
    "stopped",
    "interrupted",
    "needs_human",
    "blocked",
    "stuck",
    "waits for you",
    "finding.proposed",
    "approval.requested",
  ],
  violet: ["disputed", "verdict.recorded", "verdict.labelled"],
  blue: ["running", "working", "checking", "finding.delivered"],
};

/** The colour of a status or of a type of event. */
export const tone = (word) =>
  Object.keys(TONES).find((each) => TONES[each].includes(word)) ?? "grey";

/** The colour of an event. A turn that was only interrupted is no failure. */
export const toneOf = (mark) => (mark.failed ? "red" : tone(mark.type));

export const badge = (word, colour = tone(word)) =>
  h(`span.badge.${colour}`, word.replaceAll("_", " "));

const GRADES = {
  claimed: ["amber", "It has no quotes, or one was not found."],
  quoted: ["blue", "Every quote is in a tool result that the bee saw."],
  reproduced: ["green", "hive ran its check, and found the quotes in the output."],
};

/** A finding's grade, which explains itself on hovering. */
export function grade({ grade, guess, status }) {
  const [colour, title] = GRADES[grade];
  const shown = status === "retracted" ? "grey" : guess ? "amber" : colour;
  return h(`span.badge.grade.${shown}`, { title }, guess ? `a guess, ${grade}` : grade);
}

/** A bee's name, and the outside agent that plays it. */
export const author = (bee, agent) => (agent ? `${bee} (${agent})` : bee);

export const findingLink = (id) => h("a.chip", link({ finding: id }), id);

export const eventLink = (seq) => h("a", link({ event: seq }), `event ${number(seq)}`);

export const button = (words, onclick, kind = "") =>
  h(`button.${kind}`, { type: "button", onclick }, words);

export const empty = (words) => h("p.empty", prose(words));

export const heading = (title, ...rest) => h(".heading", h("h2", title), rest);

/** A titled section, or nothing if it has no content. */
export function section(title, ...content) {
  const parts = content.flat().filter(Boolean);
  return parts.length > 0 && h("section", h("h3", title), parts);
}

/** Plain text, with the parts between backticks shown as code. */
export const prose = (text) =>
  text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? code(piece) : piece));

// Let a long name wrap at its separators, and not in the middle of a word.
export const code = (text) =>
  h(
    "code",
    text.split(/(?<=[/_]|::)/).map((part) => [part, h("wbr")]),
  );

/** A control for choosing one option. `options` maps each value to its label. */
export const choices = (options, current, choose) =>
  h(
    ".choices",
    { role: "group" },
    Object.entries(options).map(([value, words]) =>
      h(
        "button",
        { "aria-pressed": String(value === current), onclick: () => choose(value) },
        words,
      ),
    ),
  );

export const eventLine = (mark) =>
  h(
    `a.line.${toneOf(mark)}`,
    item({ event: mark.seq }),
    h("span.seq", mark.seq),
    h("span.actor", mark.actor),
    h("span.type", mark.type),
    h("span.words", mark.text),
  );

export const findingLine = (finding) =>
  h(
    "a.line",
    link({ finding: finding.id }),
    h("b.id", finding.id),
    badge(finding.status),
    h("span.words", prose(finding.text)),
  );

/** Show any JSON object with one row for each field, which works for every type of event. */
export function fields(data) {
  const isBlank = (value) =>
    value == null || value === "" || /^(\[\]|\{\})$/.test(JSON.stringify(value));
  const rows = Object.entries(data).filter(([, value]) => !isBlank(value));
  rows.sort(([, a], [, b]) => isNested(a) - isNested(b));
  return (
    rows.length > 0 &&
    h(
      "dl.fields",
      rows.map(([name, value]) => field(name, value)),
    )
  );
}

const isObject = (value) => value !== null && typeof value === "object";

const isNested = (value) => (Array.isArray(value) ? value.some(isObject) : isObject(value));

function field(key, value) {
  const name = key.replaceAll("_", " ");
  if (isNested(value)) {
    const numbered = () => Object.fromEntries(value.map((each, index) => [index + 1, each]));
    const open = JSON.stringify(value).length <= MOST_UNFOLDED;
    const inner = fields(Array.isArray(value) ? numbered() : value);
    return h("details.nested", { open }, h("summary", name), inner);
  }
  const text = Array.isArray(value) ? value.join("\n") : String(value);
  const isLong = text.length > 30 || text.includes("\n");
  return h(isLong ? ".long" : ".short", h("dt", name), h("dd", isLong ? h("pre", text) : text));
}
