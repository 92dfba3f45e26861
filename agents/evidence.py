"""Checks a finding's quotes against what the bee's tools really returned."""

import re
from collections.abc import Iterator, Sequence

from store.events.bee import ToolReturned
from store.events.event import strings_in
from store.events.finding import Quote
from store.masking import PLACEHOLDER
from store.projections.transcript import Exchange, Transcript

SHORTEST_QUOTE = 3
"""In characters other than white space. Anything shorter is found in any text."""

BOARD_TOOLS = frozenset({"note", "withdraw", "board", "delegate"})
"""Their results hold nothing but the words of bees."""

HEARSAY_TOOLS = BOARD_TOOLS | {"recall", "judge_items"}
"""Their results may hold the words of bees. What is recalled verifies as the result that it was."""

_SEARCH_TOOLS = frozenset({"read", "grep", "glob"})
_LINE_PREFIX = re.compile(r"^(?: *\d+\t|(?P<path>[^\n:]{1,1024}):\d+:)", re.MULTILINE)
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)


def check(quotes: Sequence[str], transcript: Transcript) -> tuple[Quote, ...]:
    """Find each quote in the results of earlier turns, which are the ones that the bee has seen."""
    return tuple(_trace(quote, transcript) for quote in quotes)


def locate(quote: str, text: str) -> re.Match[str] | None:
    """A quote may be wrapped or indented anew, and may leave out the line numbers of `read`."""
    words = re.compile(r"\s++".join(map(re.escape, quote.split())))
    # Skipping numbers within the pattern would take exponential time on a table of them.
    return words.search(text) or words.search(_LINE_NUMBER.sub(_blanks, text))


def still_holds(code: str, file: str) -> bool:
    """Whether a file has every line of the code that was quoted from it."""
    squeezed = " ".join(file.split())
    pieces = PLACEHOLDER.sub("\n", code).splitlines()
    return all(" ".join(piece.split()) in squeezed for piece in pieces)


def _trace(quote: str, transcript: Transcript) -> Quote:
    words = quote.split()
    lines = [_letters(line) for line in _LINE_PREFIX.sub("", quote).splitlines()]
    if len("".join(words)) < SHORTEST_QUOTE or not any(lines):
        return Quote(text=quote)
    left_behind: list[str] = []
    changed: set[str] = set()
    for exchange, result in _results(transcript):
        supplied = _letters("".join(strings_in(exchange.call.arguments)))
        if result.change:
            left_behind.append(_letters(result.change.written))
            changed.update(result.change.paths)
        if result.outcome == "ok" and (match := locate(quote, result.text)):
            path, code = _origin(result, match)
            # A file that no command has named or changed holds the repository's own words.
            is_pristine = path and not any(_letters(path) in words for words in left_behind)
            own_words = [supplied] if is_pristine else [supplied, *left_behind]
            if path not in changed and not _is_own(lines, own_words):
                return Quote(text=quote, source=exchange.returned, path=path, code=code)
        if exchange.call.tool not in _SEARCH_TOOLS:
            # A command can store its words anywhere, for a later call to read back.
            left_behind.append(supplied)
    return Quote(text=quote)


def _results(transcript: Transcript) -> Iterator[tuple[Exchange, ToolReturned]]:
    for calls in transcript.rounds:
        for exchange in calls:
            if exchange.result and exchange.result.tool not in HEARSAY_TOOLS:
                yield exchange, exchange.result


def _is_own(lines: list[str], own_words: list[str]) -> bool:
    """Whether most of a quote is words that the bee supplied itself."""
    own = sum(len(line) for line in lines if any(line in words for words in own_words))
    return 2 * own > sum(map(len, lines))


def _origin(result: ToolReturned, match: re.Match[str]) -> tuple[str | None, str | None]:
    """Return the file that a match in `read`'s or `grep`'s result is from, and the code in it."""
    prefix = _LINE_PREFIX.match(result.text, result.text.rfind("\n", 0, match.start()) + 1)
    if not prefix:
        return None, None
    first, *rest = result.text[max(match.start(), prefix.end()) : match.end()].split("\n")
    if result.tool == "grep":
        return prefix["path"], first
    if result.tool == "read" and isinstance(result.data, dict):
        numbered = (_LINE_PREFIX.sub("", line) for line in rest if _LINE_PREFIX.match(line))
        return str(result.data["path"]), "\n".join([first, *numbered])
    return None, None


def _blanks(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _letters(text: str) -> str:
    """Drop all that a shell's quoting and escaping can change."""
    return re.sub(r"\\[nrt]|[\W_]+?", "", text).lower()
