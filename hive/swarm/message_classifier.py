"""Classifies each of the user's messages with the judges, before it is delivered.

This runs on a branch of the queen's journal, and takes the messages in order.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from agents.builtin.phrasing import Phrasing
from agents.core.actor_context import ActorContext
from agents.registry import ON_MESSAGE
from agents.support.concurrency import gather
from judges.points.input_interjection import Interjection, InterjectionState
from judges.points.input_preflight import MessageClassification, Preflight, PreflightState
from judges.points.task_frame import FrameState, TaskFrame
from store.events.event import QUEEN
from store.events.steering import FrameChange, MessageHeard
from store.journal.journal import Journal, PendingEvent
from store.projections.messages import Message


class MessageClassifier:
    """Records how a message changes the frame, whom it interrupts, and how hard it looks."""

    def __init__(self, journal: Journal, context: ActorContext) -> None:
        self._journal = journal
        self._context = context
        self._session = journal.session

    async def run(self) -> None:
        unclassified = self._session.messages.unclassified
        while True:
            await self._journal.until(lambda: bool(unclassified))
            await self._classify(unclassified[0])

    async def _classify(self, message: Message) -> None:
        results: dict[str, Any] = await gather(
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
        reading: MessageClassification = results["reading"]

        def decide_event(_: datetime) -> Iterator[PendingEvent]:
            event = MessageHeard(
                message=message.seq,
                changes=results["changes"],
                ends_task=self._ends_task(message, results["changes"]),
                interrupts=results["interrupts"],
                hint=reading.hint,
                thinking=reading.thought,
            )
            yield event, message.seq

        await self._journal.decide(decide_event)

    def _ends_task(self, message: Message, changes: Sequence[FrameChange]) -> bool:
        """Whether a message moves on to other work, which ends the last task's constraints.

        A judge seldom sees a new task in "Now fix it", so this goes by the state of the chat and
        the wording.
        """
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
        """Return the constraints, corrections, subgoals or new task that a message states."""
        # "Leave cart.py to the others", said to one bee, must not bind the others.
        sentences = [] if message.is_for_one_bee else message.sentences
        goal = self._session.frame.as_of(message.seq).goal
        if message.is_goal:
            goal, sentences = "".join(sentences[:1]), sentences if len(sentences) > 1 else []
        states = {
            f"message {message.seq}.{number}": FrameState(message=sentence, goal=goal)
            for number, sentence in enumerate(sentences)
        }
        judgements = await self._context.judges.ask_many(
            self._journal, TaskFrame, states, message.seq
        )
        phrasing, parts = Phrasing(message), []
        for sentence, judgement in zip(sentences, judgements.values(), strict=True):
            if judgement.decision == "constraint":
                if phrasing.is_instruction(sentence):
                    ends = not phrasing.outlasts_the_task(sentence)
                    parts.append(FrameChange(part="constraint", text=sentence, ends_with_task=ends))
            elif judgement.decision:
                parts.append(FrameChange(part=judgement.decision, text=sentence))
        is_announced = phrasing.opens_a_task and not message.is_for_one_bee
        # The frame holds a goal's whole text, so only its constraints are listed separately.
        if message.is_goal or is_announced or any(each.part == "new_task" for each in parts):
            task = [] if message.is_goal else [FrameChange(part="new_task", text=message.text)]
            return (*task, *(each for each in parts if each.part == "constraint"))
        return tuple(parts)

    async def _interrupted(self, message: Message) -> tuple[str, ...]:
        """Return the actors whose running call the message should interrupt."""
        states = {
            f"message {message.seq}>{actor}": InterjectionState(message=message.text, doing=doing)
            for actor, doing in message.doing.items()
        }
        judgements = await self._context.judges.ask_many(
            self._journal, Interjection, states, message.seq
        )
        pairs = zip(message.doing, judgements.values(), strict=True)
        return tuple(actor for actor, judgement in pairs if judgement.decision)

    async def _preflight(self, message: Message) -> MessageClassification:
        """Judge the kind and difficulty of a chat message that finds the queen idle."""
        is_chat = self._session.started.playbook.converses
        if not is_chat or message.given.to != QUEEN or message.doing:
            return MessageClassification()
        state, subject = PreflightState(message=message.text), f"message {message.seq}"
        ask = self._context.judges.ask_if_enabled
        return (await ask(self._journal, Preflight, state, subject, message.seq)).decision
