"""Renders a session's report: the written text, annotated from the board as it is now."""

import re
from collections.abc import Iterable, Iterator
from textwrap import shorten

from store.projections.board import CITATION, Board
from store.projections.finding import Finding
from store.projections.session import Session
from store.projections.status import ending
from store.projections.triage_report import is_triage, render_triage

MAX_LISTED_FILES = 20
MAX_RETRACTED_LENGTH = 200

_MINOR, _GUESSES, _OTHERS = "Minor (P3)", "Unconfirmed guesses", "Other findings"

# A statement ends with its line, or with a full stop and the citations that trail it.
_STATEMENT_END = re.compile(
    r"\n+|(?<=[^\d\s][.!?])(?>(?: *[\[(]F\d[F\d, ]*[\])])*) +(?=[A-Z\[(`*])"
)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_CODE = re.compile(r"`[^`]*`")
_BRACKETED = re.compile(r"\[F\d[F\d, ]*\]")


def statements(text: str) -> list[str]:
    """Split text into sentences and lines. Joining the pieces gives the text again."""
    ends = [match.end() for match in _STATEMENT_END.finditer(text)]
    pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece]


def citations(board: Board, text: str) -> list[str]:
    """Return the ids that a text cites. An unknown id such as `F401` counts only in brackets."""
    bracketed = CITATION.findall(" ".join(_BRACKETED.findall(text)))
    named = CITATION.findall(text)
    return list(
        dict.fromkeys(each for each in named if each in board.findings or each in bracketed)
    )


def render(session: Session) -> str:
    """Return the report as Markdown."""
    body = render_triage(session) if is_triage(session) else _render_run(session)
    sections = [body, _section("Waiting for you", _waiting_approvals(session))]
    return "\n\n".join(filter(None, sections)) or "Nothing has been found yet."


def _render_run(session: Session) -> str:
    sections = [
        opening(session),
        _section("Patches", _patches(session)),
        *_findings(session),
        _section("Retracted", _retracted(session)),
        caveats(session),
    ]
    return "\n\n".join(filter(None, sections))


def caveats(session: Session) -> str:
    """Return the sections on what is disputed, missing or in doubt."""
    sections = [
        _section("Open disputes", _disputes(session.board)),
        _section("Missing parts", _missing_parts(session)),
        _section("Results in doubt", _doubted_results(session)),
    ]
    return "\n\n".join(filter(None, sections))


def _text_of(session: Session) -> str:
    if (reply := session.steering.reply) and reply.status == "done":
        return reply.text
    return session.swarm.report.text if session.swarm.report else ""


def opening(session: Session) -> str:
    """Return the report's opening: the queen's or the probes' text, with notes on it."""
    report, parts = session.swarm.report, [ending(session)]
    if session.steering.reply and session.steering.reply.status == "done":
        report = None
    parts.append("\n".join(_flagged(session.board, each) for each in _text_of(session).split("\n")))
    parts.append(session.started.subject)
    if (reused := session.board.reused()) and not session.started.playbook.is_notebook:
        has_sufficed = not session.swarm.bees and session.finish and session.finish.status == "done"
        skipped = " No bee was sent; `--fresh` starts from nothing." if has_sufficed else ""
        cited = " ".join(f"[{each.id}]" for each in reused)
        parts.append(f"Reused from earlier sessions: {cited}.{skipped}")
    if report and report.struck:
        parts.append(f"({report.struck} left out here: they cited retracted or unknown findings.)")
    if report and report.missing:
        parts.append(f"The queen wrote no summary. {report.missing}")
        parts.append(_section("Results", _results(session)))
    return "\n\n".join(filter(None, parts))


def _flagged(board: Board, line: str) -> str:
    """Mark each statement of a line that cites a guess, or a finding that is not active."""
    # Markdown drops whatever follows a table's last cell, so a row is marked cell by cell.
    cells = _CELL_BORDER.split(line) if _CELL_BORDER.search(_CODE.sub("", line)) else [line]
    marked = []
    for cell in cells:
        pieces = []
        for statement in statements(cell):
            words, flags = statement.rstrip(), _flags(board, statement)
            flags = flags.replace("|", "\\|") if len(cells) > 1 else flags
            pieces.append(f"{words}{flags}{statement[len(words) :]}")
        marked.append("".join(pieces))
    return "|".join(marked)


def _flags(board: Board, statement: str) -> str:
    cited = [board.findings[each] for each in citations(board, statement) if each in board.findings]
    inactive = [f"{each.id} is {each.status}: {each.reason}" for each in cited if each.reason]
    guesses = [each.id for each in cited if each.note.guess and not each.reason]
    flags = f" **[Affected. {'; '.join(inactive)}]**" if inactive else ""
    flags += f" **[An unconfirmed guess: {', '.join(guesses)}]**" if guesses else ""
    return re.sub(r"\s+", " ", flags)


