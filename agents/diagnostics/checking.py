"""Finds what an edit caused, by asking a language server about the files before and after it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import anyio
import structlog
from pydantic import BaseModel

from agents.diagnostics.errors import ServerError
from agents.diagnostics.matching import Edit
from agents.diagnostics.settings import LanguageServer, ending_of
from agents.diagnostics.texts import dependents, module_name, texts_in
from agents.reach import Reach
from agents.tools.tool import Output
from store.events.bee import Change
from store.events.diagnostics import Problem

MOST_CHANGED = 50
MOST_PROBLEMS = 100
LONGEST_CODE = 200


class Checked(BaseModel):
    caused: list[Problem] = []
    """The problems that were not there before the edit, errors first."""
    left: dict[int, Problem] = {}
    """Those of the held problems that are still there, by their index, each at its new place."""
    unserved: list[str] = []
    """The file endings whose server failed."""


async def check(change: Change, held: Sequence[Problem], reach: Reach) -> Output:
    """`held` are the problems from earlier edits of which the bee has not been told."""
    await reach.workspace.prepare()
    checked, failures = Checked(left=dict(enumerate(held))), []
    for name, server in reach.diagnostics.in_use(reach.environ).items():
        if not any(ending_of(path) in server.endings for path in change.paths):
            continue
        own = {n: each for n, each in enumerate(held) if ending_of(each.path) in server.endings}
        checked.left = {n: each for n, each in checked.left.items() if n not in own}
        try:
            caused, left = await _compare(server, change, own, reach)
        except ServerError as error:
            failures.append(f"The language server {name} {error}")
            structlog.get_logger().warning("diagnostics given up", reason=failures[-1])
            checked.unserved += server.endings
        else:
            checked.caused += caused
            checked.left |= left
    checked.caused = sorted(checked.caused, key=lambda each: not each.is_error)[:MOST_PROBLEMS]
    return Output("\n".join(failures), checked.model_dump(mode="json"))


async def _compare(
    server: LanguageServer, change: Change, held: Mapping[int, Problem], reach: Reach
) -> tuple[list[Problem], dict[int, Problem]]:
    git = reach.workspace.recorded
    changed = [path for path in change.paths if ending_of(path) in server.endings][:MOST_CHANGED]
    paths = {*changed, *(each.path for each in held.values())}
    paths.update(await dependents(git, change.tree, changed, server.endings))
    old, new = await texts_in(git, change.before, paths), await texts_in(git, change.tree, paths)
    # A new file is on disk already, and must not count before its time.
    old = dict.fromkeys(new, "") | old
    before, after = await _ask(server, old, new, changed, reach)
    # A removed file is gone from the disk already, so a server misses it before its time.
    before = _not_about(old.keys() - new.keys(), before)
    edit = Edit(old, new)

    def quoted(problem: Problem) -> Problem:
        code = reach.masker.mask(edit.line_of(problem))[:LONGEST_CODE]
        return problem.model_copy(update={"code": code})

    known, numbers = set(edit.survivors(before, after).values()), list(held)
    caused = [quoted(each) for index, each in enumerate(after) if index not in known]
    survivors = edit.survivors(list(held.values()), after)
    return caused, {
        numbers[was]: quoted(after[now]) for was, now in survivors.items() if now in known
    }


def _not_about(paths: Iterable[str], problems: Sequence[Problem]) -> list[Problem]:
    names = set(map(module_name, paths))
    return [each for each in problems if names.isdisjoint(re.findall(r"[\w-]+", each.message))]


async def _ask(
    settings: LanguageServer,
    old: Mapping[str, str],
    new: Mapping[str, str],
    changed: Sequence[str],
    reach: Reach,
) -> tuple[list[Problem], list[Problem]]:
    from agents.diagnostics.server import serving

    key, seconds = (reach.actor, settings.command), reach.diagnostics.timeout
    start = partial(serving, settings.command, reach.workspace)
    try:
        with anyio.fail_after(seconds):
            server = await reach.residents.get(key, start, reach.actor)
            before = await server.problems_in(old)
            return before, await server.problems_in(new, changed)
    except TimeoutError:
        reason = f"did not answer within {seconds:g} seconds."
    except OSError as error:
        reason = f"could not start: {error.strerror}."
    except ServerError as error:
        reason = str(error)
    await reach.residents.drop(key)
    raise ServerError(reason)
