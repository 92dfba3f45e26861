"""Detects echoes: output that only repeats text that the bee itself supplied.

`echo "the rate is wrong"` prints whatever the bee likes, so a quote from it is not evidence.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from agents.shell_rules.call import WILDCARD, ShellCall, has_option
from agents.shell_rules.unwrapping import calls_in

_QUOTING = re.compile(r"""\\[nrt]|[\s'"`\\,+]""")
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
    """Whether most of a quote is lines found in `own`, the bee's texts after `normalize`.

    Brackets and punctuation count: a program that turns `a=1` into `{a: 1}` has produced something
    new.
    """
    lines = [normalize(_EMPTY_STRING.sub("\N{EMPTY SET}", line)) for line in quote.splitlines()]
    echoed = sum(len(line) for line in lines if any(_contains_line(text, line) for text in own))
    return 2 * echoed > sum(map(len, lines))


def _contains_line(own: str, line: str) -> bool:
    """Whether the bee's text contains a line of output.

    A bare value such as `2` or `KeyError` occurs in many commands, so it counts only if the command
    prints it directly.
    """
    if line not in own or not _VALUE.fullmatch(line):
        return line in own
    return line == own or bool(re.search(rf"{_PRINTS}{re.escape(line)}(?![\d.(\[*/%-])", own))


def normalize(text: str) -> str:
    """Lower-case a text, and drop all that quoting, escaping or joining strings can change."""
    return _QUOTING.sub("", text).lower()


@lru_cache(maxsize=1024)
def supplied_text_of(command: str) -> str:
    """Return the normalized text that a command supplies, without its search patterns.

    A search prints only lines that it found, so matching its own pattern is not an echo.
    """
    calls = calls_in(command)
    if any(call.doubt for call in calls) or not any(map(_patterns, calls)):
        return normalize(command)
    return normalize(" ".join(word for call in calls for word in _supplied(call)))


def only_prints(command: str) -> bool:
    """Whether a command can only print text that it supplies itself, however disguised."""
    return all(
        call.is_wrapper or (not call.doubt and not call.reads and _has_no_input(call))
        for call in calls_in(command)
    )


def is_search(command: str) -> bool:
    """Whether a command is a search of files, so that empty output means that nothing matched."""
    calls = calls_in(command)
    searches = [call for call in calls if _patterns(call) or call.program == "find"]
    is_quiet = any(
        call.program != "find" and has_option(call.arguments, "q", "quiet", "silent")
        for call in searches
    )
    is_redirected = any(call.writes and call.writes != ("/dev/null",) for call in calls)
    has_supplied_input = any(
        call.given is not None or call.program in ("echo", "printf") for call in calls
    )
    is_discarded = re.search(r"(?<!2)> ?/dev/null", command)
    return bool(searches) and not (is_quiet or is_redirected or has_supplied_input or is_discarded)


def _has_no_input(call: ShellCall) -> bool:
    """Whether a program reads no files: it only prints its arguments or filters a pipe."""
    if call.program in _FILTERS - {"tr"}:
        return all(word.startswith("-") or word.isdigit() for word in call.arguments)
    # A pattern such as `echo *.py` is filled in from the files.
    has_pattern = any(WILDCARD in word for word in call.arguments)
    return call.program in _PRINTERS | {"tr", ""} and not has_pattern


def _supplied(call: ShellCall) -> Iterable[str]:
    """Return all the text that one program call supplies, except its search patterns."""
    patterns = _patterns(call)
    words = () if call.is_wrapper else (word for word in call.words if word not in patterns)
    return [*call.variables, *words, *call.writes, call.given or ""]


def _patterns(call: ShellCall) -> set[str]:
    """Return the arguments that are search patterns, for grep and its like, sed and git."""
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
