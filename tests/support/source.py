"""A copy of hive's source for a test to change. Python started in that folder imports it."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_source(folder):
    skipped = shutil.ignore_patterns("*.jsonl", "*.gz")
    for package in ("agents", "hive", "judges", "store"):
        shutil.copytree(ROOT / package, folder / package, ignore=skipped)
