// Starts the page, and updates each part of it when the URL or the store changes.

import { ask, isFile, Offline, watch } from "./api.js";
import { fill, h } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { updatePanel } from "./panel.js";
import { empty, prose } from "./parts.js";
import { coalesced } from "./refresh.js";
import { follow, go, route, selection } from "./route.js";
import { updateScrubber } from "./scrubber.js";
import { sessions } from "./sessions.js";
import { showConnection, updateShell } from "./shell.js";
import { currentView } from "./views.js";

const main = document.getElementById("view");

let latest = null;
let outline = null;
let isStale = true;
let mounted = {};

const refresh = coalesced(async () => {
  if (!route.session && !latest) return;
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

function draw() {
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

/** If the session cannot be shown, list the others. */
function explain(words) {
  [mounted, outline] = [{}, null];
  updateShell(null);
  for (const id of ["panel", "time"]) document.getElementById(id).hidden = true;
  if (isFile || !latest) return fill(main, empty(words));
  const others = h(".view");
  sessions(others).update();
  others.prepend(h("p.callout.red.unopened", { role: "alert" }, prose(words)));
  fill(main, others);
}

function storeChanged(newest) {
  [latest, isStale] = [newest, true];
  showConnection(null);
  if (!latest) explain("No session yet. Start one with `hive run`, and it opens here.");
  refresh();
}

follow(refresh);
listenToKeys(() => ({ outline, step: mounted.step }));
if (isFile) ask("outline").then(({ session }) => storeChanged(session));
else watch(storeChanged, showConnection);
