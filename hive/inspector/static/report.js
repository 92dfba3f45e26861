// The report, from the tree that the server made of its Markdown.

import { askThen } from "./api.js";
import { fill, h } from "./dom.js";
import { code, heading } from "./parts.js";
import { drawn } from "./refresh.js";
import { link } from "./route.js";

export function report(root) {
  const body = h(".scroller");
  fill(root, heading("Report"), body);
  return { update: drawn(body, () => askThen("report"), drawReport) };
}

export function drawReport({ report, status }, { session }) {
  const node = (each) => {
    if (typeof each === "string") return each;
    const [tag, ...children] = each;
    if (tag === "cite") return h("a.chip", link({ session, finding: children[0] }), children[0]);
    return tag === "code" ? code(children[0]) : h(tag, children.map(node));
  };
  return h("article.markdown", status && h("p.callout.blue", status), report.map(node));
}
