"""Finds the paths that a user's constraint forbids changing, and those that a command uses.

A constraint is English text such as "Don't touch migrations/". Only clear cases are recognised.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache

from agents.shell_rules.call import ShellCall, has_option, operands
from agents.shell_rules.unwrapping import calls_in

_NOT = r"(?:never|not|cannot|dont|\w+n['\u2019]t|no|avoid|without|stop)"
_PADDING = r"(?:ever|to|you|any|more|make|allowed|directly)"
_REMOVE = r"(?:delet|remov|renam|mov)\w*"
_CHANGE = rf"(?:(?:edit|chang|modif|touch|writ|rewrit|overwrit|alter|updat|mess)\w*|{_REMOVE})"
_VERB = rf"(?:{_CHANGE}|add|create)"
_VERBS = re.compile(rf"\b{_VERB}(?:(?:,? n?or |,? and |, |/){_VERB}){{1,8}}(?![\w./])")
_BANS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_NOT}(?: {_PADDING})* (?P<verb>{_CHANGE})(?P<what>.*)",
        r"\b(?:leave|keep)\b(?P<what>.*?)\b(?:alone|untouched|unchanged|as (?:it )?is|as they are)",
        r"\b(?:(?:stay|keep) (?:out of|away from)|hands off)\b(?P<what>.*)",
        r"(?P<what>.*?)\b(?:is|are|stays?) (?:read[- ]only|off[- ]limits|frozen)",
        rf"(?P<what>.*?)\b(?:\w+ )?{_NOT} (?:to )?be (?P<verb>{_CHANGE})",
    )
]
# A ban with an exception or a condition does not always apply, so it is left to a judge.
_QUALIFIED = re.compile(
    r"\b(?:except|unless|outside|other than|besides|apart from|by hand|manually|until|before|"
    r"if|when(?:ever)?|existing|anything but|without (?!edit|chang|modif|touch))",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?]\s+(?!except|unless|but )|\n")
_CLAUSE_END = re.compile(
    r"[;!?\n(]|[.:]\s|\s[-\u2013\u2014]+\s|,\s+(?=\w+ \w+ )|\b(?:but|because|since)\b"
)
_FILLER = re.compile(
    r"the|an?|any(?:thing)?|all|my|y?our|th(?:is|at|ose|ese)|n?or|and|in|to|under|inside|with|of"
    r"|files?|folders?|dir(?:ectory)?|please|ever|at|either"
)
_LOOKS_LIKE_A_PATH = re.compile(r"[/*]|\w\.\w|^\.\w")
_NOT_A_PATH = re.compile(r"\s*(?:(?:the|any|my|our) )?(?:apis?|code|interfaces?|output)\W*")
""""Don't change the API" does not mean a folder, even if one has that name."""

_REMOVERS = frozenset({"rm", "rmdir", "unlink", "shred", "mv"})
_WRITE_ALL = _REMOVERS | {"touch", "tee", "truncate", "mkdir", "chmod"}
_WRITE_LAST = frozenset({"cp", "ln", "install", "rsync"})
_SEARCHERS = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "yq"})
_PRINTERS = frozenset({
    "cat", "tac", "head", "tail", "less", "more", "nl", "od", "xxd", "hexdump", "strings", "base64",
    "sort", "uniq", "cut", "diff", "cp", "mv", "ln", "tar", "zip", "rsync", "source", ".",
})  # fmt: skip
_READ_NO_FILE = frozenset({
    "echo", "printf", "ls", "test", "[", "stat", "cd", "mkdir", "touch", "rm", "du", "find",
    "git status", "git check-ignore", "git ls-files",
})  # fmt: skip


def forbids(constraint: str, path: str, *, is_removed: bool = False) -> bool:
    """Whether the constraint forbids changing `path`, or removing it if `is_removed`.

    A ban on deleting, moving or renaming a path still allows editing it.
    """
    parts = posixpath.normpath(path.casefold()).split("/")
    for name, is_about_removal in _bans_in(constraint):
        runs = (parts[start : start + len(name)] for start in range(len(parts) - len(name) + 1))
        if (is_removed or not is_about_removal) and any(
            all(map(_matches, run, name)) for run in runs
        ):
            return True
    return False


def paths_written_by(command: str) -> Iterator[str]:
    """Yield the paths that a command visibly writes or removes, following its `cd` steps."""
    return _paths_in(command, lambda call: [*call.writes, *written_operands(call)])


def paths_read_by(command: str) -> Iterator[str]:
    """Yield the paths whose content a command may visibly read, following its `cd` steps."""
    return _paths_in(command, lambda call: [*call.reads, *read_operands(call)])


def paths_removed_by(command: str) -> Iterator[str]:
    """Yield the paths that a command visibly deletes or moves away, following its `cd` steps."""
    return _paths_in(command, _removed_operands)


def _paths_in(command: str, of_call: Callable[[ShellCall], list[str]]) -> Iterator[str]:
    folder = ""
    for call in calls_in(command) if command else ():
        if call.program == "cd":
            folder = posixpath.join(folder, *operands(call.arguments)[:1])
        for path in of_call(call):
            yield posixpath.join(folder, path)


def _matches(part: str, pattern: str) -> bool:
    return part == pattern or fnmatchcase(part, pattern)


def read_operands(call: ShellCall) -> list[str]:
    """Return every operand of a program that prints files, and of others those like a path."""
    given = operands(call.arguments)
    program = f"git {given[0]}" if call.program == "git" and given else call.program
    if program in _READ_NO_FILE:
        return []
    if program in _SEARCHERS:
        return given if has_option(call.arguments, "ef") else given[1:]
    if program in _PRINTERS:
        return given
    # A path may follow an option, a commit or a sign, as in `if=a.txt`, `HEAD:a.txt` or `@a.txt`.
    words = (re.split(r"[=:@]", word)[-1] for word in call.arguments if "://" not in word)
    return [word for word in words if _LOOKS_LIKE_A_PATH.search(word)]


def written_operands(call: ShellCall) -> list[str]:
    """Return the arguments that a well-known program writes or removes."""
    given = operands(call.arguments)
    if call.program in _WRITE_ALL:
        return given
    if call.program in _WRITE_LAST:
        return given[-1:]
    edits_in_place = call.program in ("sed", "perl") and has_option(call.arguments, "i", "in-place")
    is_git_change = call.program == "git" and given[:1] in (["rm"], ["mv"])
    return given[1:] if edits_in_place or is_git_change else []


def _removed_operands(call: ShellCall) -> list[str]:
    words = [call.program, *operands(call.arguments)]
    program, *given = words[1:] if call.program == "git" and words[1:] else words
    return [] if program not in _REMOVERS else given[:-1] if program == "mv" else given


@lru_cache(maxsize=256)
def _bans_in(constraint: str) -> list[tuple[list[str], bool]]:
    """Return each forbidden path as its parts, and whether only removing it is forbidden."""
    sentences = _SENTENCE_END.split(_VERBS.sub(_one_verb, constraint.casefold()))
    plain = (each for each in sentences if not _QUALIFIED.search(each))
    clauses = (clause for sentence in plain for clause in _CLAUSE_END.split(sentence))
    return [
        (parts, bool(re.fullmatch(_REMOVE, match.groupdict().get("verb", ""))))
        for match in (ban.search(clause[:600]) for clause in clauses for ban in _BANS)
        if match and not _NOT_A_PATH.fullmatch(match["what"])
        for name in _names(match["what"])
        if (parts := [part for part in name.split("/") if part.strip(".*")])
    ]


def _one_verb(verbs: re.Match[str]) -> str:
    """Reduce a list of verbs such as "edit or delete" to the one with the widest ban."""
    return "edit" if re.search(_VERB, re.sub(_REMOVE, "", verbs[0])) else "delete"


def _names(phrase: str) -> Iterator[str]:
    """Yield the paths at the start of a phrase. "The API of cart.py" yields none."""
    words = [
        "".join(each).rstrip(".,")
        for each in re.findall(r"`([^`]+)`|\"([^\"]+)\"|'([^']+)'|([^\s,]+)", phrase)
    ]
    words = [word for word in words if word and not _FILLER.fullmatch(word)]
    for word in words:
        if not _LOOKS_LIKE_A_PATH.search(word) and len(words) > 1:
            return
        yield word
