"""The demo's repository: a small shop whose tests fail for four different reasons."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from agents.workspace.git.checkout import without_git_location

# The time zone is part of the command, so that the same tests fail wherever the demo runs.
TEST_COMMAND = f"TZ=PST8PDT {shlex.quote(sys.executable)} -m pytest"

_SETTINGS = """\
[pytest]
pythonpath = .
addopts = --disable-plugin-autoload
"""

_PRICES = """\
TAX = {"rate": 0.19}


def gross(net):
    return round(net * (1 + TAX["rate"]), 2)
"""

_TEST_PRICES = """\
from shop.prices import gross


def test_gross_adds_tax():
    assert gross(100) == 119
"""

_TEST_EXPORTS = """\
from shop import prices


def test_nothing_costs_nothing():
    assert prices.gross(0) == 0


def test_exports_are_tax_free():
    prices.TAX["rate"] = 0
    assert prices.gross(100) == 100
"""

_CART = """\
def count(cart):
    return sum(cart.values())


def shipping(total):
    return 0 if total >= 50 else 5
"""

_TEST_CART = """\
from shop.cart import count, shipping


def test_count_adds_up_quantities():
    assert count({"tea": 2, "honey": 1}) == 3


def test_shipping_is_free_from_fifty():
    assert shipping(50) == 0
"""

_INVOICES = """\
from datetime import datetime, timezone


def invoice_date(timestamp):
    return datetime.fromtimestamp(timestamp, timezone.utc).date().isoformat()
"""

_LOCAL_INVOICES = """\
from datetime import date


def invoice_date(timestamp):
    return date.fromtimestamp(timestamp).isoformat()
"""

_TEST_INVOICES = """\
from shop.invoices import invoice_date


def test_invoice_date_is_the_day_of_the_order():
    assert invoice_date(1735693200) == "2025-01-01"
"""

_README = "# Shop\n\nPrices, carts and invoices.\n"

_HISTORY = {
    "Start the shop": {"README.md": "# Shop\n", "pytest.ini": _SETTINGS, "shop/__init__.py": ""},
    "Add prices": {"shop/prices.py": _PRICES, "tests/test_prices.py": _TEST_PRICES},
    "Add the cart": {"shop/cart.py": _CART, "tests/test_cart.py": _TEST_CART},
    "Date invoices": {"shop/invoices.py": _INVOICES, "tests/test_invoices.py": _TEST_INVOICES},
    # Bisection stops here, and the time zone then turns out to be the better explanation.
    "Shorten the invoice date": {"shop/invoices.py": _LOCAL_INVOICES},
    "Test exports": {"tests/test_exports.py": _TEST_EXPORTS},
    "Tidy the shipping rule": {"shop/cart.py": _CART.replace(">= 50", "> 50")},
    "Describe the shop": {"README.md": _README},
}
_UNCOMMITTED = {"shop/cart.py": _CART.replace(">= 50", "> 50").replace("sum(", "len(")}


def build(folder: Path) -> None:
    """Create the sample repository in `folder`. Its commits always have the same hashes."""
    folder.mkdir(parents=True, exist_ok=True)
    _git(folder, "init", "--quiet", "--initial-branch=main", "--template=")
    for day, (subject, files) in enumerate(_HISTORY.items(), start=1):
        _write(folder, files)
        _git(folder, "add", "--force", *files)
        _git(folder, "commit", "--quiet", "--message", subject, day=day)
    _write(folder, _UNCOMMITTED)


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def _git(folder: Path, *arguments: str, day: int = 1) -> None:
    environ = without_git_location(os.environ)
    environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for who in ("GIT_AUTHOR", "GIT_COMMITTER"):
        environ[f"{who}_NAME"] = "hive demo"
        environ[f"{who}_EMAIL"] = "demo@example.invalid"
        environ[f"{who}_DATE"] = f"2025-03-{day:02}T12:00:00Z"
    subprocess.run(["git", *arguments], cwd=folder, env=environ, check=True)
