"""Measure the share of a real failing log that folding saves.

    python -m tests.benchmarks.context_folding NODE_MODULES

It writes small projects, runs the real pytest, Jest and Vitest on them as a bee's shell would, and
checks that each log unfolds to the same bytes. NODE_MODULES holds Jest and Vitest.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from agents.features.context.folding import shortest_form
from tests.support.folding import unfold
from tests.support.repository import write

PYTHON = {
    "settings.py": '''\
import json

STORED = '{"currency": "EUR", "rates": {"DE": 0.19}, "rounding": "half up",}'


def load():
    """Return the shop's settings."""
    return json.loads(STORED)
''',
    "shop.py": """\
import settings


def rate(country):
    return settings.load()["rates"][country]


def total(prices, country="DE"):
    return round(sum(prices) * (1 + rate(country)), 2)


def net(prices):
    return sum(prices[1:])
""",
}
JAVASCRIPT = {
    "settings.js": """\
const STORED = '{"currency": "EUR", "rates": {"DE": 0.19}, "rounding": "half up",}';

function load() {
  const parsed = JSON.parse(STORED);
  return Object.freeze(parsed);
}
EXPORTS { load };
""",
    "shop.js": """\
IMPORT_LOAD

function rate(country) {
  return load().rates[country];
}

function total(prices, country = "DE") {
  return prices.reduce((sum, price) => sum + price, 0) * (1 + rate(country));
}

function net(prices) {
  return prices.slice(1).reduce((sum, price) => sum + price, 0);
}
EXPORTS { total, net };
""",
}
SUITES = {
    "one trace, 5 tests": ("total", 5),
    "one trace, 20 tests": ("total", 20),
    "one trace, a table of 20": ("total", -20),
    "no shared trace, 20 tests": ("net", 20),
}
"""The function that the tests call, and their number. Below 0, they are one test's parameters."""


def for_pytest(function, count):
    if count < 0:
        tests = (
            f'@pytest.mark.parametrize("price", range({-count}))\n'
            f"def test_order(price):\n    assert shop.{function}([price, 5]) == price + 5\n"
        )
    else:
        tests = "\n\n".join(
            f"def test_order_{n}():\n    assert shop.{function}([{n + 1}, 5]) == {n + 6}\n"
            for n in range(count)
        )
    return PYTHON | {"test_shop.py": f"import pytest\nimport shop\n\n\n{tests}"}


def for_node(function, count, *, as_modules):
    if count < 0:
        tests = (
            f"test.each({list(range(-count))})('order %i', (price) => {{\n"
            f"  expect({function}([price, 5])).toBe(price + 5);\n}});\n"
        )
    else:
        tests = "\n".join(
            f"test('order {n}', () => {{\n  expect({function}([{n + 1}, 5])).toBe({n + 6});\n}});\n"
            for n in range(count)
        )

    def taking(names, file):
        if as_modules:
            return f"import {{ {names} }} from './{file}';"
        return f"const {{ {names} }} = require('./{file}');"

    exports = "export" if as_modules else "module.exports ="
    files = {
        name: text.replace("EXPORTS", exports).replace("IMPORT_LOAD", taking("load", "settings.js"))
        for name, text in JAVASCRIPT.items()
    }
    return files | {
        "shop.test.js": f"{taking(function, 'shop.js')}\n\n{tests}",
        "package.json": "{}",
    }


def log_of(command, files):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), files)
        environ = {"PATH": os.environ["PATH"], "HOME": folder, "AI_AGENT": "hive"}
        ran = subprocess.run(
            command, cwd=folder, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    if ran.returncode != 1 or b"failed" not in ran.stdout:
        raise RuntimeError(f"{command} ran no failing tests:\n{ran.stdout.decode()}")
    return ran.stdout.decode()


def logs(node_modules):
    programs = node_modules.resolve() / ".bin"
    for name, suite in SUITES.items():
        yield "pytest", name, log_of([sys.executable, "-m", "pytest"], for_pytest(*suite))
        yield "Jest", name, log_of([programs / "jest"], for_node(*suite, as_modules=False))
        vitest = [programs / "vitest", "run", "--globals"]
        yield "Vitest", name, log_of(vitest, for_node(*suite, as_modules=True))


def main():
    print("| Runner | Failures | Characters | Folded | Saved |\n|---|---|---|---|---|")
    for runner, suite, log in logs(Path(sys.argv[1])):
        if unfold(folded := shortest_form(log)) != log:
            raise RuntimeError(f"folding changed the log of {runner}")
        saved = 1 - len(folded) / len(log)
        print(f"| {runner} | {suite} | {len(log):,} | {len(folded):,} | {saved:.0%} |")


if __name__ == "__main__":
    main()
