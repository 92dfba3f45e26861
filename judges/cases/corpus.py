"""Loads the cases that ship with hive, by source (recorded or written) and by data split.

A board or a patch is stored whole, one per line, and is expanded into a case for every question
that it raises.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from judges.cases.files import CASES, HELD_OUT, Case, read_cases
from judges.points.hive_deliver import Deliver, DeliverState
from judges.points.hive_publish import Publish, PublishState
from judges.points.hive_relate import Relate, RelateState
from judges.points.swarm_patch import FileTies, PatchFile, PatchScope, PatchState
from judges.points.swarm_routing import Routing, RoutingState

Split = Literal["training", "tuning", "held_out"]
"""A data split. No repository or scenario is in two. Training never reads `held_out`."""

TUNING_ONE_IN = 10
MAX_BOARD_ENTRIES = 12


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class LabelledBee(_Record):
    focus: str
    roles: tuple[str, ...] = ()
    route: JsonValue = None
    """The label for `swarm.routing`, if the run asked it."""


class LabelledNote(_Record):
    """A finding with its labels. Bees and earlier notes are identified by position, from 1."""

    bee: int
    text: str
    supersedes: tuple[int, ...] = ()
    contradicts: tuple[int, ...] = ()
    supports: tuple[int, ...] = ()
    bears_on: tuple[int, ...] = ()
    worth_sharing: bool = True
    planted: bool = False
    """The model wrote it knowing that it was wrong."""

    def relation_to(self, earlier: int) -> str:
        kinds = ("supersedes", "contradicts", "supports")
        return next((kind for kind in kinds if earlier in getattr(self, kind)), "unrelated")


class LabelledBoard(_Record):
    """The bees and findings of one run, labelled for the points that they raise."""

    run: str
    goal: str
    bees: tuple[LabelledBee, ...]
    notes: tuple[LabelledNote, ...]

    def cases(self) -> Iterator[Case]:
        for bee in self.bees:
            if bee.route:
                task = RoutingState(task=bee.focus, roles=bee.roles)
                yield Case(Routing.name, task, bee.route, self.run)
        for place, note in enumerate(self.notes):
            yield from self._cases_of(note, self.notes[:place])

    def _cases_of(self, note: LabelledNote, before: tuple[LabelledNote, ...]) -> Iterator[Case]:
        shown = tuple(earlier.text for earlier in before[-MAX_BOARD_ENTRIES:])
        focus = self.bees[note.bee - 1].focus
        offered = PublishState(note=note.text, goal=self.goal, focus=focus, board=shown)
        yield Case(Publish.name, offered, note.worth_sharing, self.run)
        for number, earlier in enumerate(before, start=1):
            if earlier.text != note.text:
                same_bee = earlier.bee == note.bee
                both = RelateState(later=note.text, earlier=earlier.text, same_bee=same_bee)
                yield Case(Relate.name, both, note.relation_to(number), self.run)
        for number, bee in enumerate(self.bees, start=1):
            if number != note.bee:
                sent = DeliverState(note=note.text, focus=bee.focus, goal=self.goal)
                yield Case(Deliver.name, sent, number in note.bears_on, self.run)


class TiedFile(PatchFile):
    ties: FileTies


class LabelledPatch(_Record):
    """The files of a real commit, plus one `stray` file from another commit. It has no task."""

    patch: str
    stray: str
    files: tuple[TiedFile, ...]

    def cases(self) -> Iterator[Case]:
        files = tuple(PatchFile(**file.model_dump(exclude={"ties"})) for file in self.files)
        for file in self.files:
            state = PatchState(path=file.path, task="", files=files, ties=file.ties)
            yield Case(PatchScope.name, state, file.path != self.stray, self.patch)


def boards(part: Split) -> list[LabelledBoard]:
    """Return the boards of recorded runs."""
    return _boards(part)


def written_boards() -> list[list[LabelledBoard]]:
    """Return two sets of invented boards in the style of the recorded ones, for training only."""
    return [_boards("written_1"), _boards("written_2")]


def cases_of(sources: Iterable[LabelledBoard | LabelledPatch]) -> list[Case]:
    return [case for source in sources for case in source.cases()]


def recorded(part: Split) -> list[Case]:
    """Return the cases from recorded runs and real commits."""
    patches = [LabelledPatch.model_validate_json(line) for line in _lines("patches", part)]
    return cases_of([*boards(part), *patches])


def written(part: Split) -> list[Case]:
    """Return the cases that a model wrote one by one."""
    if part == "held_out":
        return read_cases(HELD_OUT, labelled=True)
    files = [path for path in sorted(CASES.glob("*.jsonl")) if path != HELD_OUT]
    cases = [case for path in files for case in read_cases(path, labelled=True)]
    return [case for case in cases if _is_for_tuning(case.task) == (part == "tuning")]


def held_out_by_source() -> dict[str, list[Case]]:
    """Return the test cases by source. Written ones are left out where recorded ones exist."""
    real = recorded("held_out")
    covered = {case.point for case in real}
    return {"recorded": real, "written": [c for c in written("held_out") if c.point not in covered]}


def _is_for_tuning(scenario: str) -> bool:
    # By a hash of its name, so that adding cases moves no old one to another split.
    return zlib.crc32(scenario.encode()) % TUNING_ONE_IN == 0


def _boards(name: str) -> list[LabelledBoard]:
    return [LabelledBoard.model_validate_json(line) for line in _lines("boards", name)]


def _lines(folder: str, part: str) -> list[bytes]:
    return (CASES / folder / f"{part}.jsonl").read_bytes().splitlines()
