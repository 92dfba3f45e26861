// One verdict: what the judge was shown, each answer's probability, and the user's label.

import { act } from "./api.js";
import { notify } from "./dialog.js";
import { h } from "./dom.js";
import { dollars, percent, said } from "./format.js";
import { fields, prose, section } from "./parts.js";
import { route } from "./route.js";

export const meter = (share) => h("span.meter", { style: { "--share": share } });

export function drawVerdict(verdict, state) {
  const { point, subject, judge, mode, decision, would_decide, ms, cost, error } = verdict;
  const { session } = route;
  const names = Object.keys(verdict.questions);
  const buttons = [];
  let saved = verdict.chosen;
  let chosen = saved;

  function show(choices) {
    chosen = choices;
    for (const [button, name, value] of buttons) button.ariaPressed = chosen[name] === value;
  }

  async function choose(name, value) {
    const given = { ...chosen, [name]: value };
    if (!names.every((each) => each in given)) return show(given);
    try {
      await act(`verdicts/${verdict.seq}/label`, { chosen: given }, session);
      saved = given;
    } catch (error) {
      notify(`The label was not saved. ${error.message}`);
    }
    show(saved);
  }

  const option = (name, [value, meaning]) => {
    const chance = verdict.probabilities?.[name]?.[value];
    const onclick = ({ detail }) => detail < 2 && choose(name, value);
    const button = h(
      "button.option",
      { title: meaning, "aria-pressed": String(chosen[name] === value), onclick },
      h("span", said(value)),
      meter(chance ?? 0),
      h("span.figure", chance != null && percent(chance)),
    );
    buttons.push([button, name, value]);
    return button;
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
