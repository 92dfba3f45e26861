// The lessons, with where each came from and how often it was followed.

import { act, askThen } from "./api.js";
import { notify, openForm, textField } from "./dialog.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { badge, button, empty, eventLine, heading, prose, section } from "./parts.js";
import { drawn } from "./refresh.js";
import { link } from "./route.js";

const MOST_SHOWN = 300;

export function lessons(root) {
  const body = h(".scroller");
  fill(root, heading("Lessons", h("span.quiet", "What later sessions are told.")), body);
  // A user-wide lesson is in another store, and the page is not notified of changes there.
  const update = drawn(
    body,
    () => askThen("lessons"),
    (data) => draw(data, () => update()),
  );
  return { update };
}

function draw({ lessons, uses }, changed) {
  if (!lessons.length && !uses.length) {
    return empty("No lesson yet. State a rule in a session, or run hive lessons add.");
  }
  const group = (status) => {
    const some = lessons.filter((each) => each.status === status).reverse();
    const rest = some.length > MOST_SHOWN && h("p.quiet", "hive lessons lists the older ones.");
    return section(
      status,
      some.slice(0, MOST_SHOWN).map((each) => lesson(each, changed)),
      rest,
    );
  };
  return h(
    ".sections",
    ["active", "retired"].map(group),
    section("In this session", uses.map(eventLine)),
  );
}

function lesson({ id, text, status, scope, author, source, reason, use }, changed) {
  const counts = Object.entries(use).filter(([, count]) => count);
  const retire = () =>
    openForm({
      title: `Retire ${id}?`,
      content: [h("p", text), textField("reason", "Reason (optional)")],
      verb: "Retire",
      submit: (given) => act(`lessons/${id}/retire`, given).then(changed),
    });
  const restore = () =>
    act(`lessons/${id}/restore`).then(changed, (error) => notify(error.message));
  return h(
    `article.box.lesson.${status}`,
    h(
      "header",
      h("b.id", id),
      scope === "user" && badge("every repository"),
      h(
        "span.quiet",
        `from ${author === "user" ? "you" : author}`,
        source && [" at ", place(source)],
      ),
      h(".actions", status === "active" ? button("Retire…", retire) : button("Restore", restore)),
    ),
    h("p.statement", prose(text)),
    h(
      "p.quiet",
      reason ??
        (counts.map(([name, count]) => `${name} ${number(count)}`).join(" · ") || "Not used yet"),
    ),
  );
}

const place = ({ session, seq, pruned }) =>
  pruned
    ? `${session}:${seq}, which is pruned`
    : h("a", link({ session, event: seq }), `${session}:${seq}`);
