// Finds text in a session's events, and goes straight to "#41" or "F2".

import { ask } from "./api.js";
import { openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { button, empty, eventLine } from "./parts.js";
import { coalesced } from "./refresh.js";
import { link, route } from "./route.js";

const SHORTEST = 3;

export function openSearch() {
  const { session } = route;
  const input = h("input", {
    "aria-label": "Search",
    placeholder: "Any text, an event as #41, or a finding as F2",
  });
  const [jump, found] = [h("div"), h("div")];
  const results = h(".results", jump, found);
  const dialog = openDialog("Search", input, results);
  dialog.classList.add("search");
  const outline = ask("outline").catch(() => null);
  // A result's link is relative to the session that is shown.
  addEventListener("popstate", () => dialog.close(), { once: true });
  let wantsFirst = false;

  async function page(text, after) {
    try {
      const { matches, has_more } = await ask("search", { text, after }, session);
      const more = button("Show more", async () => {
        more.disabled = true;
        const next = await page(text, matches.at(-1).seq);
        more.replaceWith(next);
        next.querySelector("a")?.focus();
      });
      const none = !matches.length && empty("No event holds that.");
      return h("div", matches.map(hit), has_more && more, none);
    } catch (error) {
      return empty(error.message);
    }
  }

  const search = coalesced(async (text) => {
    const target = destination(text, await outline);
    const isSearched = text.length >= SHORTEST;
    fill(jump, target && h("a.line", link(target.changes), target.words));
    fill(found, isSearched && h("p.empty.waiting", "Searching…"));
    // A bare number may be a status code, so Enter goes to that event only if no text has it.
    if (wantsFirst && target?.isPlain && text === input.value.trim()) return jump.firstChild.click();
    if (isSearched) fill(found, await page(text, 0));
    if (!wantsFirst || text !== input.value.trim()) return;
    wantsFirst = false;
    (found.querySelector("a") ?? jump.querySelector("a"))?.click();
  });

  input.addEventListener("input", () => {
    wantsFirst = false;
    search(input.value.trim());
  });
  results.addEventListener("click", ({ target }) => target.closest("a") && dialog.close());
  dialog.addEventListener("keydown", (press) => {
    const stops = [input, ...results.querySelectorAll("a, button")];
    const by = { ArrowDown: 1, ArrowUp: -1 }[press.key];
    if (by) stops[stops.indexOf(document.activeElement) + by]?.focus();
    else if (press.key === "Enter" && press.target === input) {
      wantsFirst = true;
      search(input.value.trim());
    } else return;
    press.preventDefault();
  });
}

function hit(match) {
  const [line, [before, text, after]] = [eventLine(match), match.excerpt];
  fill(line.querySelector(".words"), before, h("mark", text), after);
  return line;
}

/** The event or finding that a text names, if the session has it. */
function destination(text, outline) {
  const [, sign, digits] = /^([f#]?)([1-9]\d*)$/i.exec(text) ?? [];
  if (!digits || !outline) return null;
  if (sign.toUpperCase() !== "F") {
    const changes = { event: +digits };
    return +digits <= outline.events && { changes, words: `Go to event ${digits}`, isPlain: !!sign };
  }
  const findings = outline.milestones.filter(([, type]) => type === "finding.proposed").length;
  const changes = { finding: `F${digits}` };
  return +digits <= findings && { changes, words: `Go to finding F${digits}`, isPlain: true };
}
