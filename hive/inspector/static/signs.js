// The shapes on the lanes: bars for turns and tools, symbols for other events, and arrows.

import { svg } from "./dom.js";
import { tone } from "./parts.js";
import { selection } from "./route.js";

const LETTER_PIXELS = 6.2;

/** Draw the events of `lanes`. `plane` maps a `seq` and an actor to positions: `{x, y, scale}`. */
export function drawSigns(marks, lanes, plane) {
  const [first, last] = [marks[0].seq, marks.at(-1).seq];
  const actors = new Set(lanes.map((lane) => lane.actor));
  const isNear = (mark) => actors.has(mark.actor);
  const life = ({ actor, from, until = last }) => {
    const [left, right] = [Math.max(from, first), Math.min(until, last)].map(plane.x);
    return left < right && svg("path.life", { d: `M${left} ${plane.y(actor)}H${right}` });
  };
  const arrivals = marks.filter((mark) => mark.from && (isNear(mark) || isNear(mark.from)));
  const stretches = spans(marks).filter((span) => isNear(span.mark));
  const moments = marks.filter((mark) => isNear(mark) && !mark.opens && !mark.closes);
  return [
    lanes.filter((lane) => lane.from).map(life),
    arrivals.map((mark) => arrow(mark, first, plane)),
    stretches.map((span) => bar(span, plane)),
    moments.map((mark) => sign(mark, plane)),
  ];
}

/** Pair each start with its end. If one of them is out of view, the bar runs to the edge. */
function spans(marks) {
  const [found, open] = [[], new Map()];
  let edge = marks[0].seq;
  const breakOff = (until) => {
    for (const start of open.values()) found.push({ mark: start, from: start.seq, until });
    open.clear();
  };
  for (const mark of marks) {
    const key = `${mark.actor} ${mark.opens ?? mark.closes}`;
    if (mark.opens) open.set(key, mark);
    if (mark.closes) {
      found.push({ mark, from: open.get(key)?.seq ?? edge, until: mark.seq });
      open.delete(key);
    }
    if (mark.closes_all) breakOff((edge = mark.seq));
  }
  breakOff(marks.at(-1).seq);
  return found;
}

function selectable(name, mark, ...shapes) {
  const attributes = {
    "data-item": mark.seq,
    "aria-current": String(mark.seq) === selection() && "true",
  };
  return svg(
    name,
    attributes,
    svg("title", `${mark.seq}  ${mark.actor}  ${mark.type}\n${mark.text}`),
    shapes,
  );
}

function bar({ mark, from, until }, { x, y, scale }) {
  const [left, middle] = [x(from - 0.5) + 0.5, y(mark.actor)];
  const width = (until - from + 1) * scale - 1;
  const hasRoom = mark.tool && mark.tool.length * LETTER_PIXELS + 8 < width;
  return selectable(
    `g.bar.${mark.tool ? "tool" : "turn"}.${mark.failed ? "failed" : ""}`,
    mark,
    svg("rect", { x: left, y: middle - 8, width, height: 16, rx: 3 }),
    hasRoom && svg("text", { x: left + 5, y: middle + 3.5 }, mark.tool),
  );
}

function sign(mark, { x, y, scale }) {
  const [cx, cy] = [x(mark.seq), y(mark.actor)];
  const name = `g.sign.${tone(mark.type)}`;
  if (mark.from) return selectable(name, mark, svg("circle", { cx, cy, r: 3.5 }));
  if (mark.type === "finding.proposed" || mark.type === "finding.retracted") {
    const diamond = svg("path", { d: `M${cx} ${cy - 7}l7 7-7 7-7-7z` });
    const label = scale >= 5 && svg("text", { x: cx, y: cy - 9 }, mark.finding);
    return selectable(name, mark, diamond, label);
  }
  const width = Math.min(Math.max(scale - 1, 1.5), 5);
  return selectable(
    name,
    mark,
    svg("rect", { x: cx - width / 2, y: cy - 5, width, height: 10, rx: 1 }),
  );
}

function arrow(mark, first, { x, y }) {
  const [x1, y1] = [x(Math.max(mark.from.seq, first - 100)), y(mark.from.actor)];
  const [x2, lane] = [x(mark.seq), y(mark.actor)];
  const way = lane >= y1 ? 1 : -1;
  const y2 = lane - 5 * way;
  const bend = Math.min(Math.abs(y2 - y1), 40) * way;
  return selectable(
    `g.arrow.${mark.type.startsWith("correction") ? "correction" : "delivery"}`,
    mark,
    svg("path", {
      d: `M${x1} ${y1}C${x1} ${y1 + bend} ${x2} ${y2 - bend * 1.2} ${x2} ${y2 - 4 * way}`,
    }),
    svg("path.head", { d: `M${x2} ${y2}l-3 ${-6 * way}h6z` }),
  );
}
