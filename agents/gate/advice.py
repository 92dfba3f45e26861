"""One line on whether a patch's files are in scope. It never blocks."""

from functools import partial

from agents.judging import Judging
from agents.together import together
from judges.points.patch import FileTies, PatchFile, PatchScope, PatchState
from store.events.patch import PatchAdvised, PatchCollected
from store.journal import Journal

MOST_FILES = 40


async def advise(
    journal: Journal, judging: Judging, collected: PatchCollected, task: str, cause: int
) -> PatchAdvised:
    files = tuple(
        PatchFile(path=file.path, added=file.added, removed=file.removed)
        for file in collected.files[:MOST_FILES]
    )
    ties = {file.path: FileTies(**file.ties.model_dump()) for file in collected.files if file.ties}

    async def in_scope(path: str) -> bool | None:
        state = PatchState(path=path, task=task, files=files, ties=ties.get(path))
        subject = f"{collected.patch}@{collected.tree[:8]} {path}"
        return (await judging.ask(journal, PatchScope, state, subject, cause)).decision

    scope = await together({file.path: partial(in_scope, file.path) for file in files})
    advice = None
    if strays := [path for path, belongs in scope.items() if belongs is False]:
        advice = f"May be out of scope: {', '.join(strays)}."
    elif all(scope.values()) and len(files) == len(collected.files):
        advice = "Every file looks in scope."
    return PatchAdvised(patch=collected.patch, advice=advice)