def _patches(session: Session) -> Iterator[str]:
    for patch in session.patches.by_id.values():
        shown = session.patches.as_json(patch)
        flags = [
            f"**It rests on {each.id}, which is {each.status}.**"
            for each in session.patches.flags(patch)
        ]
        files = (
            f"Changes {', '.join(shown['files'][:MAX_LISTED_FILES])}." if shown["files"] else None
        )
        notes = filter(None, [patch.reason, files, shown["advice"], *flags])
        yield f"{patch.id} ({patch.bee}, {patch.standing}) {' '.join(notes)}"


def _waiting_approvals(session: Session) -> Iterator[str]:
    for each in session.approvals.waiting.values():
        # Outside a fence, Markdown would drop a command's backticks and asterisks.
        action = each.request.action
        fence = "`" * (max(map(len, re.findall("`+", f"`` {action}"))) + 1)
        yield f"{each.id} ({each.bee}) {each.request.reason}\n{fence}\n{action}\n{fence}"


def grouped_findings(session: Session) -> dict[str, list[Finding]]:
    """Group the findings that stand under titles, by priority. The conclusions have no title.

    They are the cited findings and a review's faults. If the text cites nothing, they are all the
    findings except guesses and nits.
    """
    cited = set(citations(session.board, _text_of(session)))
    groups: dict[str, list[Finding]] = {title: [] for title in ("", _MINOR, _GUESSES, _OTHERS)}
    for each in sorted(session.board.shown(), key=lambda each: each.priority or "unranked"):
        if each.id in cited:
            title = ""
        elif each.note.guess or each.priority == "P3":
            title = _GUESSES if each.note.guess else _MINOR
        else:
            title = "" if each.priority or not cited else _OTHERS
        groups[title].append(each)
    return groups


def _findings(session: Session) -> list[str]:
    """List the conclusions, and give the other findings by id only."""
    groups = grouped_findings(session)
    listed = _section("Findings", map(_finding, groups.pop("")))
    return [listed] + [
        f"{title}, which `hive board {session.id}` shows: "
        + ", ".join(f"[{each.id}]" for each in findings)
        for title, findings in groups.items()
        if findings
    ]


def _finding(finding: Finding) -> str:
    marks = [
        *filter(None, [finding.priority]),
        f"reused from {finding.note.origins[0]}" if finding.note.origins else finding.note.bee,
        finding.note.label,
    ]
    if finding.reason:
        marks.append(f"{finding.status}: {finding.reason}")
    return f"[{finding.id}] ({', '.join(marks)}) {finding.note.text}"


def retracted_findings(session: Session) -> list[Finding]:
    """Return the retracted findings that are worth telling the user of."""
    retracted = (each for each in session.board.shown(retracted=True) if each.status == "retracted")
    return [each for each in retracted if not _was_only_improved(session, each)]


def _retracted(session: Session) -> Iterator[str]:
    for each in retracted_findings(session):
        said = shorten(each.note.text, MAX_RETRACTED_LENGTH, placeholder=" …")
        yield f'[{each.id}] said "{said}" Retracted: {each.reason}'


def _was_only_improved(session: Session, finding: Finding) -> bool:
    """Whether a finding was superseded by a better version of itself, which is not worth listing.

    Release 0.1.0 did that when a claim gained evidence, and when one of triage's probes replaced
    another's provisional result. A probe now supersedes only guesses that proved wrong.
    """
    if not (successor := session.board.findings.get(finding.superseded_by or "")):
        return False
    authors = (session.swarm.bees.get(each.note.bee) for each in (finding, successor))
    is_provisional = not finding.proposed.guess and all(bee and bee.role.probe for bee in authors)
    return is_provisional or bool(session.board.restatement(finding))


def _disputes(board: Board) -> Iterator[str]:
    for dispute in board.open_disputes():
        lines = [
            "[{}] and [{}] contradict each other, and nothing has settled it.".format(*dispute.ids)
        ]
        lines += [f"{bee}: {each.reason}" for bee, each in dispute.answers.items() if each.reason]
        yield "\n".join(lines)


def _missing_parts(session: Session) -> Iterator[str]:
    yield from (f"No room under max_bees for: {focus}" for focus in session.swarm.left_out)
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


def _doubted_results(session: Session) -> Iterator[str]:
    """Yield a line for each bee whose result depends on a retracted or doubted finding."""
    for bee in session.swarm.bees.values():
        # A probe's result is either the report itself, or was handed on to be checked.
        if not bee.role.probe and (undermined := session.swarm.undermined_except_by_queen(bee)):
            named = ", ".join(f"{finding.id} ({finding.status})" for finding in undermined)
            yield f"The result of {bee.name} rests on {named}."


def _section(title: str, items: Iterable[str]) -> str:
    # Indent an item's later lines, so that they cannot be read as items or headings.
    lines = ["- " + item.strip().replace("\n", "\n  ") for item in items]
    return "\n".join([f"## {title}", "", *lines]) if lines else ""
