"""The tools that put a finding on the board, or better evidence behind one."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BeforeValidator, StringConstraints, WithJsonSchema

from agents.builtin import disputes
from agents.builtin.tools.evidence import (
    Backing,
    Command,
    EvidenceArguments,
    EvidenceTool,
    FindingId,
    FindingIds,
    Quotes,
    backing_of,
    known,
)
from agents.core.calls import Caller
from agents.core.tool import Arguments, Output, ToolError
from judges.points.review_triage import priority_of
from store.events.dispute import ConflictSuspected, DisputeAnswered
from store.events.event import QUEEN, Payload
from store.events.finding import (
    GRADES,
    FindingProposed,
    FindingPublished,
    FindingRanked,
    FindingRestored,
    FindingStrengthened,
    Severity,
)
from store.projections.board import Board
from store.projections.finding import Finding, number_of, pair_of

LONGEST_NOTE = 8000

OneOrMore = Annotated[FindingIds, WithJsonSchema({"type": "string"})]


class _Claim(Arguments):
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_NOTE)] = ""
    """One claim, in a sentence or two that make sense to a bee that has not seen your work."""


class NoteArguments(EvidenceArguments, _Claim):
    guess: Annotated[bool, BeforeValidator(lambda value: value or False)] = False
    """True for a suspicion that you have not shown."""
    builds_on: FindingIds = []
    """The findings that this one would fall with, such as ["F2"]."""
    supersedes: OneOrMore = []
    """The id of a finding that this one proves wrong."""
    confirms: OneOrMore = []
    """The id of a finding, even a retracted one, that your evidence proves right. Leave `text`
    out unless you have something to add."""
    severity: Severity | None = None
    """Only for a fault that you find in a review."""


class Note(EvidenceTool[NoteArguments]):
    """Put a finding on the board that the whole swarm shares.

    It is `claimed` with no evidence, `quoted` if its quotes are in results that you have seen, and
    `reproduced` if hive runs its `check` in a clean workspace and finds them in the output. Words
    that you wrote yourself prove nothing. To cite a search that found nothing, quote its result.
    """

    name = "note"
    bees_only = True
    arguments = NoteArguments

    def resolve(self, arguments: NoteArguments, caller: Caller) -> NoteArguments:
        if not (arguments.text or arguments.confirms):
            raise ToolError("Give the claim as `text`, or name the finding that it `confirms`.")
        if set(arguments.confirms) & set(arguments.supersedes):
            raise ToolError("A note cannot both confirm and supersede one finding.")
        if (bee := caller.session.swarm.bees.get(caller.actor)) and bee.lead.settles:
            if arguments.confirms:
                arguments = arguments.model_copy(update={"text": ""})
            elif not arguments.supersedes:
                raise ToolError("A settlement is not a finding. Call `settle` with the outcome.")
        return super().resolve(arguments, caller)

    def run(self, arguments: NoteArguments, caller: Caller) -> tuple[Output, Sequence[Payload]]:
        return _Noting(arguments, caller).carry_out()


class CheckArguments(EvidenceArguments):
    finding: FindingId
    """Its id, such as "F2"."""
    check: Command
    """A shell command whose output shows whether the finding is right."""
    evidence: Quotes
    """The lines that it prints if the finding is right."""
    check_in: Command = ""
    """A commit to run it on. Leave it out for the files that the bees had."""


class Check(EvidenceTool[CheckArguments]):
    """Put a finding to a check, which hive runs in a clean workspace.

    If the output holds your `evidence`, the finding becomes `reproduced`. If not, you get the
    output, and the finding stays as it is until you retract it.
    """

    name = "check"
    arguments = CheckArguments

    def run(self, arguments: CheckArguments, caller: Caller) -> tuple[Output, Sequence[Payload]]:
        given = arguments.model_dump(exclude={"finding"})
        note = NoteArguments(**given, confirms=[arguments.finding])
        return _Noting(note, caller).carry_out()


class _Noting:
    """Works out one note's events, and the receipt that tells its bee of each."""

    def __init__(self, arguments: NoteArguments, caller: Caller) -> None:
        self._arguments = arguments
        self._bee = caller.actor
        self._session = caller.session
        self._board = board = caller.session.board
        known(board, [*arguments.builds_on, *arguments.supersedes, *arguments.confirms])
        self._backing = backing_of(arguments, caller)
        self._ground = tuple(
            each for each in dict.fromkeys(arguments.builds_on) if each not in arguments.supersedes
        )
        self._receipt: list[str] = []

    def carry_out(self) -> tuple[Output, list[Payload]]:
        arguments, findings = self._arguments, self._board.findings
        confirmed = [findings[each] for each in dict.fromkeys(arguments.confirms)]
        same = self._same_claim(confirmed)
        note, events = self._repeat(same) if same else self._propose()
        for finding in confirmed:
            if finding is not same:
                events += self._confirm(finding, None if same else note.finding)
        wrong = [findings[each] for each in dict.fromkeys(arguments.supersedes)]
        for finding in wrong:
            if finding is not same and finding.status != "retracted":
                events += self._supersede(note, finding)
        if not same and len(events) > 1:
            # Whoever hears of what it does to others must be able to read it.
            events.insert(1, FindingPublished(finding=note.finding))
        data = {"finding": note.finding, "grade": note.grade}
        return Output(" ".join(self._receipt), dict(data)), events

    def _same_claim(self, confirmed: list[Finding]) -> Finding | None:
        if not self._arguments.text:
            return confirmed[0]
        words, findings = _words(self._arguments.text), reversed(self._board.findings.values())
        own = (each for each in findings if each.note.bee == self._bee)
        same = next((each for each in (*confirmed, *own) if _words(each.note.text) == words), None)
        # Links run from later findings to earlier ones, so later ground makes a new finding.
        if same and same.status == "doubted" and self._earlier_ground(same) != self._ground:
            return None
        return same

    def _earlier_ground(self, finding: Finding) -> tuple[str, ...]:
        return tuple(each for each in self._ground if number_of(each) < number_of(finding.id))

    def _propose(self) -> tuple[FindingProposed, list[Payload]]:
        arguments, backing = self._arguments, self._backing
        note = FindingProposed(
            finding=self._board.next_id,
            bee=self._bee,
            text=arguments.text,
            verified=backing.is_found,
            evidence=backing.quotes,
            check=backing.check,
            guess=arguments.guess,
            builds_on=self._ground,
            supersedes=tuple(dict.fromkeys(arguments.supersedes)),
            severity=arguments.severity,
        )
        self._receipt.append(f"Noted as {note.finding}, {note.label}.")
        if backing.problem:
            mend = f'To mend that, note confirms="{note.finding}" with other evidence.'
            self._receipt.append(f"But {backing.problem}. {mend}")
        return note, [note]

    def _repeat(self, finding: Finding) -> tuple[FindingProposed, list[Payload]]:
        events = list(self._confirm(finding, None))
        is_regrounded = finding.shaken_by and self._ground != finding.note.builds_on
        if is_regrounded and finding.note.bee == self._bee and self._arguments.text:
            events.append(
                FindingStrengthened(finding=finding.id, by=self._bee, builds_on=self._ground)
            )
            self._receipt.append(f"It now builds on {', '.join(self._ground) or 'nothing'}.")
        severity = self._arguments.severity
        is_unranked = not (finding.priority or finding.proposed.severity)
        if severity and is_unranked and self._session.started.playbook.reviews:
            events.append(FindingRanked(finding=finding.id, priority=priority_of(severity)))
            self._receipt.append(f"It is ranked as a {severity}.")
        better = next((each for each in events if isinstance(each, FindingStrengthened)), None)
        return finding.note.strengthened(better) if better else finding.note, events

    def _confirm(self, finding: Finding, confirmed_by: str | None) -> Iterator[Payload]:
        backing, note = self._backing, finding.note
        if finding.status == "retracted":
            _check_contest(self._board, finding, backing, self._bee)
        grade = GRADES.index(note.grade)
        # Its own bee cannot make a fact of a guess by saying it again.
        is_confirmed = note.bee != self._bee or _is_new(backing, note)
        guess = note.guess and (self._arguments.guess or not is_confirmed)
        is_news = backing.weight > grade or guess != note.guess or finding.status == "retracted"
        if not (backing.is_found and is_news):
            because = "your evidence was found, and is no better" if backing.is_found else ""
            because = backing.problem or because or "you gave no evidence"
            self._receipt.append(f"{finding.id} stays {note.label}: {because}.")
            return
        # A guess that is confirmed by weaker evidence than its own keeps its own.
        kept = backing if backing.weight >= grade else Backing(note.evidence, note.check)
        better = FindingStrengthened(
            finding=finding.id,
            by=self._bee,
            evidence=kept.quotes,
            check=kept.check,
            guess=guess,
            confirmed_by=confirmed_by,
        )
        self._receipt.append(f"{finding.id} is now {note.strengthened(better).label}.")
        yield better
        if finding.published is False:
            yield FindingPublished(finding=finding.id)
        if finding.status == "retracted":
            yield from self._restore(finding)

    def _restore(self, finding: Finding) -> Iterator[Payload]:
        successor = self._board.findings.get(finding.superseded_by or "")
        yield FindingRestored(finding=finding.id, by=self._bee)
        self._receipt.append("Its retraction is undone.")
        if successor and successor.status != "retracted":
            yield from self._dispute(finding.id, successor.id)

    def _supersede(self, note: FindingProposed, wrong: Finding) -> Iterator[Payload]:
        if wrong.is_only_by(self._bee) or disputes.outweighs(note, wrong.note):
            self._receipt.append(retraction_receipt(self._board, wrong))
            yield from disputes.overturning(note.finding, wrong.id, self._bee)
            return
        self._receipt.append(
            f"{wrong.id} is {wrong.note.grade}, and only evidence as good can retract it."
        )
        if note.weight and not disputes.is_only_absence(note.evidence):
            yield from self._dispute(note.finding, wrong.id)
        elif self._session.terms.models:
            yield ConflictSuspected(finding=note.finding, other=wrong.id)

    def _dispute(self, right: str, wrong: str) -> Iterator[Payload]:
        pair = pair_of(right, wrong)
        self._receipt.append(f"{right} and {wrong} are in dispute.")
        if pair not in self._board.disputes or not self._board.disputes[pair].is_open:
            yield disputes.opening(right, wrong, self._bee)
        yield DisputeAnswered(finding=right, between=pair, by=self._bee, holds=right)


