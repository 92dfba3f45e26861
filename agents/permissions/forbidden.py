"""The paths that a constraint forbids by name, and those that a command plainly writes to."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache

from agents.permissions.call import Call, has_option, operands
from agents.permissions.unwrapping import calls_in

_NOT = r"(?:never|not|cannot|dont|\w+n['\u2019]t|no|avoid|without|stop)"
_CHANGE = r"(?:edit|chang|modif|touch|writ|rewrit|overwrit|alter|updat|delet|remov|mess|renam)\w*"
_BANS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_NOT}(?: (?:ever|to|you|any|more|make|allowed|directly))* {_CHANGE}(?P<what>.*)",
        r"\b(?:leave|keep)\b(?P<what>.*?)\b(?:alone|untouched|unchanged|as (?:it )?is|as they are)",
        r"\b(?:(?:stay|keep) (?:out of|away from)|hands off)\b(?P<what>.*)",
        r"(?P<what>.*?)\b(?:is|are|stays?) (?:read[- ]only|off[- ]limits|frozen)",
        rf"(?P<what>.*?)\b(?:\w+ )?{_NOT} (?:to )?be {_CHANGE}",
    )
]
# A ban with an exception or a condition is not one on the whole path, so it is left to a judge.
_QUALIFIED = re.compile(
    r"\b(?:except|unless|outside|other than|besides|apart from|by hand|manually|until|before|"
    r"existing|anything but|without (?!edit|chang|modif|touch))",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[;!?\n(]|[.:]\s|\s[-\u2013\u2014]+\s|,\s+(?=\w+ \w+ )|\b(?:but|because|since)\b"
)
_FILLER = re.compile(
    r"the|an?|any(?:thing)?|all|my|y?our|th(?:is|at|ose|ese)|n?or|and|in|to|under|inside|with|of"
    r"|files?|folders?|dir(?:ectory)?|please|ever|at|either"
)
_LOOKS_LIKE_A_PATH = re.compile(r"[/*]|\w\.\w|^\.\w")

_WRITE_ALL = frozenset(
    {"rm", "rmdir", "mv", "touch", "tee", "truncate", "mkdir", "unlink", "shred", "chmod"}
)
_WRITE_LAST = frozenset({"cp", "ln", "install", "rsync"})


def forbids(constraint: str, path: str) -> bool:
    parts = posixpath.normpath(path.casefold()).split("/")
    for name in _names_in(constraint):
        runs = (parts[start : start + len(name)] for start in range(len(parts) - len(name) + 1))
        if any(all(map(_matches, run, name)) for run in runs):
            return True
    return False


def paths_written_by(command: str) -> Iterator[str]:
    folder = ""
    for call in calls_in(command) if command else ():
        if call.program == "cd":
            folder = posixpath.join(folder, *operands(call.arguments)[:1])
        for path in (*call.writes, *_written_operands(call)):
            yield posixpath.join(folder, path)


def _matches(part: str, pattern: str) -> bool:
    return part == pattern or fnmatchcase(part, pattern)


def _written_operands(call: Call) -> list[str]:
    given = operands(call.arguments)
    if call.program in _WRITE_ALL:
        return given
    if call.program in _WRITE_LAST:
        return given[-1:]
    edits_in_place = call.program in ("sed", "perl") and has_option(call.arguments, "i", "in-place")
    is_git_change = call.program == "git" and given[:1] in (["rm"], ["mv"])
    return given[1:] if edits_in_place or is_git_change else []


@lru_cache(maxsize=256)
def _names_in(constraint: str) -> list[list[str]]:
    """Return each forbidden path as its parts."""
    if _QUALIFIED.search(constraint):
        return []
    clauses = _CLAUSE_END.split(constraint.casefold())
    found = (ban.search(clause[:600]) for clause in clauses for ban in _BANS)
    names = (name for match in found if match for name in _names(match["what"]))
    return [parts for name in names if (parts := [p for p in name.split("/") if p.strip(".*")])]


def _names(phrase: str) -> Iterator[str]:
    """Yield the names that a phrase begins with. In "the API of cart.py" the file is not one."""
    words = [
        "".join(each).rstrip(".,")
        for each in re.findall(r"`([^`]+)`|\"([^\"]+)\"|'([^']+)'|([^\s,]+)", phrase)
    ]
    words = [word for word in words if word and not _FILLER.fullmatch(word)]
    for word in words:
        if not _LOOKS_LIKE_A_PATH.search(word) and len(words) > 1:
            return
        yield word
