// The session as lanes, above the same events as a list.

import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { clock } from "./format.js";
import { createLanes } from "./lanes.js";
import { eventLine, heading } from "./parts.js";
import { go, route } from "./route.js";
import { pageCache, virtualRows } from "./rows.js";

const ROW = 28;
const LEGEND = ["turn", "tool", "finding", "verdict", "delivery", "correction"];

export function timeline(root) {
  const { session } = route;
  let outline;
  let last = {};
  let sought = null;
  let wasLive = false;

  const pages = pageCache(
    async (number) => (await ask(`pages/${number}`, {}, session)).marks,
    arrived,
    (marks) => marks.length === outline.page,
  );
  const lanes = createLanes(pages);
  const list = virtualRows(ROW, (index) => {
    const mark = markAt(index + 1);
    if (!mark) return null;
    const line = eventLine(mark);
    line.append(h("time", clock(mark.time)));
    line.classList.toggle("future", mark.seq > (route.at ?? Infinity));
    return line;
  });

  const zoom = (sign, label, factor) =>
    h("button", { "aria-label": label, onclick: () => lanes.zoom(factor) }, sign);
  fill(
    root,
    heading(
      "Timeline",
      h(
        ".legend",
        LEGEND.map((kind) => h(`span.${kind}`, kind)),
      ),
      h(".choices", zoom("−", "Zoom out", 1 / 1.6), zoom("+", "Zoom in", 1.6)),
    ),
    lanes.element,
    list.element,
  );

  function markAt(seq) {
    return pages.get(Math.floor((seq - 1) / outline.page))?.[(seq - 1) % outline.page];
  }

  function arrived() {
    // An event's lane is known only once its page has loaded.
    const mark = sought && markAt(sought);
    if (mark) {
      sought = null;
      lanes.revealLane(mark.actor);
    }
    lanes.draw();
    list.draw();
  }

  function update(next) {
    const { at, event } = route;
    const isLive = next.status === "running" || next.events > outline?.events;
    // While an event is selected the end moves out of sight, so closing it must go back there.
    const isAtEnd = !outline || last.event || (list.isAtEnd() && lanes.isAtEnd());
    if (isLive && event) wasLive = true;
    const follows = (isLive || (wasLive && last.event)) && !at && isAtEnd;
    if (!event) wasLive = false;
    if (next !== outline) pages.expire();
    outline = next;
    lanes.update(outline);
    list.resize(outline.events);
    if (at !== last.at) list.redraw();
    const moved = at !== last.at && (at ?? (last.at && outline.events));
    const target =
      (event !== last.event && event) || moved || (follows && !event && outline.events);
    if (target) {
      lanes.reveal(target);
      list.reveal(target - 1);
    }
    if (event !== last.event) sought = event;
    last = { at, event };
    arrived();
  }

  function step(by) {
    const seq = route.event ? route.event + by : (route.at ?? lanes.firstInSight());
    if (seq >= 1 && seq <= outline.events) go({ event: seq }, { replace: true });
  }

  return { update, step };
}
