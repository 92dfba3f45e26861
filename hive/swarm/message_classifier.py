"""The queen's branch that takes the user's messages in order, and has the judges read each."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from agents.builtin.phrasing import Phrasing
from agents.core.actor_context import ActorContext
from agents.registry import ON_MESSAGE
from agents.support.concurrency import gather
from judges.points.input_interjection import Interjection, InterjectionState
from judges.points.input_preflight import Preflight, PreflightState, Reading
from judges.points.task_frame import FrameState, TaskFrame
from store.events.event import QUEEN
from store.events.steering import FrameChange, MessageHeard
from store.journal.journal import Journal, PendingEvent
from store.projections.messages import Message


class MessageClassifier:
    def __init__(self, journal: Journal, context: ActorContext) -> None:
        self._journal = journal
        self._context = context
        self._session = journal.session

    async def run(self) -> None:
        unclassified = self._session.messages.unclassified
        while True:
            await self._journal.until(lambda: bool(unclassified))
            await self._hear(unclassified[0])

    async def _hear(self, message: Message) -> None:
        made: dict[str, Any] = await gather(
            {
                "changes": partial(self._frame_changes, message),
                "interrupts": partial(self._interrupted, message),
                "reading": partial(self._preflight, message),
                **{
                    branch: partial(task, self._journal.branch(branch), self._context, message)
                    for branch, task in ON_MESSAGE.items()
                },
            }
        )
        reading: Reading = made["reading"]

        def hear(_: datetime) -> Iterator[PendingEvent]:
            heard = MessageHeard(
                message=message.seq,
                changes=made["changes"],
                ends_task=self._ends_task(message, made["changes"]),
                interrupts=made["interrupts"],
                hint=reading.hint,
                thinking=reading.thought,
            )
            yield heard, message.seq

        await self._journal.decide(hear)

    def _ends_task(self, message: Message, changes: Sequence[FrameChange]) -> bool:
        """A judge seldom finds a new task in "Now fix it", so the turn of the chat decides."""
        frame = self._session.frame.as_of(message.seq)
        return (
            message.follows_answer
            and not message.is_for_one_bee
            and any(each.text not in frame.standing for each in frame.constraints)
            and not any(each.part == "correction" for each in changes)
            and all(bee.finish for bee in self._session.swarm.bees.values())
            and Phrasing(message).asks_for_other_work
        )

    async def _frame_changes(self, message: Message) -> tuple[FrameChange, ...]:
        # "Leave cart.py to the others", said to one bee, must not bind the others.
        sentences = [] if message.is_for_one_bee else message.sentences
        goal = self._session.frame.as_of(message.seq).goal
        if message.is_goal:
            goal, sentences = "".join(sentences[:1]), sentences if len(sentences) > 1 else []
        states = {
            f"message {message.seq}.{number}": FrameState(message=sentence, goal=goal)
            for number, sentence in enumerate(sentences)
        }
        rulings = await self._context.judges.ask_many(self._journal, TaskFrame, states, message.seq)
        wording, parts = Phrasing(message), []
        for sentence, ruling in zip(sentences, rulings.values(), strict=True):
            if ruling.decision == "constraint":
                if wording.is_instruction(sentence):
                    ends = not wording.outlasts_the_task(sentence)
                    parts.append(FrameChange(part="constraint", text=sentence, ends_with_task=ends))
            elif ruling.decision:
                parts.append(FrameChange(part=ruling.decision, text=sentence))
        is_announced = wording.opens_a_task and not message.is_for_one_bee
        # A goal is there whole, so its other sentences need no place of their own.
        if message.is_goal or is_announced or any(each.part == "new_task" for each in parts):
            task = [] if message.is_goal else [FrameChange(part="new_task", text=message.text)]
            return (*task, *(each for each in parts if each.part == "constraint"))
        return tuple(parts)

    async def _interrupted(self, message: Message) -> tuple[str, ...]:
        states = {
            f"message {message.seq}>{actor}": InterjectionState(message=message.text, doing=doing)
            for actor, doing in message.doing.items()
        }
        rulings = await self._context.judges.ask_many(
            self._journal, Interjection, states, message.seq
        )
        pairs = zip(message.doing, rulings.values(), strict=True)
        return tuple(actor for actor, ruling in pairs if ruling.decision)

    async def _preflight(self, message: Message) -> Reading:
        is_chat = self._session.started.playbook.converses
        if not is_chat or message.given.to != QUEEN or message.doing:
            return Reading()
        state, subject = PreflightState(message=message.text), f"message {message.seq}"
        ask = self._context.judges.ask_if_enabled
        return (await ask(self._journal, Preflight, state, subject, message.seq)).decision
