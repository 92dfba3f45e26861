// A reporter for `node --test`. Subtests count as part of their test, and suites are groups.
import { relative } from "node:path";

function* linesOf(node, groups) {
  const { name, file, details, skip, todo } = node.data;
  const unit = relative(process.cwd(), file || name);
  const failed = node.type === "test:fail" && todo === undefined;
  const isFile = !groups.length && (name === file || name === unit);
  const titles = [...groups, name];
  if (details.type === "suite") {
    const inner = node.children.flatMap((child) => [...linesOf(child, titles)]);
    yield* inner;
    if (!failed || inner.some((line) => line.event === "fail")) return;
  }
  const test = isFile ? unit : `${unit}::${titles.join(" > ")}`;
  if (failed) {
    const error = errorOf(node);
    const output = isFile ? printed.get(file || name) : "";
    const summary = error && error.message ? `${error.name}: ${error.message}` : String(error);
    const detail = output || error?.stack || "";
    const subtests = failedIn(node).join("\n");
    yield { event: "fail", test, error: output ? "" : summary, detail, subtests };
  } else {
    yield { event: isFile ? "loaded" : skip || todo !== undefined ? "skip" : "pass", test };
  }
}

function failedIn(node) {
  const failed = node.children.filter((each) => each.type === "test:fail");
  return failed.flatMap((child) => [child.data.name, ...failedIn(child)]);
}

function errorOf(node) {
  const child = node.children.find((each) => each.type === "test:fail");
  const { error } = node.data.details;
  return child ? errorOf(child) : (error?.cause ?? error);
}

const printed = new Map();

export default async function* report(events) {
  const ended = []; // By depth, the tests whose parent has not ended yet.
  for await (const { type, data } of events) {
    if (type === "test:stderr") printed.set(data.file, (printed.get(data.file) || "") + data.message);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const node = { type, data, children: ended.splice(data.nesting + 1).flat() };
    if (data.nesting) (ended[data.nesting] ||= []).push(node);
    else for (const line of linesOf(node, [])) yield JSON.stringify(line) + "\n";
  }
}
