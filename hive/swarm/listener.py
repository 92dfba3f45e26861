"""The queen's branch that takes the user's messages in order, and has the judges read each."""

from functools import partial
from typing import Any

from agents import lessons
from agents.kit import Kit
from agents.together import together
from judges.points.frame import FrameState, TaskFrame
from judges.points.interjection import Interjection, InterjectionState
from judges.points.preflight import Preflight, PreflightState, Reading
from store.events.event import QUEEN
from store.events.steering import FrameChange, MessageHeard
from store.journal import Journal
from store.projections.messages import Message


class Listener:
    def __init__(self, journal: Journal, kit: Kit) -> None:
        self._journal = journal
        self._kit = kit
        self._session = journal.session

    async def run(self) -> None:
        unheard = self._session.messages.unheard
        while True:
            await self._journal.until(lambda: bool(unheard))
            await self._hear(unheard[0])

    async def _hear(self, message: Message) -> None:
        made: dict[str, Any] = await together(
            {
                "changes": partial(self._frame_changes, message),
                "interrupts": partial(self._interrupted, message),
                "reading": partial(self._preflight, message),
                "lessons": partial(lessons.hear, self._journal.branch("learn"), self._kit, message),
            }
        )
        reading: Reading = made["reading"]
        heard = MessageHeard(
            message=message.seq,
            changes=made["changes"],
            interrupts=made["interrupts"],
            hint=reading.hint,
            thinking=reading.thought,
        )
        await self._journal.record((heard, message.seq))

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
        rulings = await self._kit.judging.consult_each(
            self._journal, TaskFrame, states, message.seq
        )
        parts = [
            FrameChange(part=ruling.decision, text=sentence)
            for sentence, ruling in zip(sentences, rulings.values(), strict=True)
            if ruling.decision
        ]
        # A goal is there whole, so its other sentences need no place of their own.
        if message.is_goal or any(each.part == "new_task" for each in parts):
            task = [] if message.is_goal else [FrameChange(part="new_task", text=message.text)]
            return (*task, *(each for each in parts if each.part == "constraint"))
        return tuple(parts)

    async def _interrupted(self, message: Message) -> tuple[str, ...]:
        states = {
            f"message {message.seq}>{actor}": InterjectionState(message=message.text, doing=doing)
            for actor, doing in message.doing.items()
        }
        rulings = await self._kit.judging.consult_each(
            self._journal, Interjection, states, message.seq
        )
        pairs = zip(message.doing, rulings.values(), strict=True)
        return tuple(actor for actor, ruling in pairs if ruling.decision)

    async def _preflight(self, message: Message) -> Reading:
        is_chat = self._session.started.playbook.converses
        if not is_chat or message.given.to != QUEEN or message.doing:
            return Reading()
        state, subject = PreflightState(message=message.text), f"message {message.seq}"
        ask = self._kit.judging.consult
        return (await ask(self._journal, Preflight, state, subject, message.seq)).decision
