"""Converts an HTTP response to text for a model."""

from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from agents.core.tool import ToolError
from agents.features.web.download import Download

_HTML = ("text/html", "application/xhtml+xml")
_NOT_SHOWN = "script, style, template, svg, [hidden], img[src^='data:']"


def text_of(download: Download) -> str:
    """Return HTML as Markdown and other text as it is. Raise ToolError for binary data."""
    response, body = download.response, download.body
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if kind in _HTML:
        # Use lxml: HTML may omit some end tags, and `html.parser` then nests what follows.
        page = BeautifulSoup(body, "lxml", from_encoding=response.charset_encoding)
        return _markdown(page, download.url)
    text = body.decode(response.encoding or "utf-8", errors="replace")
    if "\0" in text or kind == "application/pdf":
        raise ToolError(f"That is {len(body):,} bytes of {kind[:60] or 'data'}, and not text.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _markdown(page: BeautifulSoup, url: str) -> str:
    for element in page.select(_NOT_SHOWN):
        element.extract()
    if page.title:
        page.title.name = "p"  # Keeps the title apart from the page's first words.
    for base in page.select("base[href]", limit=1):
        with suppress(ValueError):
            url = urljoin(url, str(base["href"]))
    for link in page.select("a[href]"):
        with suppress(ValueError):
            link["href"] = urljoin(url, str(link["href"]))
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, escape_asterisks=False
    )
    try:
        return str(converter.convert_soup(page)).strip()
    except RecursionError:
        raise ToolError("The page is nested too deeply to convert. Try the browser.") from None
