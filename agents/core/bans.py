"""Finds the ban, of those that the user set in other programs, that a tool call falls under."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from agents.core.tool import Arguments, Tool
from agents.shell_rules.call import COMPUTED, WILDCARD, ShellCall
from agents.shell_rules.forbidden import paths_read_by, paths_written_by
from agents.shell_rules.git import GitCall
from agents.shell_rules.unwrapping import calls_in
from agents.support.bans import ban_on, strictest
from store.events.capability import Ban
from store.projections.session import Session


def ban_on_call(session: Session, tool: Tool[Any], arguments: Arguments) -> Ban | None:
    """Return the strictest ban on a tool, or on what a call of it names or runs."""
    if not (bans := session.epoch.inventory.bans):
        return None
    root = session.started.root
    found = [ban_on(bans, kind, each, root) for kind, each in tool.reaches(arguments).items()]
    found += [ban_on(bans, "edit", path, root) for path in tool.writes(arguments)]
    return strictest([*found, ban_on_command(bans, tool.command(arguments) or "", root)])


def ban_on_command(bans: Sequence[Ban], command: str, root: str) -> Ban | None:
    """Return the strictest ban on a command line, or on a program or file that it names."""
    if not (command and bans):
        return None
    found = [ban_on(bans, "read", _plain(path), root) for path in paths_read_by(command)]
    found += [ban_on(bans, "edit", _plain(path), root) for path in paths_written_by(command)]
    return strictest([_ban_on_programs(bans, command), *found])


def _ban_on_programs(bans: Sequence[Ban], command: str) -> Ban | None:
    """Return the strictest ban on a whole command line, or on any call in it.

    If part of the line is known only at run time, a ban whose words all occur in it asks.
    """
    calls = calls_in(command)
    lines = {" ".join(command.split()), *(line for call in calls for line in _spellings(call))}
    is_uncertain = any(call.doubt or COMPUTED in "".join(call.words) for call in calls)
    words = set(_words(command)) if is_uncertain else set()

    def applied(ban: Ban) -> Ban | None:
        if any(fnmatchcase(line, pattern) for pattern in ban.patterns for line in lines):
            return ban
        may_match = words and any(words.issuperset(_words(each)) for each in ban.patterns)
        return ban.model_copy(update={"asks": True}) if may_match else None

    return strictest(applied(ban) for ban in bans if ban.kind == "command")


def _spellings(call: ShellCall) -> Iterator[str]:
    """Yield a call as written, with its program's bare name, and without git's global options."""
    arguments = [*call.arguments, *call.wraps]
    yield _plain(" ".join([*call.variables, *call.words, *call.wraps]))
    yield _plain(" ".join([*call.words, *call.wraps]))
    yield _plain(" ".join([call.program, *arguments]))
    if call.program == "git":
        git = GitCall.of(arguments)
        yield _plain(" ".join(["git", git.verb, *git.arguments]))


def _plain(text: str) -> str:
    """Write the parser's marks as a shell has them."""
    return text.replace(f"{COMPUTED}HOME/", "~/").replace(COMPUTED, "$").replace(WILDCARD, "")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s*\[\]]", text)
