// Draws the board's graph from the places that the server has worked out.

import { h, svg } from "./dom.js";
import { route } from "./route.js";

const [CARD, ROW] = [96, 108];
const CARD_SHARE = 0.82;

/** Of several links between two findings, the first of these is drawn. */
export const LINKS = ["supersedes", "contradicts", "settles", "builds_on", "supports"];

export function drawGraph({ findings, links, groups }, card) {
  const known = new Map(findings.map((each) => [each.id, each]));
  const weakestFirst = links.toSorted((a, b) => LINKS.indexOf(b[2]) - LINKS.indexOf(a[2]));
  const strongest = new Map(weakestFirst.map((link) => [`${link[0]} ${link[1]}`, link]));
  const from = Map.groupBy(strongest.values(), ([later]) => later);
  // A finding that is still to come keeps its place, as an outline.
  const node = (id) => (known.has(id) ? card(known.get(id)) : h(".card.unborn", id));
  const group = (places) =>
    drawGroup(
      places,
      Object.keys(places).flatMap((id) => from.get(id) ?? []),
      node,
    );
  return h(".graph", groups.map(group));
}

function drawGroup(places, links, node) {
  const [columns, rows] = [0, 1].map(
    (axis) => Math.max(...Object.values(places).map((at) => at[axis])) + 1,
  );
  const height = rows * ROW - (ROW - CARD);
  // Across, all is in percent, so that the graph stretches with the window.
  const column = 100 / (columns - 1 + CARD_SHARE);
  const width = column * CARD_SHARE;

  const ends = ([later, earlier]) => {
    const [[c1, r1], [c2, r2]] = [places[later], places[earlier]];
    // Links fan out along a card's edge, towards where they go.
    const lean = Math.max(Math.min((r1 - r2) * 20, CARD / 3), -CARD / 3);
    return [
      c1 * column,
      r1 * ROW + CARD / 2 - lean,
      c2 * column + width,
      r2 * ROW + CARD / 2 + lean,
    ];
  };
  const between = ([later, earlier]) => ({ "data-between": `${later} ${earlier}` });
  const curve = (link) => {
    const [x1, y1, x2, y2] = ends(link);
    const bend = (column - width) * 0.6;
    // One that passes other columns sags, so as to show between their cards.
    const sag = x1 - x2 > column && Math.abs(y1 - y2) < ROW ? ROW * 0.68 : 0;
    const d = `M${x1} ${y1}C${x1 - bend} ${y1 + sag} ${x2 + bend} ${y2 + sag} ${x2} ${y2}`;
    return svg(`path.link.${link[2]}`, { d, ...between(link) });
  };
  const head = (link) => {
    const [, , x, y] = ends(link);
    return svg(
      `svg.link.${link[2]}`,
      { x: `${x}%`, y, ...between(link) },
      svg("path.head", { d: "M0 0l9-4v8z" }),
    );
  };
  const placed = ([id, at]) =>
    h(
      ".node",
      { style: { left: `${at[0] * column}%`, top: `${at[1] * ROW}px`, width: `${width}%` } },
      node(id),
    );

  const curves = svg(
    "svg",
    { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none" },
    links.map(curve),
  );
  return h(
    columns > 1 ? ".group" : ".group.single",
    { style: { "--columns": columns, "--card": `${CARD}px`, height: `${height}px` } },
    svg("svg.links", { "aria-hidden": "true" }, curves, links.map(head)),
    Object.entries(places).map(placed),
  );
}

/** Bring out the links of the selected finding. */
export function traceSelection(root) {
  for (const link of root.querySelectorAll("[data-between]")) {
    const isAside =
      Boolean(route.finding) && !link.dataset.between.split(" ").includes(route.finding);
    link.classList.toggle("aside", isAside);
  }
}
