"""Tells the words that a bee supplied from those that the repository or a program gave back."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from agents.shell_rules.call import MATCHED, ShellCall, has_option
from agents.shell_rules.unwrapping import calls_in

_JOINTS = re.compile(r"""\\[nrt]|[\s'"`\\,+]""")
_EMPTY_STRING = re.compile(r"""(?<!\w)(?:""|'')""")
_VALUE = re.compile(r"-?[\d.]{1,12}|true|false|none|null|nil|undefined|nan|\[\]|\{\}|\w{1,20}error")
_PRINTS = r"(?:echo|printf|(?:print\w{0,2}|log|write|exit)\()"
_GREPS = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "ack"})
_GREP_VALUES = frozenset({"-A", "-B", "-C", "-m", "-g", "-t", "--include", "--exclude", "--glob"})
_HISTORY_SEARCH = re.compile(r"-[SGL]|--grep")
_SED_SEARCH = re.compile(r"/[^/]*/(?:,(?:/[^/]*/|\+?\d+|\$))?p")
_FILTERS = frozenset({"cat", "rev", "tr", "base64", "xxd", "sort", "head", "tail", "tee", "cut"})
_PRINTERS = frozenset({"echo", "printf", "yes", "true", "false", ":", "exit", "cd"})


def is_echo(quote: str, own: Sequence[str]) -> bool:
    """Whether most of a quote is lines that stand in the bee's `own` texts, each made `plain`.

    Brackets and signs count: a program that turns `a=1` into `{a: 1}` has said something new.
    """
    lines = [plain(_EMPTY_STRING.sub("\N{EMPTY SET}", line)) for line in quote.splitlines()]
    echoed = sum(len(line) for line in lines if any(_spells(text, line) for text in own))
    return 2 * echoed > sum(map(len, lines))


def _spells(own: str, line: str) -> bool:
    """A bare value such as `2` or `KeyError` is in many commands, so it must be what they print."""
    if line not in own or not _VALUE.fullmatch(line):
        return line in own
    return line == own or bool(re.search(rf"{_PRINTS}{re.escape(line)}(?![\d.(\[*/%-])", own))


def plain(text: str) -> str:
    """Drop all that quoting, escaping and joining strings can change."""
    return _JOINTS.sub("", text).lower()


@lru_cache(maxsize=1024)
def words_of_command(command: str) -> str:
    """A search prints the lines that it finds, so its pattern is not among the bee's own words."""
    calls = calls_in(command)
    if any(call.doubt for call in calls) or not any(map(_patterns, calls)):
        return plain(command)
    return plain(" ".join(word for call in calls for word in _supplied(call)))


def only_prints(command: str) -> bool:
    """Whether a command can do nothing but print its own words, however it disguises them."""
    return all(
        call.is_wrapper or (not call.doubt and not call.reads and _has_no_input(call))
        for call in calls_in(command)
    )


def is_search(command: str) -> bool:
    """Whether a command's silence means that it looked through files and found nothing."""
    calls = calls_in(command)
    searches = [call for call in calls if _patterns(call) or call.program == "find"]
    is_hushed = any(
        call.program != "find" and has_option(call.arguments, "q", "quiet", "silent")
        for call in searches
    )
    is_diverted = any(call.writes and call.writes != ("/dev/null",) for call in calls)
    is_fed = any(call.given is not None or call.program in ("echo", "printf") for call in calls)
    is_discarded = re.search(r"(?<!2)> ?/dev/null", command)
    return bool(searches) and not (is_hushed or is_diverted or is_fed or is_discarded)


def _has_no_input(call: ShellCall) -> bool:
    if call.program in _FILTERS - {"tr"}:
        return all(word.startswith("-") or word.isdigit() for word in call.arguments)
    # A pattern such as `echo *.py` is filled in from the files.
    has_pattern = any(MATCHED in word for word in call.arguments)
    return call.program in _PRINTERS | {"tr", ""} and not has_pattern


def _supplied(call: ShellCall) -> Iterable[str]:
    patterns = _patterns(call)
    words = () if call.is_wrapper else (word for word in call.words if word not in patterns)
    return [*call.variables, *words, *call.writes, call.given or ""]


def _patterns(call: ShellCall) -> set[str]:
    words = call.arguments
    after = list(zip(("", *words), words, strict=False))
    if call.program == "sed":
        return set(filter(_SED_SEARCH.fullmatch, words))
    if call.program == "git" and "grep" in words:
        after = after[words.index("grep") + 1 :]
    elif call.program == "git":
        return {
            word
            for before, word in after
            if _HISTORY_SEARCH.match(word) or _HISTORY_SEARCH.fullmatch(before)
        }
    elif call.program not in _GREPS:
        return set()
    operands = [
        word for before, word in after if before not in _GREP_VALUES and not word.startswith("-")
    ]
    return {word for before, word in after if before == "-e"} or set(operands[:1])
