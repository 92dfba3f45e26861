"""Takes a lesson from a session to the library, past the judges."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from pydantic import JsonValue

from agents.builtin.phrasing import Phrasing
from agents.core.actor_context import ActorContext
from agents.core.tool import Output, ToolContext
from agents.core.world import observe
from agents.features.lessons.library import LessonLibrary, StoredLesson
from agents.features.lessons.merging import Proposal, RefusedError, comparison, stems
from agents.features.lessons.projection import LessonProjection
from agents.features.lessons.sources import (
    SHARED_WORDS,
    follow_findings,
    sources_of_lesson,
    without_citations,
)
from judges.points.memory_capture import Capture, CaptureState
from judges.points.memory_merge import Kinship, Merge
from judges.points.memory_worth import Worth, WorthState
from store.events.event import USER
from store.events.lesson import LessonOffered, Origin, SourceEvent
from store.events.session import InstructionGiven
from store.journal.journal import Journal
from store.log.log import Log
from store.projections.messages import Message
from store.projections.session import Session

MOST_ROUNDS = 3
"""Of comparing. There is a second only if a near lesson came in during the first."""
LONGEST_TASK = 1000
MOST_SUGGESTED = 2
"""Of one message's sentences."""

_SPEAKS_FOR_THE_USER = re.compile(
    r"(?i)(?:^|\b(?:the|this) )user(?:'s (?:preference|rule|instruction|wish)"
    r"| (?:(?:always|never|has|does not|doesn't) )?(?:want|prefer|sa(?:id|ys)|asked|told|like)\w*)"
)
_FORBIDS = re.compile(r"(?i)\b(?:no|not|never|avoid|without|keep|leave|only|\w+n['\u2019]t)\b")

_WORTHLESS = {
    "one_off": "it is about this task only",
    "plain": "it is plain from the project's files",
    "other": "it is no lesson about the work",
}


@dataclass(frozen=True)
class LessonDraft:
    """A lesson as a session has it."""

    text: str
    origin: Origin
    source: int
    part: str
    """Tells it from the other lessons of the same event."""
    findings: tuple[str, ...] = ()

    @property
    def is_the_users(self) -> bool:
        return self.origin == "message"

    @property
    def subject(self) -> str:
        return f"{self.origin} {self.source}.{self.part}"


async def hear(journal: Journal, context: ActorContext, message: Message) -> None:
    """Keep each sentence of the user's message that is worded as a standing rule.

    One that only the judge takes for a rule is suggested to the user, and not kept.
    """
    # What is said to one bee would, as a lesson, reach all the others.
    if message.is_for_one_bee or _is_off(journal.session):
        return
    drawn = [
        LessonDraft(sentence, "message", message.seq, str(number))
        for number, sentence in enumerate(message.sentences)
    ]
    states = {each.subject: CaptureState(message=each.text) for each in drawn}
    rulings = await context.judges.ask_many(journal, Capture, states, message.seq)
    wording, suspected = Phrasing(message), []
    for each in drawn:
        if wording.is_rule(each.text):
            await offer(journal, context, each)
        elif rulings[each.subject].decision and wording.may_be_a_rule(each.text):
            suspected.append(each)
    for each in suspected[:MOST_SUGGESTED]:
        if each.subject not in journal.session.projection(LessonProjection).offered:
            suggestion = LessonOffered(
                subject=each.subject,
                text=each.text,
                outcome="Not kept: it is not worded as a standing rule.",
                is_the_users=True,
                needs_confirming=True,
            )
            await journal.record((suggestion, each.source))


def _is_off(session: Session) -> bool:
    return session.terms.points.get(Capture.name, {}).get("mode") == "off"


async def offer(journal: Journal, context: ActorContext, drawn: LessonDraft) -> LessonOffered:
    if done := journal.session.projection(LessonProjection).offered.get(drawn.subject):
        return done
    if refusal := await _objection(journal, context, drawn):
        lesson, outcome = None, f"Not kept: {refusal}."
    else:
        lesson, outcome = await _store(journal, context, drawn)
    offered = LessonOffered(
        subject=drawn.subject,
        text=drawn.text,
        outcome=outcome,
        lesson=lesson,
        is_the_users=drawn.is_the_users,
    )
    await journal.record((offered, drawn.source))
    return offered


