// The lessons, with where each came from and how often it was followed.

import { askThen, listLessons, post } from "./api.js";
import { notify, openForm, textField } from "./dialog.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { badge, button, empty, eventLine, heading, prose, section } from "./parts.js";
import { drawn, once } from "./refresh.js";
import { link } from "./route.js";

const MOST_SHOWN = 300;

/** `update` takes no outline if there is no session to show. */
export function lessons(root) {
  const body = h(".scroller");
  fill(root, heading("Lessons", h("span.quiet", "What later sessions are told.")), body);
  const load = async (outline) => ({
    ...(await listLessons()),
    uses: outline ? (await askThen("lessons")).uses : [],
  });
  // A user-wide lesson is in another store, and the page is not notified of changes there.
  const update = drawn(body, load, (data, outline) => draw(data, () => update(outline)));
  return { update };
}

const standing = ({ status, set_aside_by }) =>
  status === "active" && set_aside_by ? "set aside" : status;

function draw({ lessons, uses, warnings }, changed) {
  const group = (status) => {
    const some = lessons.filter((each) => standing(each) === status).reverse();
    const rest = some.length > MOST_SHOWN && h("p.quiet", "hive lessons lists the older ones.");
    return section(
      status,
      some.slice(0, MOST_SHOWN).map((each) => lesson(each, changed)),
      rest,
    );
  };
  return h(
    ".sections",
    warnings.map((each) => h("p.callout.amber", { role: "alert" }, prose(each))),
    !lessons.length && empty("No lesson yet. State a rule in a session, or run hive lessons add."),
    ["active", "set aside", "retired"].map(group),
    section("In this session", uses.length > 0 && h(".chain", uses.map(eventLine))),
  );
}

function lesson(shown, changed) {
  const { id, text, status, scope, author, source, reason, use, set_aside_by } = shown;
  const isSetAside = standing(shown) === "set aside";
  const counts = Object.entries(use).filter(([, count]) => count);
  const retire = () =>
    openForm({
      title: `Retire ${id}?`,
      content: [h("p", text), textField("reason", "Reason (optional)")],
      verb: "Retire",
      submit: (given) => post(`lessons/${id}/retire`, given).then(changed),
    });
  const restore = once(() =>
    post(`lessons/${id}/restore`).then(changed, (error) => notify(error.message)),
  );
  return h(
    `article.box.lesson.${isSetAside ? "retired" : status}`,
    h(
      "header",
      h("b.id", id),
      scope === "user" && badge("every repository"),
      isSetAside && badge(`set aside here by ${set_aside_by}`, "amber"),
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
