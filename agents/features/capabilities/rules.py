"""Delivers a per-file rule when an actor first reads or changes a file that matches it."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from agents.core.hook import Hook
from store.errors import InputError
from store.events.bee import NoticeDelivered, ToolReturned
from store.journal.journal import PendingEvent


class FileRules(Hook):
    """Sends each rule once. Printing a file with `shell` or finding it with `grep` sends none."""

    def before_turn(self) -> Iterator[PendingEvent]:
        last, notices = self.transcript.last_round, self.transcript.notices
        paths = [path for each in last if each.result for path in _touched(each.result)]
        for rule in self.session.epoch.inventory.rules if paths else ():
            kind = f"rule {rule.source}"
            if not notices.get(kind) and any(map(matcher(rule.globs), paths)):
                files = ", ".join(rule.globs)
                text = f"A rule for {files}, from {rule.source}:\n\n{rule.text}"
                yield NoticeDelivered(kind=kind, text=text)


def _touched(result: ToolReturned) -> Iterator[str]:
    if isinstance(result.data, dict) and isinstance(path := result.data.get("path"), str):
        yield path
    yield from result.change.paths if result.change else ()


@lru_cache(maxsize=1024)
def matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """Compile globs into a test of a path. Raise InputError if they cannot be compiled.

    As in .gitignore, a glob with no slash matches in every folder.
    """
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
    whole = (each + "**" * each.endswith("/") for each in globs)
    patterns = [re.sub(r"^\.?/", "", each) if "/" in each else f"**/{each}" for each in whole]
    try:
        return glob.compile(patterns, flags=flags).match
    except Exception as error:  # The library's error for too many alternatives is not public.
        raise InputError(f"its globs cannot be used: {error}") from None
