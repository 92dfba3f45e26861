"""Decides, with the judges, whether a session's candidate lesson is kept, and stores it."""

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
from agents.features.lessons.keywords import stems
from agents.features.lessons.library import LessonLibrary, StoredLesson
from agents.features.lessons.merging import LessonRefusedError, Proposal, comparison
from agents.features.lessons.projection import LessonProjection
from agents.features.lessons.sources import (
    MIN_SHARED_KEYWORDS,
    follow_findings,
    sources_of_lesson,
    without_citations,
)
from judges.points.memory_capture import Capture, CaptureState
from judges.points.memory_merge import LessonRelation, Merge
from judges.points.memory_worth import Worth, WorthState
from store.events.event import USER
from store.events.lesson import LessonOffered, Origin, SourceEvent
from store.events.session import InstructionGiven
from store.journal.journal import Journal
from store.log.log import Log
from store.projections.messages import Message
from store.projections.session import Session

MAX_COMPARE_ROUNDS = 3
"""How often a new lesson is compared with similar ones.

Another round is needed only if a similar lesson was added during the one before.
"""
MAX_TASK_LENGTH = 1000
"""How many characters of a task or a reply a judge is shown."""
MAX_SUGGESTED = 2
"""How many sentences of one message may be suggested to the user as lessons."""

_SPEAKS_FOR_THE_USER = re.compile(
    r"(?i)(?:^|\b(?:the|this) )user(?:'s (?:preference|rule|instruction|wish)"
    r"| (?:(?:always|never|has|does not|doesn't) )?(?:want|prefer|sa(?:id|ys)|asked|told|like)\w*)"
)
_FORBIDS = re.compile(r"(?i)\b(?:no|not|never|avoid|without|keep|leave|only|\w+n['\u2019]t)\b")

_REJECTIONS = {
    "one_off": "it is about this task only",
    "plain": "it is plain from the project's files",
    "other": "it is no lesson about the work",
}


@dataclass(frozen=True)
class LessonDraft:
    """A candidate lesson, before it is judged and stored."""

    text: str
    origin: Origin
    source: int
    """The `seq` of the event that it came from."""
    part: str
    """Distinguishes it from other lessons that came from the same event."""
    findings: tuple[str, ...] = ()

    @property
    def is_the_users(self) -> bool:
        return self.origin == "message"

    @property
    def subject(self) -> str:
        return f"{self.origin} {self.source}.{self.part}"


async def capture_user_rules(journal: Journal, context: ActorContext, message: Message) -> None:
    """Keep each sentence of a user's message that is worded as a standing rule.

    A sentence that only the judge takes for a rule is not kept, but suggested to the user.
    """
    # A lesson reaches every bee, so a message to a single bee must not become one.
    if message.is_for_one_bee or _is_off(journal.session):
        return
    draft = [
        LessonDraft(sentence, "message", message.seq, str(number))
        for number, sentence in enumerate(message.sentences)
    ]
    states = {each.subject: CaptureState(message=each.text) for each in draft}
    rulings = await context.judges.ask_many(journal, Capture, states, message.seq)
    wording, suspected = Phrasing(message), []
    for each in draft:
        if wording.is_rule(each.text):
            await offer(journal, context, each)
        elif rulings[each.subject].decision and wording.may_be_a_rule(each.text):
            suspected.append(each)
    for each in suspected[:MAX_SUGGESTED]:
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


async def offer(journal: Journal, context: ActorContext, draft: LessonDraft) -> LessonOffered:
    """Judge and store a draft, and record the outcome. A repeated offer returns the first's."""
    if done := journal.session.projection(LessonProjection).offered.get(draft.subject):
        return done
    if refusal := await _reason_to_reject(journal, context, draft):
        lesson, outcome = None, f"Not kept: {refusal}."
    else:
        lesson, outcome = await _store(journal, context, draft)
    offered = LessonOffered(
        subject=draft.subject,
        text=draft.text,
        outcome=outcome,
        lesson=lesson,
        is_the_users=draft.is_the_users,
    )
    await journal.record((offered, draft.source))
    return offered


