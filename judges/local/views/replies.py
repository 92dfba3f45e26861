"""Views for the points that assess an agent's last reply."""

import re

from judges.local.inputs import Embed, Input, features, pair
from judges.local.text import both_ends
from judges.points.turn_completion import CompletionState
from judges.points.turn_continue import ContinuationState

REQUEST_CHARACTERS = 120

_EXTRA = re.compile(r"\b(too|also|as well|else|more|while I)\b", re.I)
_PROSE = re.compile(r"\.(md|mdx|rst|adoc)$|(^|/)(readme|changelog|license|notice)(\.txt)?$", re.I)
_RAN = re.compile(r"shell: (?P<line>.*) -> (?P<outcome>.*)", re.DOTALL)
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_BETWEEN_COMMANDS = re.compile(r"&&|[;|\n]")
_CHECKS_NOTHING = re.compile(
    r"^(git|ls|cat|echo|printf|grep|rg|find|head|tail|wc|sed|awk|sort|diff|tree|stat|pwd|cd|which"
    r"|chmod|mkdir|touch|cp|mv|rm|sleep|export|source|true)(\s|$)"
    # A formatter, as the program or as the word after it.
    r"|^([^-\s]\S* ){0,2}\S*\b(black|isort|prettier|pint|format|\w*fmt|php-cs-fixer)(\s|$)"
    r"|\b(pip3?|npm|pnpm|yarn|bundle) (install|add|list|show)\b|\bmod tidy|--version$"
)


def completion(state: CompletionState, embed: Embed) -> Input:
    """Classify the calls by rule, so that the reader only tells if the reply claims success."""
    reply, status = both_ends(state.reply), _status(state)
    is_open = status in ("unchecked", "failed")
    row = features([is_open, status == "failed"], embed([reply])[0] * is_open)
    return Input(pair(f"done {status}", "", reply), row, (reply,))


def continuation(state: ContinuationState, embed: Embed) -> Input:
    reply, request = both_ends(state.reply), state.request[:REQUEST_CHARACTERS]
    last = re.split(r"(?<=[.!?])\s+", reply.strip())[-1]
    whole, ending, asked = embed([reply, last, request])
    asks = last.endswith("?")
    row = features([ending @ asked, asks / 2, asks and bool(_EXTRA.search(last))], whole, ending)
    return Input(pair("continue", request, reply), row, (reply,))


def _status(state: CompletionState) -> str:
    if all(map(_PROSE.search, state.edited)):
        return "prose"
    ran = filter(None, map(_RAN.fullmatch, state.since_edit))
    checks = [each["outcome"] for each in ran if _is_check(each["line"])]
    if not checks:
        return "unchecked"
    return "passed" if checks[-1] == "exit code 0" else "failed"


def _is_check(line: str) -> bool:
    """Whether a command may test the edit. An unknown one does, so doubt sends no agent back."""
    commands = filter(None, map(str.strip, _BETWEEN_COMMANDS.split(_QUOTED.sub("", line))))
    return not all(map(_CHECKS_NOTHING.search, commands))
