// The slider that moves every view to an event.

import { fork } from "./actions.js";
import { isFile } from "./api.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { button, tone } from "./parts.js";
import { go, route } from "./route.js";

const TICKS = 400;

const bar = document.getElementById("time");
const ticks = h(".ticks");
const place = h("output.place");
const slider = h("input", {
  type: "range",
  min: 1,
  "aria-label": "Time travel",
  oninput: () => travel(slider.valueAsNumber),
});
const now = button("Back to now", () => go({ at: null }), "now");
let length = 0;
let ticked;

fill(
  bar,
  place,
  h(".track", ticks, slider),
  now,
  button("Fork here", () => fork(route.at ?? length)),
);

export const travel = (seq) =>
  go({ at: seq < length ? Math.max(seq, 1) : null }, { replace: true });

export function updateScrubber({ session, events, milestones, status }) {
  bar.hidden = isFile;
  length = slider.max = events;
  slider.value = route.at ?? events;
  now.disabled = !route.at;
  bar.classList.toggle("past", Boolean(route.at));
  bar.style.setProperty("--share", share(route.at ?? events));
  const present = status === "running" ? "Live" : "Now";
  fill(
    place,
    h("b", route.at ? "Past" : present),
    ` ${number(route.at ?? events)} of ${number(events)}`,
  );
  if (ticked === (ticked = `${session}:${events}`)) return;
  // Ticks that would fall on one pixel are drawn once.
  const places = new Map(milestones.map(([seq, type]) => [Math.round(share(seq) * TICKS), type]));
  fill(
    ticks,
    [...places].map(([at, type]) =>
      h(`i.${tone(type)}`, { style: { left: `${(at / TICKS) * 100}%` } }),
    ),
  );
}

const share = (seq) => (seq - 1) / Math.max(length - 1, 1);
