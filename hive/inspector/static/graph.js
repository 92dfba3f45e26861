// Draws the board's graph from the positions that the server has computed.

import { h, svg } from "./dom.js";
import { route } from "./route.js";

const [CARD, GAP] = [96, 14];
const ROW = CARD + GAP;
const CARD_SHARE = 0.82;

/** Of several links between two findings, the first of these is drawn. */
export const LINKS = ["supersedes", "contradicts", "settles", "builds_on", "supports"];

export function drawGraph({ findings, links, groups }, card) {
  const known = new Map(findings.map((each) => [each.id, each]));
  const weakestFirst = links.toSorted((a, b) => LINKS.indexOf(b[2]) - LINKS.indexOf(a[2]));
  const strongest = new Map(weakestFirst.map((link) => [`${link[0]} ${link[1]}`, link]));
  const from = Map.groupBy(strongest.values(), ([later]) => later);
  // A finding that does not exist yet at this event is drawn as an outline.
  const node = (id) => (known.has(id) ? card(known.get(id)) : h(".card.unborn", id));
  const columns = groups.reduce((most, places) => Math.max(most, extent(places, 0)), 1);
  const group = (places) => {
    const own = Object.keys(places).flatMap((id) => from.get(id) ?? []);
    return drawGroup(places, own, node, extent(places, 0) > 1 ? columns : 1);
  };
  return h(".graph", groups.map(group));
}

const extent = (places, axis) => Math.max(...Object.values(places).map((at) => at[axis])) + 1;

function drawGroup(places, links, node, columns) {
  const height = extent(places, 1) * ROW - GAP;
  // Horizontal positions are percentages, so that the graph stretches with the window.
  const column = 100 / (columns - 1 + CARD_SHARE);
  const width = column * CARD_SHARE;
  const placed = ([id, at]) => {
    const style = { left: `${at[0] * column}%`, top: `${at[1] * ROW}px`, width: `${width}%` };
    return h(".node", { style }, node(id));
  };
  const drawn = links.map((link) => drawLink(link, places, column, width));
  const stretched = { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none" };
  const [curves, heads] = [drawn.map(([curve]) => curve), drawn.map(([, head]) => head)];
  return h(
    columns > 1 ? ".group" : ".group.single",
    { style: { "--columns": columns, "--card": `${CARD}px`, height: `${height}px` } },
    svg("svg.links", { "aria-hidden": "true" }, svg("svg", stretched, curves), heads),
    Object.entries(places).map(placed),
  );
}

function drawLink([later, earlier, kind], places, column, width) {
  const [[from, fromRow], [to, toRow]] = [places[later], places[earlier]];
  // Links fan out along a card's edge, towards where they go.
  const slope = from - to > 1 ? 0 : fromRow - toRow;
  const lean = Math.max(Math.min(slope * 20, CARD / 3), -CARD / 3);
  const end = toRow * ROW + CARD / 2 + lean;
  let y = fromRow * ROW + CARD / 2 - lean;
  let d = `M${from * column} ${y}`;
  for (let passed = from - 1; passed >= to; passed--) {
    const next = passed === to ? end : gapNear((y + end) / 2, passed, places);
    const [right, middle] = [passed * column + width, passed * column + (width + column) / 2];
    d += `C${middle} ${y} ${middle} ${next} ${right} ${next}`;
    if (passed > to) d += `H${passed * column}`;
    y = next;
  }
  const between = { "data-between": `${later} ${earlier}` };
  const tip = { x: `${to * column + width}%`, y: end, ...between };
  return [
    svg(`path.link.${kind}`, { d, ...between }),
    svg(`svg.link.${kind}`, tip, svg("path.head", { d: "M0 0l9-4v8z" })),
  ];
}

/** Route a link between the cards of other columns, so that it does not seem to be theirs. */
function gapNear(y, column, places) {
  const rows = Object.values(places).flatMap((at) => (at[0] === column ? [at[1]] : []));
  const gaps = rows.map((row) => (row + 1) * ROW - GAP / 2);
  return gaps.reduce((best, gap) => (Math.abs(gap - y) < Math.abs(best - y) ? gap : best));
}

/** Highlight the links of the selected finding. */
export function traceSelection(root) {
  for (const link of root.querySelectorAll("[data-between]")) {
    const isAside =
      Boolean(route.finding) && !link.dataset.between.split(" ").includes(route.finding);
    link.classList.toggle("aside", isAside);
  }
}
