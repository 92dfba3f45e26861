// Virtual scrolling: only the visible rows are in the DOM, and only their pages are fetched.

import { Offline } from "./api.js";
import { fill, h } from "./dom.js";
import { notify } from "./dialog.js";

const SPARE_ROWS = 12;
const MOST_PAGES = 40;
const REQUESTS_AT_ONCE = 3;

/** A virtual list. `row(index)` returns an element, or nothing while its page is loading. */
export function virtualRows(height, row) {
  const sheet = h(".sheet");
  const element = h(".rows", { style: { "--row": `${height}px` } }, sheet);
  let shown = new Map();
  let count = 0;

  function draw() {
    const first = Math.max(0, Math.floor(element.scrollTop / height) - SPARE_ROWS);
    const end = Math.min(count, first + Math.ceil(element.clientHeight / height) + 2 * SPARE_ROWS);
    for (const [index, each] of shown) {
      if (index >= first && index < end) continue;
      each.remove();
      shown.delete(index);
    }
    for (let index = end - 1, below = null; index >= first; index--) {
      const each = shown.get(index) ?? row(index);
      if (!each) continue;
      if (!shown.has(index)) sheet.insertBefore(each, below).style.top = `${index * height}px`;
      shown.set(index, (below = each));
    }
  }

  element.addEventListener("scroll", draw, { passive: true });
  new ResizeObserver(draw).observe(element);
  return {
    element,
    draw,
    isAtEnd: () => element.scrollTop + element.clientHeight >= (count - 1) * height,
    resize(rows) {
      count = rows;
      sheet.style.height = `${count * height}px`;
      draw();
    },
    redraw() {
      fill(sheet);
      shown = new Map();
      draw();
    },
    reveal(index) {
      const offset = index * height - element.scrollTop;
      if (offset >= 0 && offset <= element.clientHeight - height) return;
      element.scrollTop = index * height - (element.clientHeight - height) / 2;
    },
  };
}

/** A cache of pages by number. A stale page is used until its replacement arrives. */
export function pageCache(load, arrived, isFinal = () => false) {
  const pages = new Map();
  const asked = new Set();
  let edition = 0;

  async function fetchPage(number) {
    const page = { edition, items: pages.get(number)?.items };
    asked.add(number);
    try {
      page.items = await load(number);
    } catch (error) {
      if (!(error instanceof Offline)) notify(error.message);
    }
    asked.delete(number);
    pages.delete(number);
    pages.set(number, page);
    if (pages.size > MOST_PAGES) pages.delete(pages.keys().next().value);
    arrived();
  }

  return {
    expire: () => edition++,
    get(number) {
      const page = pages.get(number);
      const isCurrent = page?.edition === edition || (page?.items && isFinal(page.items));
      if (!isCurrent && !asked.has(number) && asked.size < REQUESTS_AT_ONCE) fetchPage(number);
      return page?.items;
    },
  };
}
