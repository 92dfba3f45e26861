// The details of the selected event or finding.

import { isFile } from "./api.js";
import { notify } from "./dialog.js";
import { fill, h } from "./dom.js";
import { drawEvent, loadEvent } from "./event.js";
import { drawFinding, loadFinding } from "./finding.js";
import { number } from "./format.js";
import { button } from "./parts.js";
import { drawn } from "./refresh.js";
import { go, route, selection } from "./route.js";

const panel = document.getElementById("panel");
let shown = {};

export function updatePanel(outline) {
  const { event, finding } = route;
  const name = selection() && `${route.session}:${selection()}`;
  panel.hidden = !name;
  if (name && name !== shown.name) {
    const body = h(".body");
    const close = h(
      "button.close",
      { "aria-label": "Close", onclick: () => go({ event: null }) },
      "×",
    );
    const title = h("h2", event ? `Event ${number(event)}` : `Finding ${finding}`);
    fill(panel, h("header", title, !isFile && button("Copy link", copyLink, "plain"), close), body);
    const update = event
      ? drawn(body, (outline) => loadEvent(event, outline), drawEvent)
      : drawn(body, () => loadFinding(finding), drawFinding);
    shown = { name, update };
  }
  if (name) shown.update(outline);
}

const copyLink = () =>
  navigator.clipboard.writeText(location.href).then(
    () => notify("The link is copied."),
    () => notify("The browser refused. Copy the link from its address bar."),
  );
