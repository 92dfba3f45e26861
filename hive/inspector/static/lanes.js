// Draws a lane for each actor, with one step to the right for each event. Only what is near the
// visible part is drawn, so a turn or tool call appears only while one of its ends is near.

import { fill, h, svg } from "./dom.js";
import { clock, number } from "./format.js";
import { go, route } from "./route.js";
import { drawSigns } from "./signs.js";

const [NARROWEST, WIDEST] = [1.5, 40];
const BAND = 8;
const LONGEST_SHEET = 15e6;
const TICK_PIXELS = 130;
const MARGIN = 24;

export function createLanes(pages) {
  const [names, ruler, future, cursor] = [h(".names"), h(".ruler"), h(".future"), h(".cursor")];
  const drawing = svg("svg.drawing", { "aria-hidden": "true" });
  const field = h(".field", ruler, cursor, drawing, future);
  const element = h(".lanes", names, field);
  let outline, scale, chosen, height, named;
  let drawn = [];

  const x = (seq) => seq * scale + MARGIN / 2;
  const sight = () => element.clientWidth - names.offsetWidth;
  const seqAt = (pixels) => Math.min(Math.max(Math.round(pixels / scale), 1), outline.events);
  const fitting = (wanted) =>
    Math.min(Math.max(wanted, NARROWEST), WIDEST, LONGEST_SHEET / outline.events);

  function draw() {
    if (!outline) return;
    const edges = [element.scrollLeft - 200, element.scrollLeft + sight() + 200];
    const [first, last] = edges.map((edge) => Math.floor((seqAt(edge) - 1) / outline.page));
    const near = Array.from({ length: last - first + 1 }, (_, index) => pages.get(first + index));
    const [top, bottom] = [element.scrollTop, element.scrollTop + element.clientHeight];
    const band = [Math.floor(top / height / BAND), Math.ceil(bottom / height / BAND)];
    const wanted = [scale, first, named, ...band, ...near];
    const isDrawn =
      wanted.length === drawn.length && wanted.every((each, at) => each === drawn[at]);
    if (!isDrawn)
      redraw(near.filter(Boolean).flat(), outline.lanes.slice(band[0] * BAND, band[1] * BAND));
    drawn = wanted;
  }

  function redraw(marks, lanes) {
    const rows = new Map(outline.lanes.map((lane, index) => [lane.actor, (index + 0.5) * height]));
    // Coordinates start at the drawing's left edge, as SVG is inexact at millions of pixels.
    const left = (marks[0]?.seq ?? 0) * scale;
    Object.assign(drawing.style, {
      left: `${left}px`,
      width: `${x(marks.at(-1)?.seq ?? 0) - left + MARGIN}px`,
    });
    const plane = { x: (seq) => x(seq) - left, y: (actor) => rows.get(actor) ?? 0, scale };
    fill(drawing, marks.length > 0 && drawSigns(marks, lanes, plane));
    fill(ruler, ticks(marks));
  }

  function ticks(marks) {
    const every = [5, 10, 20, 50, 100, 200].find((step) => step * scale >= TICK_PIXELS) ?? 500;
    const tick = ({ seq, time }) =>
      h("span", { style: { left: `${x(seq)}px` } }, h("b", number(seq)), clock(time));
    return marks.filter(({ seq }) => seq % every === 0 || seq === 1).map(tick);
  }

  function layOut() {
    if (!outline) return;
    // Until the user zooms, a finished session fills the width if it can.
    const whole = (sight() - 2 * MARGIN) / outline.events;
    // The more bees there are, the more events pass during one turn.
    const usual = Math.min(60 / outline.lanes.length, 6);
    scale = fitting(chosen ?? (outline.status === "running" || whole < 1 ? usual : whole));
    field.style.width = `${x(outline.events) + MARGIN}px`;
    Object.assign(future.style, {
      left: `${x(route.at + 0.5)}px`,
      display: route.at ? "" : "none",
    });
    const isSelected = route.event && route.event <= outline.events;
    Object.assign(cursor.style, { left: `${x(route.event)}px`, display: isSelected ? "" : "none" });
    draw();
  }

  function zoom(factor, anchor = sight() / 2) {
    const seq = (element.scrollLeft + anchor) / scale;
    chosen = scale * factor;
    layOut();
    element.scrollLeft = seq * scale - anchor;
  }

  element.addEventListener("scroll", draw, { passive: true });
  new ResizeObserver(layOut).observe(element);
  element.addEventListener("wheel", (wheel) => {
    if (!wheel.ctrlKey) return;
    wheel.preventDefault();
    zoom(wheel.deltaY > 0 ? 0.9 : 1.1, wheel.clientX - names.getBoundingClientRect().right);
  });
  field.addEventListener("click", ({ target, clientX }) => {
    const seq = target.closest("[data-item]")?.dataset.item;
    go({ event: seq ? +seq : seqAt(clientX - field.getBoundingClientRect().left - MARGIN / 2) });
  });

  return {
    element,
    draw,
    zoom,
    isAtEnd: () => element.scrollLeft + element.clientWidth >= element.scrollWidth - 2 * MARGIN,
    firstInSight: () => seqAt(element.scrollLeft),
    update(next) {
      outline = next;
      height = outline.lanes.length > 16 ? 24 : 34;
      element.style.setProperty("--lane", `${height}px`);
      if (named !== (named = JSON.stringify(outline.lanes))) fill(names, outline.lanes.map(name));
      layOut();
    },
    reveal(seq) {
      const offset = x(seq) - element.scrollLeft;
      if (offset < MARGIN || offset > sight() - MARGIN) element.scrollLeft = x(seq) - sight() / 2;
    },
    revealLane(actor) {
      const top = outline.lanes.findIndex((lane) => lane.actor === actor) * height;
      const room = element.clientHeight - ruler.offsetHeight - height;
      if (top < element.scrollTop || top > element.scrollTop + room)
        element.scrollTop = top - room / 2;
    },
  };
}

const name = ({ actor, role, focus }) => h("div", { title: focus }, h("b", actor), h("span", role));
