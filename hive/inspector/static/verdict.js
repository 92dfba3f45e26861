// One verdict: what the judge was shown, each answer's probability, and the user's label.

import { act } from "./api.js";
import { notify } from "./dialog.js";
import { h } from "./dom.js";
import { dollars, percent, said } from "./format.js";
import { fields, prose, section } from "./parts.js";

export const meter = (share) => h("span.meter", { style: { "--share": share } });

export function drawVerdict(verdict, state) {
  const { point, subject, judge, mode, decision, would_decide, ms, cost, error } = verdict;
  const chosen = { ...verdict.chosen };
  const names = Object.keys(verdict.questions);

  function choose(name, option, pressed) {
    chosen[name] = option;
    for (const each of pressed.parentNode.querySelectorAll("button"))
      each.ariaPressed = each === pressed;
    if (!names.every((each) => each in chosen)) return;
    act(`verdicts/${verdict.seq}/label`, { chosen }).catch((error) => notify(error.message));
  }

  const option = (name, [value, meaning]) => {
    const chance = verdict.probabilities?.[name]?.[value];
    const onclick = ({ currentTarget }) => choose(name, value, currentTarget);
    return h(
      "button.option",
      { title: meaning, "aria-pressed": String(chosen[name] === value), onclick },
      h("span", said(value)),
      meter(chance ?? 0),
      h("span.figure", chance != null && percent(chance)),
    );
  };
  const question = ([name, { instructions, options }]) =>
    h(
      ".question",
      h("p", prose(instructions)),
      Object.entries(options).map((each) => option(name, each)),
    );

  const hint =
    verdict.label == null
      ? `Click the right answer${names.length > 1 ? " to each question" : ""} to label it.`
      : `You labelled it: ${said(verdict.label)}.`;
  return [
    fields({
      point,
      subject,
      judge: `${judge}, ${Math.round(ms)} ms${cost >= 0.0001 ? `, ${dollars(cost)}` : ""}`,
      mode,
      "hive did": said(decision),
      "if it counted": mode === "shadow" ? said(would_decide) : null,
      error,
    }),
    section(
      "The question",
      Object.entries(verdict.questions).map(question),
      names.length > 0 && h("p.quiet", hint),
    ),
    section("The state", fields(state)),
  ];
}