async def key_of(log: Log, source: SourceEvent, part: str) -> str:
    """Name a write by the hash of its event, which a resume and a fork both have."""
    return f"{(await log.hashes(source.session, [source.seq]))[source.seq][:24]} {part}"


async def _objection(journal: Journal, context: ActorContext, drawn: LessonDraft) -> str | None:
    if drawn.origin not in ("remember", "reply"):
        return None
    state = WorthState(
        lesson=drawn.text, task=journal.session.task_of(journal.actor)[:LONGEST_TASK]
    )
    worth = (
        await context.judges.ask_if_enabled(journal, Worth, state, drawn.subject, drawn.source)
    ).decision
    if worth is None:
        return "no judge found it useful for later work"
    return _WORTHLESS.get(worth)


async def _store(
    journal: Journal, context: ActorContext, drawn: LessonDraft
) -> tuple[str | None, str]:
    kinships: dict[str, Kinship] = {}
    rounds = MOST_ROUNDS if context.judges.has_judge(Merge) else 0
    while True:
        look = partial(_write, journal, drawn, kinships, rounds > 0)
        seen = await observe(journal, context.world, "lessons.offer", look, drawn.source)
        if seen.failed:
            return None, f"Not kept: {seen.text}"
        if not isinstance(seen.data, dict):
            return cast(str | None, seen.data), seen.text
        near: dict[str, Any] = seen.data
        states = {
            f"{drawn.subject}~{id}": comparison(drawn.text, text, by_user=drawn.is_the_users)
            for id, text in near.items()
        }
        rulings = await context.judges.ask_many(journal, Merge, states, drawn.source)
        kinships |= {id: each.decision for id, each in zip(near, rulings.values(), strict=True)}
        rounds -= 1


async def _write(
    journal: Journal,
    drawn: LessonDraft,
    kinships: Mapping[str, Kinship],
    may_ask: bool,
    tool_context: ToolContext,
) -> Output:
    """The data is the lesson's id, None if it is refused, or the near lessons to judge first."""
    log, session = tool_context.resources[LessonLibrary].log, journal.session
    source = SourceEvent(session=session.id, seq=drawn.source)
    key = await key_of(log, source, f"{drawn.origin} {drawn.part}")
    proposal = Proposal(drawn.text, USER, drawn.origin, source, key)
    try:
        if drawn.origin in ("remember", "reply") and _is_from_the_user(
            session, journal.actor, drawn.text
        ):
            raise RefusedError("only the user makes a rule of their words, with `hive lessons add`")
        if not drawn.is_the_users:
            grounds = await sources_of_lesson(
                log, session, journal.actor, drawn.text, drawn.findings
            )
            text = without_citations(drawn.text, session.board)
            proposal = replace(proposal, text=text, author=journal.actor, grounds=grounds)
        await follow_findings(log, session)
        result = await tool_context.resources[LessonLibrary].offer(
            proposal, kinships, may_ask=may_ask
        )
    except RefusedError as refusal:
        return Output(f"Not kept: {str(refusal).rstrip('.')}.")
    if isinstance(result, StoredLesson):
        return Output(_outcome(result), result.lesson.id)
    near: dict[str, JsonValue] = {each.id: each.text for each in result}
    return Output(f"Near {', '.join(near)}.", near)


def _is_from_the_user(session: Session, actor: str, lesson: str) -> bool:
    """Whether a model's lesson speaks for the user, or restates what was said for this session."""
    if _SPEAKS_FOR_THE_USER.search(lesson):
        return True
    own, started = stems(lesson), session.started
    texts = [started.goal, *started.foci, *(each.text for each in session.frame.now.constraints)]
    given = [Message(0, InstructionGiven(text=text)) for text in texts]
    for message in (*given, *session.messages.to(actor)):
        wording = Phrasing(message)
        for sentence in message.sentences:
            said = stems(sentence)
            # A limit is restated even with much added, and any other sentence only with little.
            is_limit = _FORBIDS.search(sentence) and _FORBIDS.search(lesson)
            whole = said if is_limit and wording.is_instruction(sentence) else own
            if len(own & said) >= max(2, SHARED_WORDS * len(whole)):
                return True
    return False


def _outcome(kept: StoredLesson) -> str:
    if not kept.is_new:
        return f"Already known as {kept.lesson.id}."
    replaced = ", ".join(kept.lesson.added.replaces)
    return f"Kept as {kept.lesson.id}{f', in place of {replaced}' if replaced else ''}."
