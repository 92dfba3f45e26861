// The user's actions: retract, restore, fork, approve and deny.

import { act, ask } from "./api.js";
import { notify, openForm, textField } from "./dialog.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { badge, section } from "./parts.js";
import { go } from "./route.js";

export async function retract(id) {
  const effect = await ask(`findings/${id}/preview`).catch((error) => notify(error.message));
  if (!effect) return;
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
      section("Findings that change", effect.affected.map(moved)) ||
        h("p.quiet", "No other finding changes."),
      section("Copies in later sessions, which follow it", chips(effect.copies)),
      section("Patches that are then flagged", chips(effect.patches)),
      section(
        effect.live ? "Corrected before their next turn" : "Holders, who are corrected on resuming",
        chips(effect.holders),
      ),
      textField("reason", "Reason, which every holder is told", { required: true }),
    ],
    verb: "Retract",
    kind: "danger",
    submit: async (given) => announce(await act(`findings/${id}/retract`, given)),
  });
}

export const restore = (id) =>
  act(`findings/${id}/restore`).then(announce, (error) => notify(error.message));

function announce({ finding, status, live, lessons }) {
  if (lessons.length) notify(`The lessons drawn from it follow: ${lessons.join(", ")}.`);
  notify(`${finding} is ${status}.${live ? "" : " Run `hive resume` to correct its holders."}`);
}

export function fork(seq, without = "") {
  openForm({
    title: `Fork at event ${number(seq)}`,
    content: [
      h(
        "p.quiet",
        "A new session shares everything up to here and goes on by itself, with this one's " +
          "models and permissions and a budget of its own. It runs for as long as hive ui " +
          "does, and stops if it needs your approval.",
      ),
      textField("instruction", "Instruction for the queen and the bees (optional)"),
      textField("retract", "Finding to retract in the fork (optional)", {
        value: without,
        placeholder: "F2",
      }),
    ],
    verb: "Fork",
    submit: async (given) => go({ session: (await act(`events/${seq}/fork`, given)).session }),
  });
}

/** `evidence` is the hash of what the user saw. The answer is refused if that has changed. */
export function answer(id, about, yes, evidence) {
  const verb = yes ? "Approve" : "Deny";
  openForm({
    title: `${verb} ${id}?`,
    content: [h("pre", about), textField("reason", "Reason (optional)")],
    verb,
    kind: yes ? "primary" : "danger",
    async submit({ reason }) {
      const { live } = await act(`answers/${id}`, { yes, reason, evidence });
      notify(
        `${id} is ${yes ? "approved" : "denied"}.${live ? "" : " Run `hive resume` to go on."}`,
      );
    },
  });
}
