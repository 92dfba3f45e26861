// The ledger: each verdict with its probability, and what a shadow verdict would have decided.

import { askThen } from "./api.js";
import { fill, h } from "./dom.js";
import { number, percent, said } from "./format.js";
import { badge, choices, empty, heading } from "./parts.js";
import { go, item, route } from "./route.js";
import { pageCache, virtualRows } from "./rows.js";
import { meter } from "./verdict.js";

const ROW = 50;
const FILTERS = {
  all: "All",
  shadow: "Shadow",
  differs: "Would differ",
  unsure: "Unsure",
  labelled: "Labelled",
};
const COLUMNS = {
  point: "Point",
  answer: "Judge said",
  chance: "Probability",
  did: "hive did",
  would: "In shadow",
  label: "Label",
};

export function judges(root) {
  const [head, none] = [
    h("div"),
    empty("No verdict here. A session records one whenever it asks a judge."),
  ];
  let outline, asked, headed, tally;

  const pages = pageCache(
    async (number) => {
      tally = await askThen("verdicts", { point: route.point, only: route.only, number });
      return tally.verdicts;
    },
    () => {
      if (!tally) return;
      const count = tally.counts[route.only ?? "all"];
      const print = JSON.stringify([tally.counts, tally.points, route.only, route.point]);
      if (headed !== (headed = print)) fill(head, drawHeading(tally));
      none.hidden = count > 0;
      list.resize(count);
      list.redraw();
      pages.get(0);
    },
  );
  const list = virtualRows(ROW, (index) => {
    const verdict = pages.get(Math.floor(index / outline.page))?.[index % outline.page];
    return verdict && row(verdict);
  });
  const titles = h(
    ".verdict.titles",
    Object.entries(COLUMNS).map(([name, words]) => h(`span.${name}`, words)),
  );
  none.hidden = true;
  fill(root, head, titles, none, list.element);

  function update(next) {
    const question = [route.at, route.point, route.only].join();
    if (next !== outline || question !== asked) pages.expire();
    [outline, asked] = [next, question];
    pages.get(0);
  }

  return { update };
}

function drawHeading({ points, counts }) {
  const option = ([name, count]) =>
    h("option", { value: name, selected: name === route.point }, `${name} (${number(count)})`);
  const onchange = ({ target }) => go({ point: target.value || null });
  const filters = Object.entries(FILTERS).map(([name, words]) => [
    name,
    [words, h("span.count", number(counts[name]))],
  ]);
  return heading(
    "Judges",
    h(
      "select",
      { "aria-label": "Point", onchange },
      h("option", { value: "" }, "Every point"),
      Object.entries(points).map(option),
    ),
    choices(Object.fromEntries(filters), route.only ?? "all", (only) => go({ only })),
  );
}

function row(verdict) {
  const best = Object.values(verdict.probabilities ?? {}).map((each) =>
    Math.max(...Object.values(each)),
  );
  const chance = best.length > 0 && Math.min(...best);
  const differs = JSON.stringify(verdict.would_decide) !== JSON.stringify(verdict.decision);
  const shadow = differs
    ? badge(`would: ${said(verdict.would_decide)}`, "amber")
    : h("span.quiet", "the same");
  return h(
    `a.verdict.${verdict.sure ? "sure" : "unsure"}`,
    { ...item({ event: verdict.seq }), title: `${verdict.subject}: ${said(verdict.answer)}` },
    h("span.point", h("b", verdict.point), " ", h("span.quiet", verdict.subject)),
    h(
      "span.answer",
      chance ? said(verdict.answer) : h("span.quiet", "no answer"),
      chance && !verdict.sure && h("span.quiet", ", unsure"),
    ),
    h("span.chance", chance && [meter(chance), h("span.figure", percent(chance))]),
    h("span.did", said(verdict.decision)),
    h("span.would", verdict.mode === "shadow" && shadow),
    h("span.label", verdict.label != null && badge(said(verdict.label), "green")),
  );
}
