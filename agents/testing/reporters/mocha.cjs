// A Mocha reporter.
const { appendFileSync } = require("fs");
const { relative } = require("path");

const report = process.env.TRIAGE_REPORT;
const start = process.cwd();
const stringify = JSON.stringify;
delete process.env.TRIAGE_REPORT;

function nameOf(test) {
  const titles = [];
  let file;
  for (let each = test; each; each = each.parent) {
    if (each.title) titles.unshift(each.title);
    file = each.file || file; // The outermost, as a shared helper may define the test.
  }
  return [file ? relative(start, file) : "", titles.join(" > ")].join("::");
}

function write(event, test, more) {
  appendFileSync(report, stringify({ event, test: nameOf(test), ...more }) + "\n");
}

function firstTestOf(suite) {
  return suite.tests[0] || suite.suites.map(firstTestOf).find(Boolean);
}

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

module.exports = function Reporter(runner) {
  neverBail(runner.suite);
  appendFileSync(report, stringify({ event: "loaded", test: "" }) + "\n");
  runner.on("test", (test) => write("start", test));
  runner.on("pass", (test) => write("pass", test));
  runner.on("pending", (test) => write("skip", test));
  runner.on("fail", (failed, error) => {
    // A hook that fails counts against the test that it was run for.
    const context = failed.ctx || {};
    const hooked = failed.type === "hook" && (context.currentTest || firstTestOf(failed.parent));
    const message = error && error.message ? `${error.name || "Error"}: ${error.message}` : error;
    write("fail", hooked || failed, { error: String(message), detail: String(error && error.stack) });
  });
};
