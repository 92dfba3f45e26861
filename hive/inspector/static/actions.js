// The user's actions: retract, restore, fork, approve and deny.
// Each keeps the session that it began in, as Back can show another behind an open dialog.

import { act, ask, program } from "./api.js";
import { notify, openForm, textField } from "./dialog.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { badge, prose, section } from "./parts.js";
import { once } from "./refresh.js";
import { go, route } from "./route.js";

export const retract = once(async (id) => {
  const { session } = route;
  const effect = await ask(`findings/${id}/preview`).catch((error) => notify(error.message));
  if (!effect || session !== route.session) return;
  const chips = (names) =>
    names.length > 0 &&
    h(
      "p.chips",
      names.map((name) => h("span.chip", name)),
    );
  const moved = (each) =>
    h(".line", h("b.id", each.id), badge(each.status), h("span.words", each.text));
  openForm({
    title: `Retract ${id}?`,
    content: [
      whose(session),
      h("p.statement", prose(effect.text)),
      section("Findings that change", effect.affected.map(moved)) ||
        h("p.quiet", "No other finding changes."),
      section("Copies in later sessions, which follow it", chips(effect.copies)),
      section("Patches that are then flagged", chips(effect.patches)),
      section("Lessons drawn from it, which follow it", chips(effect.lessons)),
      section(
        effect.live ? "Corrected before their next turn" : "Holders, who are corrected on resuming",
        chips(effect.holders),
      ),
      textField("reason", "Reason, which every holder is told", { required: true }),
    ],
    verb: "Retract",
    kind: "danger",
    submit: async (given) => announce(await act(`findings/${id}/retract`, given, session)),
  });
});

export const restore = once((id) =>
  act(`findings/${id}/restore`).then(announce, (error) => notify(error.message)),
);

const whose = (session) => h("p.quiet", "In session ", h("code", session));

function announce({ session, finding, status, live, resumable, lessons }) {
  if (lessons.length) notify(`The lessons drawn from it follow: ${lessons.join(", ")}.`);
  const next =
    live || !resumable ? "" : ` Run \`${program} resume ${session}\` to correct its holders.`;
  notify(`${finding} is ${status}.${next}`);
}

export function fork(seq, without = "") {
  const { session } = route;
  openForm({
    title: `Fork at event ${number(seq)}`,
    content: [
      whose(session),
      h(
        "p.quiet",
        "A new session shares everything up to here and goes on by itself, with this one's " +
          "models and permissions and a budget of its own. It runs for as long as hive ui " +
          "does, and stops if it needs your approval. A chat goes on in your checkout, and asks " +
          "before it overwrites what has changed there since.",
      ),
      textField("instruction", "Instruction for the queen and the bees (optional)"),
      textField("retract", "Finding to retract in the fork (optional)", {
        value: without,
        placeholder: "F2",
      }),
    ],
    verb: "Fork",
    async submit(given) {
      go({ session: (await act(`events/${seq}/fork`, given, session)).session });
    },
  });
}

/** `evidence` is the hash of what the user saw. The answer is refused if that has changed. */
export function answer(id, about, yes, evidence) {
  const { session } = route;
  const verb = yes ? "Approve" : "Deny";
  openForm({
    title: `${verb} ${id}?`,
    content: [whose(session), h("pre", about), textField("reason", "Reason (optional)")],
    verb,
    kind: yes ? "primary" : "danger",
    async submit({ reason }) {
      const { live } = await act(`answers/${id}`, { yes, reason, evidence }, session);
      const next = live ? "" : ` Run \`${program} resume ${session}\` to go on.`;
      notify(`${id} is ${yes ? "approved" : "denied"}.${next}`);
    },
  });
}
