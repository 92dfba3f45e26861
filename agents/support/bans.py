"""Matches names, hosts and paths against the user's bans from other programs."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache

from store.events.capability import Ban, BanKind

DENIED = (
    "The user denied this with the rule {ban.rule} in {ban.source}. Do not get round that. "
    "Find another way, or say why the task needs it."
)
ASKED = "Your rule {ban.rule} in {ban.source} asks for a yes."


def strictest(bans: Iterable[Ban | None]) -> Ban | None:
    """Return the first ban that denies, or else the first that asks."""
    return min(filter(None, bans), key=lambda ban: ban.asks, default=None)


def ban_on(bans: Sequence[Ban], kind: BanKind, target: str, root: str = "") -> Ban | None:
    """Return the strictest ban on a tool, skill, host or path.

    A path may be absolute, or relative to the checkout at `root`. What may not be read may not be
    edited either, since an edit shows the file.
    """
    kinds = ("read", "edit") if kind == "edit" else (kind,)
    relevant = [ban for ban in bans if ban.kind == kind or (ban.kind in kinds and not ban.asks)]
    if kind not in ("read", "edit"):
        return strictest(ban for ban in relevant if _covers(ban, target))
    # A search asks about every file, so first try all the patterns at once.
    paths = list(_spellings(target, root)) if relevant else []
    if not any(map(_path_matcher(tuple(p for ban in relevant for p in ban.patterns)), paths)):
        return None
    return strictest(ban for ban in relevant if any(map(_path_matcher(ban.patterns), paths)))


def _covers(ban: Ban, target: str) -> bool:
    spelt = _host if ban.kind == "host" else _name
    name = spelt(target)
    is_excepted = name in map(spelt, ban.exceptions)
    return not is_excepted and any(fnmatchcase(name, spelt(each)) for each in ban.patterns)


def _name(text: str) -> str:
    """Fold case and punctuation, since each program rewrites those in its own way."""
    return re.sub(r"[^\w*]", "_", text.lower())


def _host(text: str) -> str:
    with suppress(UnicodeError):
        text = text.encode("idna").decode()
    return text.lower().strip("[]").rstrip(".")


def _spellings(path: str, root: str) -> Iterator[str]:
    """Yield a path in full, and from the root if it is in the checkout."""
    if path.startswith("~/"):
        yield posixpath.normpath(path)
        return
    whole = "/" + posixpath.normpath(posixpath.join(root, path)).lstrip("/")
    yield whole
    if whole.startswith(f"{root}/"):
        yield whole.removeprefix(f"{root}/")


@lru_cache(maxsize=4096)
def _path_matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """Compile globs into a test of a path. One that matches a folder matches all that is in it."""
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE

    def compiled(chosen: Iterable[str]) -> re.Pattern[str]:
        whole = [each + within for each in chosen for within in ("", "/**")]
        return re.compile("|".join(glob.translate(whole, flags=flags, limit=0)[0]) or "(?!)")

    absolute = compiled(each for each in globs if each[0] == "/")
    relative = compiled(each for each in globs if each[0] != "/")
    return lambda path: bool((absolute if path[0] == "/" else relative).match(path))