def retraction_receipt(board: Board, finding: Finding) -> str:
    above = [each.id for each in board.dependents(finding.id) if each.status != "retracted"]
    doubted = f" What builds on it is in doubt: {', '.join(above)}." if above else ""
    return f"{finding.id} is retracted.{doubted}"


def _check_contest(board: Board, finding: Finding, backing: Backing, actor: str) -> None:
    """Refuse unless the evidence is new, and as good as what retracted the finding."""
    retraction, note = finding.retraction, finding.note
    assert retraction
    opening = f"{finding.id} is retracted: {retraction.reason.rstrip('.')}."
    is_the_users = not (retraction.by or retraction.by_author or retraction.superseded_by)
    if is_the_users or finding.was_contested or actor == QUEEN:
        raise ToolError(f"{opening} That cannot be contested. Note what is new.")
    successor = board.findings.get(retraction.superseded_by or "")
    needed = max(successor.note.weight if successor else 0, 1)
    if backing.weight < needed or not _is_new(backing, note):
        because = f" Here, {backing.problem}." if backing.problem else ""
        raise ToolError(
            f"{opening} To contest that takes new evidence that is {GRADES[needed]}.{because}"
        )


def _is_new(backing: Backing, note: FindingProposed) -> bool:
    before = {each.text for each in note.evidence if each.source}
    has_more = any(each.text not in before for each in backing.quotes)
    return has_more or backing.check not in (None, note.check)


def _words(text: str) -> str:
    return re.sub(r"\s+", " ", text).rstrip(".").casefold()
