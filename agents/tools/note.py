"""The tool that puts a finding on the board."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints, WithJsonSchema

from agents import evidence
from agents.tools.tool import Arguments, BoardTool, Output, ToolError
from store.events.event import Payload
from store.events.finding import FindingProposed, Severity
from store.projections.board import Board
from store.projections.finding import Finding
from store.projections.session import Session

LONGEST_NOTE = 8000


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) and value else value or []


FindingId = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True)]
FindingIds = Annotated[list[FindingId], BeforeValidator(_as_list)]
Quotes = Annotated[list[Annotated[str, Field(max_length=4000)]], BeforeValidator(_as_list)]


class NoteArguments(Arguments):
    text: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NOTE)
    ]
    """One claim, in a sentence or two that make sense to a bee that has not seen your work."""
    evidence: Quotes = Field(default=[], max_length=20)
    """Short passages copied exactly from the results of your earlier tool calls."""
    builds_on: FindingIds = []
    """The findings that this one would fall with, such as ["F2"]."""
    supersedes: Annotated[FindingIds, WithJsonSchema({"type": "string"})] = []
    """The id of a finding that this one proves wrong or replaces, such as "F1"."""
    severity: Severity | None = None
    """Only for a fault that you find in a review."""


class Note(BoardTool[NoteArguments]):
    """Put a finding on the board that the whole swarm shares.

    The finding is marked verified only if every quote in `evidence` is in a tool result that you
    have already seen. Words that you wrote yourself, or that another bee told you, verify nothing.
    """

    name = "note"
    arguments = NoteArguments

    def run(
        self, arguments: NoteArguments, bee: str, session: Session
    ) -> tuple[Output, Sequence[Payload]]:
        board = session.board
        supersedes = known(board, arguments.supersedes)
        quotes = evidence.check(arguments.evidence, session.transcripts[bee])
        if bee in session.swarm.bees and session.swarm.bees[bee].lead.tree:
            # Its files hold earlier patches, so they cannot be held against the user's checkout.
            quotes = tuple(quote.model_copy(update={"code": None}) for quote in quotes)
        note = FindingProposed(
            finding=board.next_id,
            bee=bee,
            text=arguments.text,
            verified=bool(quotes) and all(quote.source for quote in quotes),
            evidence=quotes,
            builds_on=tuple(
                each for each in known(board, arguments.builds_on) if each not in supersedes
            ),
            supersedes=supersedes,
            severity=arguments.severity,
        )
        earlier = _same_words(board, note)
        if earlier and earlier.status != "retracted":
            if _adds_nothing(note, earlier):
                return _receipt(f"You have already noted this as {earlier.id}", earlier.note), ()
            if earlier.id not in supersedes:
                note = note.model_copy(update={"supersedes": (*supersedes, earlier.id)})
        elif (
            earlier and earlier.retraction and not (earlier.retraction.by_author and note.verified)
        ):
            # Only what the bee took back itself may return, and only with evidence.
            raise ToolError(
                f"That was {earlier.id}, which is retracted: {earlier.reason}. Note what is new."
            )
        return _receipt(f"Noted as {note.finding}", note), (note,)


def known(board: Board, findings: Sequence[str]) -> tuple[str, ...]:
    if unknown := [each for each in findings if each not in board.findings]:
        raise ToolError(f"There is no finding {', '.join(unknown)}. Use ids that you were given.")
    return tuple(dict.fromkeys(findings))


def _same_words(board: Board, note: FindingProposed) -> Finding | None:
    """Return the same bee's latest finding with the same text."""
    for finding in reversed(board.findings.values()):
        if (finding.note.bee, finding.note.text) == (note.bee, note.text):
            return finding
    return None


def _adds_nothing(note: FindingProposed, earlier: Finding) -> bool:
    """Better evidence, firmer ground, or a claim on another finding makes a repeat news."""
    before = earlier.note
    is_regrounded = earlier.status == "doubted" and note.builds_on != before.builds_on
    claims_more = not set(note.supersedes) <= set(before.supersedes)
    return note.verified <= before.verified and not (is_regrounded or claims_more)


def _receipt(opening: str, note: FindingProposed) -> Output:
    unfound = [str(number) for number, quote in enumerate(note.evidence, 1) if not quote.source]
    if note.verified:
        standing = "verified."
    elif unfound:
        standing = (
            f"unverified: quote {', '.join(unfound)} is in no tool result that you have seen, or "
            "is your own words. To mend that, note the same text again with exact quotes."
        )
    else:
        standing = "unverified, as it quotes no evidence."
    return Output(f"{opening}, {standing}", {"finding": note.finding, "verified": note.verified})
