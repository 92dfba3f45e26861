"""Features of a finding's wording: how well founded it sounds, and which code it names."""

import math
import re

from judges.core.similarity import likeness
from judges.local.text import MAX_CHARACTERS

USUAL_CHARACTERS = 140
SAME_WORDING = 0.6

_HEDGED = re.compile(
    r"\b(probabl|likel|seem|look(s|ed)? like|suspect|guess|might|may\b|perhaps|presumabl|appear"
    r"|i (think|expect|believe)|should|ought|must be|would|will\b|unverified|untested|as far as"
    r"|so far|not (yet )?(run|tested|checked|tried|verified)|from (reading|the diff))",
    re.IGNORECASE,
)
_SWEEPING = re.compile(
    r"\b(only|never|always|every|all|any|no|none|nothing|cannot|specific|safe|fine|harmless"
    r"|unaffected|immune|not affected)\b",
    re.IGNORECASE,
)
_OBSERVED = re.compile(
    r"\b(ran|tried|reproduced|measured|confirmed|checked|gives?|gave|got|returns?|prints?"
    r"|pass(es)?|came|comes?|cause)\b",
    re.IGNORECASE,
)
_ANSWERING = re.compile(r"\b(too|also|still|as well|same|both|even|already|does|do|itself|just)\b")
_DIGIT = re.compile(r"\d")
_TOKEN = re.compile(r"[\w./:-]*\w")
_IS_NAME = re.compile(r"[A-Za-z]{2}[./]\w|\w_\w|[a-z][A-Z]")


def claim_features(text: str) -> list[float]:
    """Return whether the text hedges, generalises, reports a run and so on, and its length."""
    text = text[:MAX_CHARACTERS]
    signs = (_HEDGED, _SWEEPING, _OBSERVED, _ANSWERING, _DIGIT)
    return [*(bool(sign.search(text)) / 3 for sign in signs), length(text)]


def length(text: str) -> float:
    """Return the text's log length relative to the usual, clamped at half and twice that."""
    return math.log(min(max(len(text) / USUAL_CHARACTERS, 0.5), 2)) / 3


def subject_features(one: str, other: str) -> list[float]:
    """Return whether two findings name the same code, or say similar things of different code."""
    (names, wording), (other_names, other_wording) = _split(one), _split(other)
    differ = bool(names - other_names and other_names - names)
    is_parallel = differ and likeness(wording, other_wording) >= SAME_WORDING
    return [bool(names & other_names) / 3, differ / 3, is_parallel]


def _split(text: str) -> tuple[set[str], str]:
    """Return the names of files and functions in a text, and its other words except numbers."""
    tokens = _TOKEN.findall(text[:MAX_CHARACTERS])
    names = set(filter(_IS_NAME.search, tokens))
    return names, " ".join(each for each in tokens if each not in names and not _DIGIT.match(each))
