"""Remembers the paragraphs that a session has held back, and finds them again in other text.

They are compared by their words, so line numbers, wrapping, markup and JSON escapes do not matter.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from store.events.capability import ScreeningEvent, TextHeldBack, TextLeftUnjudged
from store.events.event import Event

RUN_WORDS = 8
"""So many words in a row identify a paragraph. Fewer do only as a whole line or sentence of it."""
MIN_SENTENCE_CHARACTERS = 20

_WORD = re.compile(r"\\[nrt]|([^\W\d_]+|[\U000e0020-\U000e007f]+)")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s")
_CLOSING = re.compile(r"[.!?]*")

Span = tuple[int, int]


class HeldBack:
    """The projection of the paragraphs that were held back from any actor."""

    events = ScreeningEvent

    def __init__(self) -> None:
        self._held: list[tuple[int, str, tuple[str, ...]]] = []
        self.unjudged: defaultdict[str, list[str]] = defaultdict(list)
        """By actor, the saved results of which a judge has seen only the two ends."""

    def apply(self, event: Event) -> None:
        match event.data:
            case TextHeldBack(paragraphs=paragraphs):
                self._held.append((event.seq, event.actor, paragraphs))
            case TextLeftUnjudged(file=file):
                self.unjudged[event.actor].append(file)

    def known_to(self, actor: str, seq: int) -> tuple[str, ...]:
        """Return an actor's own, and the others' before `seq`, which a replay knows by then too."""
        known = (texts for at, by, texts in self._held if by == actor or at < seq)
        return tuple(dict.fromkeys(each for texts in known for each in texts))


def copies_in(text: str, paragraphs: tuple[str, ...]) -> list[list[Span]]:
    """Return each passage of a text that repeats a paragraph, as one span for each of its lines."""
    if not paragraphs:
        return []
    phrases, found = _phrases(paragraphs), [each for each in _WORD.finditer(text) if each[1]]
    words = [each[1].casefold() for each in found]
    is_copied = [False] * len(words)
    for at, word in enumerate(words):
        for size, starting_so in phrases.get(word, {}).items():
            if tuple(words[at : at + size]) in starting_so:
                is_copied[at : at + size] = [True] * size
    runs = groupby(zip(found, is_copied, strict=True), lambda each: each[1])
    return [list(_lines(text, [word for word, _ in run])) for is_copy, run in runs if is_copy]


def _lines(text: str, words: list[re.Match[str]]) -> Iterator[Span]:
    start = words[0].start()
    for word, following in zip(words, [*words[1:], None], strict=True):
        if following is None or "\n" in text[word.end() : following.start()]:
            closing = _CLOSING.match(text, word.end())
            yield start, closing.end() if closing else word.end()
            start = following.start() if following else 0


@lru_cache(maxsize=8)
def _phrases(paragraphs: tuple[str, ...]) -> dict[str, dict[int, set[tuple[str, ...]]]]:
    """Return the phrases that identify the paragraphs, by first word and by length."""
    index: dict[str, dict[int, set[tuple[str, ...]]]] = defaultdict(lambda: defaultdict(set))
    for paragraph in paragraphs:
        words = _words(paragraph)
        runs = [words[at : at + RUN_WORDS] for at in range(len(words) - RUN_WORDS + 1)]
        for sentence in map(_words, [paragraph, *_SENTENCE_END.split(paragraph)]):
            if len(sentence) < RUN_WORDS and len(" ".join(sentence)) >= MIN_SENTENCE_CHARACTERS:
                runs.append(sentence)
        for run in runs:
            index[run[0]][len(run)].add(run)
    return index


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(text) if word)
