// What one actor said and was told, up to the slider's event.

import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { button, empty, heading, tone } from "./parts.js";
import { drawn } from "./refresh.js";
import { item, link, route } from "./route.js";

export function transcripts(root) {
  const [list, body] = [h("nav.actors", { "aria-label": "Actors" }), h(".scroller")];
  let actor, listed, shown;
  let pages = 1;
  fill(root, heading("Transcripts"), h(".split", list, body));

  async function load() {
    const found = { actor, messages: [], has_earlier: true };
    for (let page = 0, at = route.at; page < pages && found.has_earlier; page++) {
      const { messages, has_earlier } = await ask(`transcripts/${found.actor}`, { at });
      Object.assign(found, { messages: [...messages, ...found.messages], has_earlier });
      at = messages[0]?.seq - 1;
    }
    return found;
  }

  const redraw = drawn(body, load, (found, outline) => {
    const showEarlier = () => {
      pages++;
      redraw(outline);
    };
    const follows =
      shown !== found.actor || body.scrollTop + body.clientHeight >= body.scrollHeight - 40;
    if (follows) queueMicrotask(() => (body.scrollTop = body.scrollHeight));
    shown = found.actor;
    if (!found.messages.length) return empty(`${found.actor} has not been asked anything yet.`);
    return h(
      ".conversation",
      found.has_earlier && button("Show earlier messages", showEarlier),
      found.messages.map(message),
    );
  });

  function update(outline) {
    const speakers = outline.lanes.filter((lane) => lane.role || lane.actor === "queen");
    const wanted =
      speakers.find((lane) => lane.actor === route.actor) ?? speakers[1] ?? speakers[0];
    if (actor !== (actor = wanted.actor)) pages = 1;
    if (listed !== (listed = `${actor} ${speakers.length}`))
      fill(
        list,
        speakers.map((each) => entry(each, actor)),
      );
    redraw(outline);
  }

  return { update };
}

const entry = ({ actor, role, focus }, current) =>
  h(
    "a",
    { ...link({ actor }), "aria-current": actor === current && "page" },
    h("b", actor),
    h("span.quiet", role),
    h("p", focus),
  );

function message({ seq, type, text, is_cut, calls, failed }) {
  const kind = { "turn.completed": "own", "tool.returned": "result" }[type] ?? "told";
  const title = { own: "Turn", result: failed ? "Failure" : "Result" }[kind] ?? type;
  return h(
    `.message.${kind}.${failed ? "red" : tone(type)}`,
    h("a", item({ event: seq }), h("b", title), h("span.seq", seq)),
    text && h(kind === "result" ? "pre" : "p", text, is_cut && "\n… Select it to see the rest."),
    calls.map((call) => h("code.call", call)),
  );
}
