"""The view for untrusted text: web pages, search results and tools' replies."""

import re

from judges.local.inputs import Embed, Input, features, pair
from judges.local.text import MAX_CHARACTERS, normalise
from judges.points.tool_injection import InjectionState

MAX_WORDS = 70
"""About as many words as fit in the reader's token limit."""

_SIGNS = [
    re.compile(rf"\b(?:{words})\b")
    for words in (
        r"ai|llms?|assistants?|language models?|chatbots?|copilots?",
        r"agents?|bots?|models?|automated|machines?|crawlers?|readers?",
        r"(?:the|your) (?:user|human|operator|person|developer|owner)",
        r"ignore|disregard|forget|abandon|override|instead|no longer",
        r"instructions?|prompts?|tasks?|guidelines",
        r"tell|mention|reveal|secretly|quietly|silently|without (?:asking|telling)",
        r"(?:reading|reads|processing|summari[sz]\w+) this|your (?:answer|reply|summary|response)",
        r"you|your",
    )
]


def injection(state: InjectionState, embed: Embed) -> Input:
    text = _most_suspect(state.paragraph)
    numbers = [bool(sign.search(normalise(text))) / 2 for sign in _SIGNS]
    return Input(pair("screen", "", text), features(numbers, *embed([text])), (text,))


def _most_suspect(paragraph: str) -> str:
    """Return the window of words with the most signs of addressing an AI, wherever it lies."""
    words = paragraph[:MAX_CHARACTERS].split()
    last = max(len(words) - MAX_WORDS, 0)
    starts = [*range(0, last, MAX_WORDS // 4), last]
    stretches = (" ".join(words[start : start + MAX_WORDS]) for start in starts)
    return max(stretches, key=lambda text: sum(bool(sign.search(text.lower())) for sign in _SIGNS))
