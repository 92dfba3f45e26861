"""A session's report as it reads now: the written text, held against today's board."""

import re
from collections.abc import Iterable, Iterator

from store.projections.board import CITATION, Board, Finding
from store.projections.session import Session

# A statement ends with its line, or with a full stop and the citations that trail it.
_STATEMENT_END = re.compile(r"\n+|(?<=[^\d\s][.!?])(?: *[\[(]F\d[F\d, ]*[\])])*+ +(?=[A-Z\[(`*])")
_BRACKETED = re.compile(r"\[F\d[F\d, ]*\]")


def statements(text: str) -> list[str]:
    """Split text so that the pieces join to the whole again."""
    ends = [match.end() for match in _STATEMENT_END.finditer(text)]
    pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece]


def citations(board: Board, text: str) -> list[str]:
    """Return the findings that a text cites. A bare `F401` that names none is just a word."""
    bracketed = CITATION.findall(" ".join(_BRACKETED.findall(text)))
    named = CITATION.findall(text)
    return list(
        dict.fromkeys(each for each in named if each in board.findings or each in bracketed)
    )


def render(session: Session) -> str:
    sections = [
        _written(session),
        _section("Findings", map(_finding, session.board.shown())),
        _section("Open disputes", _disputes(session.board)),
        _section("Missing parts", _missing_parts(session)),
        _section("Results in doubt", _marked_results(session)),
    ]
    return "\n\n".join(filter(None, sections)) or "Nothing has been found yet."


def _written(session: Session) -> str:
    report, finish = session.swarm.report, session.finish
    parts = []
    if finish and finish.reason:
        parts.append(f"**{finish.status.capitalize()}.** {finish.reason}")
    if report and report.text:
        parts.append("".join(_flagged(session.board, each) for each in statements(report.text)))
    if report and report.struck:
        parts.append(f"({report.struck} left out here: they cited retracted or unknown findings.)")
    if report and report.missing:
        parts.append(f"The queen wrote no summary. {report.missing}")
        parts.append(_section("Results", _results(session)))
    return "\n\n".join(filter(None, parts))


def _flagged(board: Board, statement: str) -> str:
    cited = (board.findings[each] for each in citations(board, statement) if each in board.findings)
    flags = [f"{each.id} is {each.status}: {each.reason}" for each in cited if each.reason]
    if not flags:
        return statement
    words = statement.rstrip()
    return f"{words} **[Affected. {'; '.join(flags)}]**{statement[len(words) :]}"


def _finding(finding: Finding) -> str:
    marks = [finding.note.bee, "verified" if finding.note.verified else "unverified"]
    if finding.reason:
        marks.append(f"{finding.status}: {finding.reason}")
    return f"[{finding.id}] ({', '.join(marks)}) {finding.note.text}"


def _disputes(board: Board) -> Iterator[str]:
    for dispute in board.open_disputes():
        yield "[{}] and [{}] contradict each other, and nothing has settled it.".format(
            *dispute.ids
        )


def _missing_parts(session: Session) -> Iterator[str]:
    for bee in session.swarm.bees.values():
        if bee.status == "done":
            continue
        result = bee.finish.result if bee.finish else "It has not finished."
        is_said_above = session.finish and session.finish.reason == result
        yield f"{bee.name}, {bee.status}: {bee.lead.focus}" + (
            "" if is_said_above else f"\n{result}"
        )


def _results(session: Session) -> Iterator[str]:
    for bee in session.swarm.bees.values():
        if bee.finish and bee.status == "done" and not session.swarm.undermined(bee):
            yield f"{bee.name}: {bee.finish.result}"


def _marked_results(session: Session) -> Iterator[str]:
    for bee in session.swarm.bees.values():
        # A probe's result is either the report itself, or was handed on to be checked.
        if not bee.role.probe and (undermined := session.swarm.undermined(bee)):
            ground = ", ".join(f"{finding.id} ({finding.status})" for finding in undermined)
            yield f"The result of {bee.name} rests on {ground}."


def _section(title: str, items: Iterable[str]) -> str:
    # Indenting keeps an item's later lines from passing for items or headings of their own.
    lines = ["- " + item.strip().replace("\n", "\n  ") for item in items]
    return "\n".join([f"## {title}", "", *lines]) if lines else ""
