// Finds text in a session's events, and goes straight to "41" or "F2".

import { ask } from "./api.js";
import { openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { empty, eventLine } from "./parts.js";
import { coalesced } from "./refresh.js";
import { link } from "./route.js";

const SHORTEST = 3;

export function openSearch() {
  const input = h("input", {
    "aria-label": "Search",
    placeholder: "Any text, an event's number, or F2",
  });
  const [jump, found] = [h("div"), h("div")];
  const results = h(".results", jump, found);
  const dialog = openDialog("Search", input, results);
  dialog.classList.add("search");

  const search = coalesced(async (text) => {
    if (text.length < SHORTEST) return fill(found);
    fill(found, h("p.empty.waiting", "Searching…"));
    try {
      const { matches, has_more } = await ask("search", { text });
      const note = has_more
        ? `These are the first ${matches.length}.`
        : !matches.length && "No event holds that.";
      fill(found, matches.map(eventLine), note && empty(note));
    } catch (error) {
      fill(found, empty(error.message));
    }
  });

  input.addEventListener("input", () => {
    fill(jump, shortcut(input.value.trim()));
    search(input.value.trim());
  });
  results.addEventListener("click", ({ target }) => target.closest("a") && dialog.close());
  dialog.addEventListener("keydown", (press) => {
    const stops = [input, ...results.querySelectorAll("a")];
    const by = { ArrowDown: 1, ArrowUp: -1 }[press.key];
    if (by) stops[stops.indexOf(document.activeElement) + by]?.focus();
    else if (press.key === "Enter" && press.target === input) stops[1]?.click();
    else return;
    press.preventDefault();
  });
}

function shortcut(text) {
  const id = text.toUpperCase();
  if (/^F[1-9]\d*$/.test(id)) return h("a.line", link({ finding: id }), `Go to finding ${id}`);
  return /^[1-9]\d*$/.test(id) && h("a.line", link({ event: +id }), `Go to event ${id}`);
}
