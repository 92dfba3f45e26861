"""The manual stays short, and what it points to exists."""

import re

import pytest

from tests.support.source import ROOT

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*MANUAL, *ROOT.glob("*.md"), ROOT / "judges/local/weights/MODEL_CARD.md"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_exist(page):
    text = page.read_text()
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), (link, anchor)
    for path in re.findall(r"`((?:agents|hive|judges|store|tests)/[a-z_0-9/]+(?:\.py|/))`", text):
        assert (ROOT / path).exists(), path


def test_the_manual_has_at_most_24000_words():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= 24_000
