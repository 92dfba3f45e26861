"""The task frame: the goal, constraints and corrections that the user has given.

Each item is in the user's own words, with the event that it came from. Text that is not a piece of
the user's message is rejected. A message to one bee never changes the frame. A new task clears the
subgoals, the corrections and the constraints that held only for the old task.
"""

from bisect import bisect_right, insort
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from store.events.steering import FramePart, MessageHeard
from store.projections.messages import Message

Part = (
    FramePart
    | Literal["goal", "until", "task_constraint", "task_end", "lift", "criterion", "criterion_gone"]
)

HEADING = (
    "The task frame, in the user's own words. It replaces any earlier frame, and holds whatever "
    "else you read."
)
MAX_GOAL_LENGTH = 2000
"""How many characters of a new task a frame repeats. Actors have read the message in full."""
MAX_SUBGOALS = 20
"""A frame repeats only this many subgoals, the latest, because nothing marks one as done."""


class FrameItem(NamedTuple):
    """A piece of the user's text, and the `seq` of the event that it came from."""

    text: str
    source: int


@dataclass(frozen=True)
class Frame:
    """The task frame as of one event."""

    goal: str = ""
    source: int | None = None
    is_first_task: bool = True
    constraints: tuple[FrameItem, ...] = ()
    standing: frozenset[str] = frozenset()
    """The constraints that outlast the task."""
    corrections: tuple[FrameItem, ...] = ()
    subgoals: tuple[FrameItem, ...] = ()
    criteria: tuple[FrameItem, ...] = ()
    until: FrameItem | None = None
    """In goal mode, the condition to work towards."""

    @cached_property
    def text(self) -> str:
        """The frame as actors are shown it. It is empty if it adds nothing to their briefs."""
        lists = {
            "Constraints, which you must keep": self.constraints,
            "Corrections": self.corrections,
            "Also wanted, unless it is done": self.subgoals[-MAX_SUBGOALS:],
            "The work goes on until this holds": (self.until,) if self.until else (),
        }
        parts = [
            "\n".join([f"{title}:", *(f"- {each.text}" for each in said)])
            for title, said in lists.items()
            if said
        ]
        if not self.is_first_task:
            more = " […]" * (len(self.goal) > MAX_GOAL_LENGTH)
            parts.insert(0, f"The goal is now: {self.goal[:MAX_GOAL_LENGTH]}{more}")
        return "\n\n".join([HEADING, *parts]) if parts else ""

    def as_json(self) -> dict[str, Any]:
        def listed(said: Iterable[FrameItem | None]) -> list[dict[str, Any]]:
            return [each._asdict() for each in said if each]

        return {
            "goal": self.goal,
            "source": self.source,
            "constraints": listed(self.constraints),
            "corrections": listed(self.corrections),
            "subgoals": listed(self.subgoals),
            "criteria": listed([*self.criteria, self.until]),
            "until": self.until.text if self.until else None,
        }


class _Change(NamedTuple):
    part: Part
    text: str
    source: int


class FrameHistory:
    """The frame now, and as it was at any earlier event."""

    def __init__(self) -> None:
        self.now = Frame()
        self._changes: list[_Change] = []
        self._earlier: dict[int, Frame] = {}

    def as_of(self, seq: int) -> Frame:
        """Return the frame as of an event. It is final once the messages so far are classified."""
        count = bisect_right(self._changes, seq, key=attrgetter("source"))
        if count not in self._earlier:
            self._earlier[count] = reduce(_apply_change, self._changes[:count], Frame())
        return self._earlier[count]

    def change(self, part: Part, text: str, source: int) -> None:
        """Add a change, which takes effect at event `source`."""
        # Keep the changes in order of their source. A message is classified some time after it
        # arrives, so a later change that needs no judge may already be here.
        insort(self._changes, _Change(part, text, source), key=attrgetter("source"))
        self._earlier.clear()
        self.now = self.as_of(self._changes[-1].source)

    def apply_classified(self, message: Message, heard: MessageHeard) -> None:
        """Apply the changes that classifying a message found."""
        if heard.ends_task:
            self.change("task_end", "", message.seq)
        for change in heard.changes:
            if not change.text or change.text not in message.text:
                raise ValueError("the frame takes only the user's own words")
            part: Part = "task_constraint" if change.ends_with_task else change.part
            self.change(part, change.text, message.seq)

    def set_criteria(self, criteria: list[str], source: int) -> None:
        """Replace the criteria. Those that stay keep their source event."""
        known = [each.text for each in self.now.criteria]
        for text in dict.fromkeys([*known, *criteria]):
            if (text in known) != (text in criteria):
                self.change("criterion_gone" if text in known else "criterion", text, source)


def _apply_change(frame: Frame, change: _Change) -> Frame:
    said = FrameItem(change.text, change.source)
    match change.part:
        case "goal":
            return replace(frame, goal=said.text, source=said.source)
        case "new_task":
            return replace(
                _apply_change(frame, change._replace(part="task_end")),
                goal=said.text,
                source=said.source,
                is_first_task=False,
                corrections=(),
                subgoals=(),
            )
        case "task_end":
            kept = (each for each in frame.constraints if each.text in frame.standing)
            return replace(frame, constraints=tuple(kept))
        case "task_constraint":
            return replace(frame, constraints=_with(frame.constraints, said))
        case "constraint":
            standing = frame.standing | {said.text}
            return replace(frame, constraints=_with(frame.constraints, said), standing=standing)
        case "lift":
            standing = frame.standing - {said.text}
            return replace(frame, constraints=_without(frame.constraints, said), standing=standing)
        case "correction":
            return replace(frame, corrections=_with(frame.corrections, said))
        case "subgoal":
            return replace(frame, subgoals=_with(frame.subgoals, said))
        case "criterion":
            return replace(frame, criteria=_with(frame.criteria, said))
        case "criterion_gone":
            return replace(frame, criteria=_without(frame.criteria, said))
        case "until":
            return replace(frame, until=said if said.text else None)


def _with(known: tuple[FrameItem, ...], said: FrameItem) -> tuple[FrameItem, ...]:
    return known if any(each.text == said.text for each in known) else (*known, said)


def _without(known: tuple[FrameItem, ...], said: FrameItem) -> tuple[FrameItem, ...]:
    return tuple(each for each in known if each.text != said.text)
