// Tokens and cost: the session's totals, and a chart by actor.

import { askThen } from "./api.js";
import { fill, h } from "./dom.js";
import { dollars, duration, number, short, tokens } from "./format.js";
import { empty, heading } from "./parts.js";
import { drawn } from "./refresh.js";

const KINDS = { cached: "read from the cache", input: "other input", output: "output" };

export function spending(root) {
  const body = h(".scroller");
  const legend = h(
    ".legend",
    Object.entries(KINDS).map(([kind, words]) => h(`span.${kind}`, words)),
  );
  fill(root, heading("Spending", legend), body);
  return { update: drawn(body, () => askThen("spending"), draw) };
}

export const figure = (title, value, note) =>
  h(".total", h("span.quiet", title), h("b", value), h("span.quiet", note));

function draw({ total, seconds, limits, actors }) {
  const spent = Object.entries(actors).filter(([, usage]) => usage.turns || usage.cost);
  return h(
    ".column",
    h(
      ".totals",
      figure("Cost", dollars(total.cost), limits.cost && `of ${dollars(limits.cost)}`),
      figure("Tokens", number(tokens(total)), `of ${short(limits.tokens)}`),
      figure("Turns", number(total.turns), `of ${number(limits.turns)}`),
      figure("Time", duration(seconds), `of ${duration(limits.seconds)}`),
    ),
    spent.length ? chart(spent) : empty("Nobody has taken a turn yet."),
    total.turns > 0 &&
      !tokens(total) &&
      h("p.quiet", "These bees are probes, which are code and use no tokens."),
  );
}

function chart(spent) {
  spent.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  const largest = (measure) => Math.max(...spent.map(([, usage]) => measure(usage) ?? 0)) || 1;
  const most = {
    tokens: largest(tokens),
    cost: largest(({ cost }) => cost),
    turns: largest(({ turns }) => turns),
  };
  const bar = (kind, value, of) =>
    h(`i.${kind}`, { title: number(value), style: { width: `${(value / of) * 100}%` } });
  const cell = (words, ...bars) => h("td", h("div", h("span.bars", bars), h("span.figure", words)));
  const row = ([actor, usage]) => {
    const parts = {
      cached: usage.cached_tokens,
      input: usage.input_tokens - usage.cached_tokens,
      output: usage.output_tokens,
    };
    return h(
      "tr",
      h("th", { scope: "row" }, actor),
      cell(
        short(tokens(usage)),
        Object.entries(parts).map(([kind, value]) => bar(kind, value, most.tokens)),
      ),
      cell(dollars(usage.cost), bar("cost", usage.cost ?? 0, most.cost)),
      cell(number(usage.turns), bar("turns", usage.turns, most.turns)),
    );
  };
  const titles = ["Actor", "Tokens", "Cost", "Turns"].map((title) => h("th", title));
  return h(".box", h("table.chart", h("thead", h("tr", titles)), h("tbody", spent.map(row))));
}
