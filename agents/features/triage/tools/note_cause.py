"""The `note_cause` tool, which puts one of triage's causes on the board."""

from collections.abc import Iterator, Sequence

from agents.builtin.disputes import overturn
from agents.core.calls import BoardTool, Caller
from agents.core.tool import Arguments, Output, ToolError
from agents.features.triage.records.cases import Note
from store.events.event import Payload
from store.events.finding import (
    FindingEvent,
    FindingProposed,
    FindingPublished,
    FindingRetracted,
    FindingStrengthened,
    Quote,
)
from store.projections.finding import Finding


class CauseArguments(Arguments):
    note: Note | None = None
    """Without one, the findings in `replaces` are retracted."""
    replaces: tuple[str, ...] = ()
    """Earlier findings about the same tests. One with the same cause is updated in place."""


class NoteCause(BoardTool[CauseArguments]):
    """Put a cause of failing tests, or a first guess at one, on the board."""

    name = "note_cause"
    arguments = CauseArguments
    comes_with = "run_tests"

    def run(self, arguments: CauseArguments, caller: Caller) -> tuple[Output, Sequence[Payload]]:
        if not caller.session.role_of(caller.actor).probe:
            raise ToolError("Only triage's probes note causes. Use `note`.")
        if not arguments.note:
            reason, bee = "the test passes without hive's reporter", caller.actor
            wrong = (
                FindingRetracted(finding=id, reason=reason, by=bee) for id in arguments.replaces
            )
            return Output("Retracted.", ""), list(wrong)
        events = list(cause_events(arguments.note, arguments.replaces, caller))
        finding = noted_finding(events)
        return Output(f"Noted as {finding}.", finding), events


def cause_events(note: Note, replaces: Sequence[str], caller: Caller) -> Iterator[Payload]:
    """Yield the events that note a cause, and retract the guesses that it proves wrong.

    They must be the next events of the session, since the evidence cites the first.
    """
    board, check = caller.session.board, note.proof.check
    sources = {
        quote: caller.session.seq + 1 if check else _result_with(quote, caller)
        for quote in note.proof.evidence
    }
    evidence = tuple(Quote(text=quote, source=seq) for quote, seq in sources.items() if seq)
    earlier = [each for each in map(board.get, replaces) if each.status != "retracted"]
    same = next((each for each in earlier if _has_same_cause(each, note)), None)
    finding = same.id if same else board.next_id
    wrong = tuple(each.id for each in earlier if each is not same)
    common = {"finding": finding, "text": note.text, "cause": note.cause, "guess": note.guess}
    common |= {"evidence": evidence, "check": check and check.check}
    if check:
        yield check
    if same:
        yield FindingStrengthened.model_validate(common | {"by": caller.actor})
    else:
        yield FindingProposed.model_validate(
            common | {"bee": caller.actor, "verified": bool(evidence), "supersedes": wrong}
        )
    if not (same and same.published):
        yield FindingPublished(finding=finding)
    for each in wrong:
        yield from overturn(finding, each, caller.actor)


def noted_finding(events: Sequence[Payload]) -> str:
    """Return the finding that the result of `cause_events` is about."""
    return next(each.finding for each in events if isinstance(each, FindingEvent))


def _has_same_cause(finding: Finding, note: Note) -> bool:
    cause = finding.note.cause
    return cause is not None and (cause.kind, cause.commit) == (note.cause.kind, note.cause.commit)


def _result_with(quote: str, caller: Caller) -> int | None:
    """Return the event of the caller's latest tool result that holds a quote."""
    for calls in reversed(caller.transcript.rounds) if quote else ():
        for record in calls:
            if record.result and quote in record.result.text:
                return record.returned_seq
    return None
