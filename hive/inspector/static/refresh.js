// Keeps a part of the page up to date without flicker, and without a queue of requests.

import { Offline } from "./api.js";
import { fill, h } from "./dom.js";
import { empty } from "./parts.js";

/** Wrap a job so that it never overlaps itself. Calls during a run cause one more run. */
export function coalesced(job) {
  let isRunning = false;
  let next = null;
  return async (...given) => {
    next = given;
    if (isRunning) return;
    isRunning = true;
    try {
      while (next) {
        const taken = next;
        next = null;
        await job(...taken);
      }
    } finally {
      isRunning = false;
    }
  };
}

/** Wrap an action so that a call is dropped while another runs, as in a double click. */
export function once(action) {
  let isRunning = false;
  return async (...given) => {
    if (isRunning) return;
    isRunning = true;
    try {
      await action(...given);
    } finally {
      isRunning = false;
    }
  };
}

/** Redraw `root` only if what `load` returns is new, so scrolling and selected text survive. */
export function drawn(root, load, draw) {
  let last;
  fill(root, h("p.empty.waiting", "Reading the log…"));
  return coalesced(async (outline) => {
    root.ariaBusy = true;
    try {
      const data = await load(outline);
      const print = JSON.stringify(data);
      if (print !== last) keepingPlace(root, () => fill(root, draw(data, outline)));
      last = print;
    } catch (error) {
      if (error instanceof Offline) return;
      last = null;
      fill(root, empty(error.message));
    } finally {
      root.ariaBusy = null;
    }
  });
}

function keepingPlace(root, redraw) {
  const { scrollTop, scrollLeft } = root;
  const opened = new Set([...root.querySelectorAll("details[open]")].map((each) => each.id));
  redraw();
  for (const each of root.querySelectorAll("details[id]")) each.open ||= opened.has(each.id);
  root.scrollTo(scrollLeft, scrollTop);
}
