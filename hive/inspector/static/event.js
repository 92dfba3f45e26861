// One event in full, with the request of a turn and the chain of its causes.

import { fork } from "./actions.js";
import { ask, isFile, program } from "./api.js";
import { fill, h } from "./dom.js";
import { clock, counted } from "./format.js";
import { badge, button, empty, eventLine, fields, findingLink, section, toneOf } from "./parts.js";
import { route } from "./route.js";
import { travel } from "./scrubber.js";
import { drawVerdict } from "./verdict.js";

export async function loadEvent(seq, outline) {
  if (isFile) {
    const page = await ask(`pages/${Math.floor((seq - 1) / outline.page)}`);
    const mark = page?.marks[(seq - 1) % outline.page];
    if (!mark) throw new Error(`This session has no event ${seq}.`);
    return { mark };
  }
  const found = await ask(`events/${seq}`);
  const isVerdict = found.mark.type === "verdict.recorded";
  return { ...found, verdict: isVerdict && (await ask(`verdicts/${seq}`)) };
}

export function drawEvent({ mark, event, causes, has_more_causes, verdict }) {
  const marks = h(
    "p.marks",
    badge(mark.type, toneOf(mark)),
    mark.finding && findingLink(mark.finding),
    h("span.quiet", `by ${mark.actor} at ${clock(mark.time)}`),
  );
  if (!event) {
    const command = h("code", `${program} show ${route.session}:${mark.seq}`);
    return [marks, h("p.statement", mark.text), h("p.quiet", "For all of it, run ", command, ".")];
  }
  return [
    marks,
    h(
      ".actions",
      button("Go to this moment", () => travel(mark.seq)),
      button("Fork here", () => fork(mark.seq)),
    ),
    verdict ? drawVerdict(verdict, event.data.state) : fields(event.data),
    mark.type.startsWith("turn.") && request(mark.seq),
    h(
      "details",
      { id: "stored" },
      h("summary", "As JSON"),
      h("pre", JSON.stringify(event, null, 2)),
    ),
    section(
      "Caused by",
      causes.length > 0 && h(".chain", causes.map(eventLine)),
      has_more_causes && h("p.quiet", "Select the last one to follow the chain further."),
    ),
  ];
}

function request(seq) {
  const body = h("div", h("p.empty.waiting", "Rebuilding it…"));
  const ontoggle = ({ target }) =>
    target.open &&
    ask(`events/${seq}/request`).then(
      (sent) => fill(body, drawRequest(sent)),
      (error) => fill(body, empty(error.message)),
    );
  return h("details.request", { id: "request", ontoggle }, h("summary", "The exact request"), body);
}

function drawRequest({ model, max_output, thinking, system, tools, messages }) {
  const json = (value) => h("pre", JSON.stringify(value, null, 2));
  const message = ({ role, call, content, calls, native }) =>
    section(
      [role, call && ` ${call}`],
      content && h("pre", content),
      calls?.map(json),
      native && json(native),
    );
  return [
    fields({ model, max_output, thinking }),
    section("system", system && h("pre", system)),
    section(counted(tools.length, "tool"), json(tools)),
    messages.map(message),
  ];
}
