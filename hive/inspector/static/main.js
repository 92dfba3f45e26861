// Starts the page, and updates each part of it when the URL or the store changes.

import { ask, isFile, Locked, Offline, watch } from "./api.js";
import { offer } from "./dialog.js";
import { fill, h } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { lessons } from "./lessons.js";
import { updatePanel } from "./panel.js";
import { empty, prose } from "./parts.js";
import { coalesced } from "./refresh.js";
import { follow, go, link, route, selection } from "./route.js";
import { updateScrubber } from "./scrubber.js";
import { sessions } from "./sessions.js";
import { showConnection, updateShell } from "./shell.js";
import { currentView } from "./views.js";

const main = document.getElementById("view");

let latest;
let count = 0;
let announced = {};
let outline = null;
let isStale = true;
let mounted = {};

const refresh = coalesced(async () => {
  if (latest === null) return explain("No session yet. Start one with `hive run`, and it opens here.");
  if (!latest) return;
  if (!route.session) return go({ ...route, session: latest }, { replace: true });
  try {
    if (isStale || outline?.session !== route.session) await readOutline();
  } catch (error) {
    isStale = true;
    if (!(error instanceof Offline)) explain(error.message);
    return;
  }
  if (outline.session !== route.session) return;
  if (route.at > outline.events) go({ at: null }, { replace: true });
  else draw();
});

async function readOutline() {
  const [before, asked] = [outline?.session, route.session];
  isStale = false;
  outline = await ask("outline");
  // The URL may have only a prefix of the session's id.
  if (route.session === asked && asked !== outline.session) {
    go({ ...route, session: outline.session }, { replace: true });
  }
  if (outline.session !== before) dispatchEvent(new Event("session-opened"));
}

/** What is drawn of one session must take no click once the URL names another. */
function freeze(isFrozen) {
  for (const id of ["view", "panel", "time"]) document.getElementById(id).inert = isFrozen;
}

function draw() {
  freeze(false);
  if (announced.session === route.session) announced.notice.remove();
  const view = currentView(outline);
  const name = `${route.session}/${view.name}`;
  if (mounted.name !== name) {
    const root = h(`.view.${view.name}`, { tabindex: -1 });
    fill(main, root);
    mounted = { name, ...view.mount(root) };
  }
  updateShell(outline);
  updateScrubber(outline);
  updatePanel(outline);
  mounted.update(outline);
  for (const each of document.querySelectorAll("[data-item]")) {
    each.ariaCurrent = each.dataset.item === selection() ? "true" : null;
  }
}

/** If no session can be shown, show what needs none: the lessons, or the list of the others. */
function explain(words) {
  const name = route.view === "lessons" ? "lessons" : "sessions";
  const isShown = mounted.name === `${name} ${words}`;
  outline = null;
  freeze(false);
  updateShell(null);
  for (const id of ["panel", "time"]) document.getElementById(id).hidden = true;
  if (isFile || latest === undefined || (!latest && name === "sessions")) {
    mounted = {};
    return fill(main, empty(words));
  }
  if (!isShown) {
    const root = h(`.view.${name}`);
    mounted = { name: `${name} ${words}`, ...{ lessons, sessions }[name](root) };
    if (latest) root.prepend(h("p.callout.red.unopened", { role: "alert" }, prose(words)));
    fill(main, root);
  }
  mounted.update();
}

function storeChanged(newest, sessions) {
  // Pruning changes the latest session too, and the first one opens by itself.
  if (latest && newest !== latest && sessions >= count && newest !== route.session) {
    const open = h("a", link({ session: newest, view: null }), "Open it");
    announced = { session: newest, notice: offer(prose(`Session \`${newest}\` has started.`), open) };
  }
  [latest, count, isStale] = [newest, sessions, true];
  showConnection(null);
  refresh();
}

function storeLost(error) {
  if (!(error instanceof Locked)) return showConnection(error);
  latest = undefined;
  showConnection(null);
  explain(error.message);
}

const current = () => (outline?.session === route.session ? outline : null);

follow(() => {
  freeze(Boolean(outline) && !current());
  refresh();
});
listenToKeys(() => ({ outline: current(), step: mounted.step }));
if (isFile) ask("outline").then(({ session }) => storeChanged(session));
else watch(storeChanged, storeLost);
