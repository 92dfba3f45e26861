"""The `locate` tool: a keyword search finds candidate files, and a judge reranks them."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio
from pydantic import Field, TypeAdapter
from pydantic_core import to_jsonable_python

from agents.builtin.tools.search import Deadline, SearchedFile, files_in
from agents.builtin.tools.text import open_text
from agents.core.calls import PendingCall, Procedure
from agents.core.tool import Arguments, Output, ToolContext, ToolError
from agents.features.context.file_search import FileCandidate, FileSearch
from judges.points.files_locate import Locate, LocateState
from store.masking import Masker

MAX_CANDIDATES = 40
MAX_SHOWN = 12
MAX_READ_CHARACTERS = 200_000
MAX_CONFIDENCE = 0.95
"""The cap on the judge's probability for or against a file, since it sees only an outline."""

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
        observed = await pending.observe(partial(_find_candidates, arguments))
        if observed.failed:
            raise ToolError(observed.text)
        found = TypeAdapter(list[FileCandidate]).validate_python(observed.data)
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
        return Output("\n".join(filter(None, [*(lines or [none]), observed.text])))


def state_of(description: str, candidate: FileCandidate) -> LocateState:
    """Return what the judge is shown of one candidate."""
    return LocateState(description=description, path=candidate.path, outline=candidate.outline)


def ranked(found: Sequence[FileCandidate], likelihoods: Sequence[float]) -> list[FileCandidate]:
    """Return the best candidates, combining the judge's odds with the search's order.

    The search gives prior odds of 1 / rank².
    """

    def log_odds(rank: int) -> float:
        likelihood = min(max(likelihoods[rank], 1 - MAX_CONFIDENCE), MAX_CONFIDENCE)
        return math.log(likelihood / (1 - likelihood)) - 2 * math.log(rank + 1)

    order = sorted(range(len(found)), key=log_odds, reverse=True)
    return [found[rank] for rank in order[:MAX_SHOWN]]


async def _find_candidates(arguments: LocateArguments, context: ToolContext) -> Output:
    files = await files_in(arguments.path, context.workspace)
    search = partial(_search, arguments.description, files, context.masker)
    return await anyio.to_thread.run_sync(search, abandon_on_cancel=True)


def _search(description: str, files: Iterable[SearchedFile], masker: Masker) -> Output:
    search, deadline, remark = FileSearch(description), Deadline(), ""
    paths: dict[str, Path] = {}
    try:
        for found in files:
            deadline.left()
            paths[found.name] = found.file
            search.add(found.name, _start_of(found.file))
    except TimeoutError:
        remark = PARTIAL
    best = search.best(MAX_CANDIDATES, lambda name: masker.mask(_start_of(paths[name])))
    return Output(remark, to_jsonable_python(best))


def _start_of(file: Path) -> str:
    """Return the start of a file. A binary file gives "", so only its path can match."""
    with suppress(OSError), open_text(file) as opened:
        text = opened.read(MAX_READ_CHARACTERS)
        return "" if "\0" in text else text
    return ""
