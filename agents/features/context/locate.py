"""The tool that finds files from a description."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio
from pydantic import Field, TypeAdapter
from pydantic_core import to_jsonable_python

from agents.builtin.tools.search import Deadline, Found, files_in
from agents.builtin.tools.text import open_text
from agents.core.calls import PendingCall, Procedure
from agents.core.tool import Arguments, Output, ToolContext, ToolError
from agents.features.context.candidates import Candidate, Search
from judges.points.files_locate import Locate, LocateState
from store.masking import Masker

CANDIDATES = 40
SHOWN = 12
READ_CHARACTERS = 200_000
SUREST = 0.95
"""A judge sees only an outline, so it is never taken to be surer than this."""

PARTIAL = "[Time ran out before every file was searched. Narrow `path`.]"


class LocateArguments(Arguments):
    description: str = Field(min_length=1, max_length=500)
    path: str = ""


class LocateFiles(Procedure[LocateArguments]):
    """Find the files where something lives, described in plain words. `path` is a folder."""

    name = "locate"
    keeps_output_whole = True
    arguments = LocateArguments
    read_only = True

    async def run(self, arguments: LocateArguments, pending: PendingCall) -> Output:
        seen = await pending.observe(partial(_look, arguments))
        if seen.failed:
            raise ToolError(seen.text)
        found = TypeAdapter(list[Candidate]).validate_python(seen.data)
        states = {
            f"{pending.subject} {each.path}": state_of(arguments.description, each)
            for each in found
        }
        rulings = await pending.context.judges.ask_many(
            pending.journal, Locate, states, pending.turn
        )
        best = ranked(found, [ruling.decision for ruling in rulings.values()])
        lines = [f"{each.path}: {each.outline}".removesuffix(": ") for each in best]
        none = "[No file has any of these words.]"
        return Output("\n".join(filter(None, [*(lines or [none]), seen.text])))


def state_of(description: str, candidate: Candidate) -> LocateState:
    return LocateState(description=description, path=candidate.path, outline=candidate.outline)


def ranked(found: Sequence[Candidate], likelihoods: Sequence[float]) -> list[Candidate]:
    """Weigh the judge's odds against the search's, which fall with the square of a file's place."""

    def log_odds(place: int) -> float:
        likelihood = min(max(likelihoods[place], 1 - SUREST), SUREST)
        return math.log(likelihood / (1 - likelihood)) - 2 * math.log(place + 1)

    order = sorted(range(len(found)), key=log_odds, reverse=True)
    return [found[place] for place in order[:SHOWN]]


async def _look(arguments: LocateArguments, context: ToolContext) -> Output:
    files = await files_in(arguments.path, context.workspace)
    search = partial(_search, arguments.description, files, context.masker)
    return await anyio.to_thread.run_sync(search, abandon_on_cancel=True)


def _search(description: str, files: Iterable[Found], masker: Masker) -> Output:
    search, deadline, remark = Search(description), Deadline(), ""
    places: dict[str, Path] = {}
    try:
        for found in files:
            deadline.left()
            places[found.name] = found.file
            search.add(found.name, _start_of(found.file))
    except TimeoutError:
        remark = PARTIAL
    best = search.best(CANDIDATES, lambda name: masker.mask(_start_of(places[name])))
    return Output(remark, to_jsonable_python(best))


def _start_of(file: Path) -> str:
    """A binary file is known by its name alone."""
    with suppress(OSError), open_text(file) as opened:
        text = opened.read(READ_CHARACTERS)
        return "" if "\0" in text else text
    return ""
