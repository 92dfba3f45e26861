// Dialogs and temporary notices.

import { fill, h } from "./dom.js";
import { prose } from "./parts.js";

const NOTICE_MS = 7000;

export function notify(words) {
  const notice = h("p.notice", prose(words));
  document.getElementById("notices").append(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

export function openDialog(label, ...content) {
  const dialog = h("dialog", { "aria-label": label, closedby: "any" }, content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Show a form. `submit` gets its fields by name; if it fails, the form stays open as typed. */
export function openForm({ title, content, verb, kind = "primary", submit }) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = h(`button.${kind}`, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", h("h2", title), content, problem, h(".actions", cancel, confirm));
  const dialog = openDialog(title, form);
  form.querySelector("input")?.focus();
  form.addEventListener("submit", async (submission) => {
    submission.preventDefault();
    confirm.disabled = true;
    fill(confirm, `${verb}…`);
    fill(problem);
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      // Closing the dialog does not cancel the request, so its failure must still be shown.
      if (!dialog.open) notify(error.message);
      fill(problem, prose(error.message));
      fill(confirm, verb);
      confirm.disabled = false;
    }
  });
}

export const textField = (name, words, attributes = {}) =>
  h("label", words, h("input", { name, autocomplete: "off", ...attributes }));