async def idempotency_key(log: Log, source: SourceEvent, part: str) -> str:
    """Return the idempotency key for a write to the library.

    It is built from the source event's hash, which is the same after a resume and in a fork.
    """
    return f"{(await log.hashes(source.session, [source.seq]))[source.seq][:24]} {part}"


async def _reason_to_reject(
    journal: Journal, context: ActorContext, draft: LessonDraft
) -> str | None:
    """Return why a lesson that a model wrote is not worth keeping, or None if it is."""
    if draft.origin not in ("remember", "reply"):
        return None
    state = WorthState(
        lesson=draft.text, task=journal.session.task_of(journal.actor)[:MAX_TASK_LENGTH]
    )
    worth = (
        await context.judges.ask_if_enabled(journal, Worth, state, draft.subject, draft.source)
    ).decision
    if worth is None:
        return "no judge found it useful for later work"
    return _REJECTIONS.get(worth)


async def _store(
    journal: Journal, context: ActorContext, draft: LessonDraft
) -> tuple[str | None, str]:
    """Store a draft, asking a judge about similar lessons as needed. Return its id and outcome."""
    relations: dict[str, LessonRelation] = {}
    rounds = MAX_COMPARE_ROUNDS if context.judges.has_judge(Merge) else 0
    while True:
        write = partial(_write, journal, draft, relations, rounds > 0)
        seen = await observe(journal, context.world, "lessons.offer", write, draft.source)
        if seen.failed:
            return None, f"Not kept: {seen.text}"
        if not isinstance(seen.data, dict):
            return cast(str | None, seen.data), seen.text
        near: dict[str, Any] = seen.data
        states = {
            f"{draft.subject}~{id}": comparison(draft.text, text, by_user=draft.is_the_users)
            for id, text in near.items()
        }
        rulings = await context.judges.ask_many(journal, Merge, states, draft.source)
        relations |= {id: each.decision for id, each in zip(near, rulings.values(), strict=True)}
        rounds -= 1


async def _write(
    journal: Journal,
    draft: LessonDraft,
    relations: Mapping[str, LessonRelation],
    may_ask: bool,
    tool_context: ToolContext,
) -> Output:
    """Offer a draft to the library. This is a side effect, and its output is recorded.

    The output's data is the lesson's id, None if it was refused, or the texts by id of similar
    lessons that must be judged first.
    """
    log, session = tool_context.resources[LessonLibrary].log, journal.session
    source = SourceEvent(session=session.id, seq=draft.source)
    key = await idempotency_key(log, source, f"{draft.origin} {draft.part}")
    proposal = Proposal(draft.text, USER, draft.origin, source, key)
    try:
        if draft.origin in ("remember", "reply") and _is_from_the_user(
            session, journal.actor, draft.text
        ):
            raise LessonRefusedError(
                "only the user makes a rule of their words, with `hive lessons add`"
            )
        if not draft.is_the_users:
            grounds = await sources_of_lesson(
                log, session, journal.actor, draft.text, draft.findings
            )
            text = without_citations(draft.text, session.board)
            proposal = replace(proposal, text=text, author=journal.actor, grounds=grounds)
        await follow_findings(log, session)
        result = await tool_context.resources[LessonLibrary].offer(
            proposal, relations, may_ask=may_ask
        )
    except LessonRefusedError as refusal:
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
            # A prohibition is restated if the lesson has most of its words, however much is added.
            # Any other sentence must make up most of the lesson.
            is_prohibition = _FORBIDS.search(sentence) and _FORBIDS.search(lesson)
            whole = said if is_prohibition and wording.is_instruction(sentence) else own
            if len(own & said) >= max(2, MIN_SHARED_KEYWORDS * len(whole)):
                return True
    return False


def _outcome(kept: StoredLesson) -> str:
    if not kept.is_new:
        return f"Already known as {kept.lesson.id}."
    replaced = ", ".join(kept.lesson.added.replaces)
    return f"Kept as {kept.lesson.id}{f', in place of {replaced}' if replaced else ''}."
