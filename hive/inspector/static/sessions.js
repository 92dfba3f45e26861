// Every session, the latest first, with its forks below it.

import { listSessions } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, day, dollars } from "./format.js";
import { badge, heading } from "./parts.js";
import { drawn } from "./refresh.js";
import { link } from "./route.js";

export function sessions(root) {
  const body = h(".scroller");
  fill(root, heading("Sessions"), body);
  return { update: drawn(body, listSessions, draw) };
}

function draw(all, outline) {
  const known = new Set(all.map((each) => each.session));
  const forks = Map.groupBy(all.toReversed(), ({ parent }) => (known.has(parent) ? parent : null));
  const family = (parent, depth) =>
    (forks.get(parent) ?? []).map((each) => [
      row(each, depth, outline?.session),
      family(each.session, depth + 1),
    ]);
  return h(".column", family(null, 0));
}

function row(
  { session, status, goal, playbook, started, parent, forked_at, bees, findings, events, usage },
  depth,
  open,
) {
  const isShown = session === open;
  // A corrupt session's summary has only its length.
  const facts = usage
    ? [playbook, day(started), counted(bees, "bee"), counted(findings, "finding")]
    : [];
  return h(
    `.session.box.${isShown ? "shown" : ""}`,
    { style: { "--depth": Math.min(depth, 4) } },
    h(
      "a.open",
      link({ session, view: "timeline" }),
      h(
        "p.goal",
        parent && h("span.quiet", `Fork of ${parent} at event ${forked_at}: `),
        goal?.slice(0, 300),
      ),
      h("p.quiet", h("code", session), ["", ...facts, counted(events, "event")].join(" · ")),
    ),
    badge(status),
    h("b.figure", usage && dollars(usage.cost)),
    open &&
      (isShown
        ? h("span.compare.quiet", "open now")
        : h("a.compare", link({ view: "compare", with: session }), "Compare")),
  );
}
