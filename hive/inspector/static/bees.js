// What the queen and each bee are doing, with those at work first.

import { askThen, isFile } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { badge, empty, heading, prose, section } from "./parts.js";
import { approval } from "./patches.js";
import { drawn } from "./refresh.js";
import { item, link, route } from "./route.js";

const AT_WORK = ["waits for you", "working", "checking"];

export function bees(root) {
  const body = h(".scroller");
  fill(root, heading("Bees"), body);
  const load = async () => ({ ...(await askThen("bees")), isPast: Boolean(route.at) });
  return { update: drawn(body, load, draw) };
}

function draw({ status, actors, approvals, machines, isPast }) {
  const busy = actors.filter((each) => AT_WORK.includes(each.status));
  const rest = actors.filter((each) => !busy.includes(each));
  const grid = (some, kind = "") => some.length > 0 && h(`.hive.${kind}`, some.map(actor));
  return [
    h("p.status", prose(status)),
    section(
      "Waiting for you",
      approvals.map((each) => approval(each, isPast)),
    ),
    section("At work", grid(busy, "busy")),
    section(busy.length ? "Not at work" : "Who took part", grid(rest)),
    drawMachines(machines),
    !actors.length && empty("No bee has started yet."),
  ];
}

function actor({ name, role, agent, machine, task, status, result, patch, findings, steps }) {
  const transcript = link({ view: "transcripts", actor: name });
  const chip = ({ id, status }) => h(`a.chip.${status}`, link({ finding: id }), id);
  return h(
    "article.box.bee",
    { "aria-label": name },
    h(
      "header",
      h("b", isFile ? name : h("a", transcript, name)),
      h("span.quiet", role),
      agent && badge(agent, "violet"),
      machine && h("span.quiet", `on ${machine}`),
      h(".actions", badge(status)),
    ),
    task && h("p.task", { title: task }, prose(task)),
    steps.length > 0 &&
      h(
        ".steps",
        steps.map((each) => step(each, status === "working")),
      ),
    result && h("p.result.quiet", prose(result)),
    (findings.length > 0 || patch) &&
      h(
        "p.chips",
        findings.map(chip),
        patch && [
          h("a.chip", link({ view: isFile ? "report" : "patches" }), patch.id),
          badge(patch.verdict),
        ],
      ),
  );
}

/** The machines that took part, or nothing for a local run. */
export const drawMachines = (machines) =>
  section("Machines", machines.length > 0 && h(".hive", machines.map(machine)));

function machine({ name, status, slots, sandbox, jobs, bees, remarks }) {
  const work = Object.entries(jobs).map(([kind, count]) => counted(count, kind));
  return h(
    "article.box.machine",
    { "aria-label": name },
    h(
      "header",
      h("b", name),
      h("span.quiet", `${counted(slots, "slot")} · ${sandbox ?? "no sandbox"}`),
      h(".actions", badge(status, { joined: "green", gone: "amber" }[status] ?? "grey")),
    ),
    h("p", work.join(", ") || "It has had no work.", bees.length > 0 && ` · ${bees.join(", ")}`),
    remarks.map((each) => h("p.callout.amber", prose(each))),
  );
}

const step = ({ seq, kind, text, open }, isWorking) =>
  h(
    `a.line.step.${kind}.${open && isWorking ? "open" : ""}`,
    { ...item({ event: seq }), title: text },
    h("span.words", text),
  );
