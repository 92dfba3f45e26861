// The task frame: the user's goal and constraints, each with the event that it came from.

import { askThen } from "./api.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { heading, prose, section } from "./parts.js";
import { drawn } from "./refresh.js";
import { item } from "./route.js";

const PARTS = {
  constraints: "Constraints",
  corrections: "Corrections",
  subgoals: "Subgoals",
  criteria: "Criteria",
};

export function frame(root) {
  const body = h(".scroller");
  fill(
    root,
    heading(
      "Frame",
      h("span.quiet", "What you asked for, in your own words. Every bee inherits it."),
    ),
    body,
  );
  return { update: drawn(body, () => askThen("frame"), draw) };
}

const words = ({ text, source }) =>
  h(
    "a.box.said",
    item({ event: source }),
    h("span.statement", prose(text)),
    h("span.quiet", `event ${number(source)}`),
  );

const draw = (frame) =>
  h(
    ".sections",
    section("Goal", frame.goal && words({ text: frame.goal, source: frame.source ?? 1 })),
    Object.entries(PARTS).map(([part, title]) =>
      section(title, frame[part].length ? frame[part].map(words) : h("p.quiet", "None.")),
    ),
  );
