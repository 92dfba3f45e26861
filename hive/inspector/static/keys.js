// Keyboard shortcuts.

import { fork, retract } from "./actions.js";
import { isFile } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { go, route } from "./route.js";
import { travel } from "./scrubber.js";
import { openSearch } from "./search.js";
import { switchTheme } from "./shell.js";
import { keyOf, VIEWS } from "./views.js";

const moment = (outline) => route.at ?? outline.events;

// Each row has the keys, a description, and the action, which is told which key was pressed.
const EVERYWHERE = [
  [
    ["j", "k"],
    "Select the next or the previous item",
    ({ step }, key) => (step ?? stepItems)(key ? -1 : 1),
  ],
  [["Escape"], "Close the details", () => go({ event: null })],
  [["t"], "Light or dark", () => switchTheme()],
  [["?"], "These keys", () => showKeys()],
];

const SERVED = [
  [["/"], "Search, or go to an event or a finding", () => openSearch()],
  [
    ["[", "]"],
    "One event back or forward in time",
    ({ outline }, key) => travel(moment(outline) + (key ? 1 : -1)),
  ],
  [
    ["{", "}"],
    "Back or forward to a new finding or a retraction",
    ({ outline }, key) => leap(outline, key),
  ],
  [["n"], "Back to now", () => go({ at: null })],
  [
    ["r"],
    "Retract the selected finding",
    () => route.finding && !route.at && retract(route.finding),
  ],
  [["f"], "Fork from this moment", ({ outline }) => fork(moment(outline))],
];

const KEYS = isFile ? EVERYWHERE : [...SERVED, ...EVERYWHERE];

export function listenToKeys(state) {
  addEventListener("keydown", (press) => {
    // Many keyboards need Alt, or AltGr, for a bracket.
    const isShortcut = press.metaKey || (press.ctrlKey !== press.altKey && /^\w$/.test(press.key));
    if (isShortcut || !state().outline || document.querySelector("dialog[open]")) return;
    const view = Object.keys(VIEWS).find((name) => keyOf(name) === press.key);
    const [keys, , action] = KEYS.find(([keys]) => keys.includes(press.key)) ?? [];
    if (view) go({ view });
    else if (action) action(state(), keys.indexOf(press.key));
    else return;
    press.preventDefault();
  });
}

export function showKeys() {
  const row = ([keys, words]) =>
    h(
      "div",
      h(
        "dt",
        keys.map((key) => h("kbd", key)),
      ),
      h("dd", words),
    );
  openDialog(
    "Keys",
    h("h2", "Keys"),
    h("dl.keys", [[["1", "2", "…"], "Go to a view"], ...KEYS].map(row)),
  );
}

function leap(outline, isForward) {
  const [seqs, now] = [outline.milestones.map(([seq]) => seq), moment(outline)];
  travel(
    isForward
      ? (seqs.find((seq) => seq > now) ?? Infinity)
      : (seqs.findLast((seq) => seq < now) ?? 1),
  );
}

function stepItems(by) {
  const items = [...document.querySelectorAll("main [data-item]")];
  const current = items.findIndex((each) => each.ariaCurrent === "true");
  const next = items[current < 0 ? 0 : current + by];
  next?.click();
  next?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
