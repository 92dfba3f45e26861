// Dialogs and temporary notices.

import { fill, h } from "./dom.js";
import { prose } from "./parts.js";

const NOTICE_MS = 7000;

export function notify(words) {
  const notice = h("p.notice", prose(words));
  document.getElementById("notices").append(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

/** Show a notice with a link, which stays until it is used or closed, or another replaces it. */
export function offer(...content) {
  document.querySelector(".notice.offer")?.remove();
  const close = h("button.plain", { "aria-label": "Dismiss" }, "×");
  const onclick = ({ target }) => target.closest("a, button") && notice.remove();
  const notice = h("p.notice.offer", { onclick }, content, close);
  document.getElementById("notices").append(notice);
  return notice;
}

/** Show a dialog, in place of any other. A click beside it closes it. */
export function openDialog(label, ...content) {
  document.querySelector("dialog[open]")?.close();
  const dialog = h("dialog", { "aria-label": label }, content);
  let isBeside = false;
  dialog.addEventListener("mousedown", ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    isBeside = target === dialog && (x < left || x > right || y < top || y > bottom);
  });
  const onclick = (click) => {
    // The second half of the double click that opened it must neither confirm nor close it.
    if (click.detail > 1) {
      click.preventDefault();
      click.stopPropagation();
    } else if (isBeside && click.target === dialog) dialog.close();
  };
  dialog.addEventListener("click", onclick, { capture: true });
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
