// The findings, as a list with those that stand first, or as a graph.

import { askThen } from "./api.js";
import { fill, h } from "./dom.js";
import { cause } from "./finding.js";
import { drawGraph, LINKS, traceSelection } from "./graph.js";
import { badge, choices, empty, grade, heading, prose, tone } from "./parts.js";
import { drawn } from "./refresh.js";
import { go, item, route } from "./route.js";

const STATUSES = ["active", "disputed", "doubted", "retracted"];

export function board(root) {
  const [head, body] = [h("div"), h(".scroller")];
  const form = () => (route.as === "graph" ? "graph" : "list");
  fill(root, head, body);

  const redraw = drawn(
    body,
    async () => ({ ...(await askThen("board")), form: form() }),
    (data) => {
      fill(head, drawHeading(data));
      if (!data.findings.length && (data.form === "list" || !data.groups.length)) {
        return empty(
          "Nothing is on the board yet. A finding appears here once a bee has noted it.",
        );
      }
      return data.form === "list" ? drawList(data.findings) : drawGraph(data, card);
    },
  );
  return { update: (outline) => redraw(outline).then(() => traceSelection(body)) };
}

function drawHeading({ findings, links, form }) {
  const count = (status) => findings.filter((each) => each.status === status).length;
  const kinds = LINKS.filter((kind) => links.some(([, , each]) => each === kind));
  return heading(
    "Board",
    h(
      ".chips",
      STATUSES.filter(count).map((status) => badge(`${count(status)} ${status}`, tone(status))),
    ),
    h(
      ".legend",
      form === "graph" && kinds.map((kind) => h(`span.link.${kind}`, kind.replace("_", " "))),
    ),
    choices({ list: "List", graph: "Graph" }, form, (as) => go({ as })),
  );
}

function drawList(findings) {
  const group = (status) => {
    const some = findings.filter((each) => each.status === status);
    return some.length > 0 && h("section", h("h3", status), some.map(card));
  };
  return h(".sections.listed", STATUSES.map(group));
}

const card = (finding) =>
  h(
    `a.card.${finding.status}.${tone(finding.status)}`,
    item({ finding: finding.id }),
    h(
      "header",
      h("b.id", finding.id),
      badge(finding.status),
      grade(finding),
      finding.cause && finding.status !== "retracted" && cause(finding.cause),
      finding.priority && badge(finding.priority),
      h("span.quiet", finding.bee),
    ),
    h("p.claim", prose(finding.text)),
    finding.reason && h("p.reason", finding.reason),
  );
