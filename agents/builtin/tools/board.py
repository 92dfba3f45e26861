"""The tool that shows the board."""

from collections.abc import Sequence

from pydantic_core import to_jsonable_python

from agents.builtin.tools.evidence import FindingIds, known
from agents.builtin.tools.text import PAGE
from agents.core.calls import BoardTool, Caller
from agents.core.quoting import described, summary_line
from agents.core.tool import Arguments, Output
from store.events.event import QUEEN, Payload
from store.events.finding import FindingRead
from store.projections.session import Session


class BoardArguments(Arguments):
    findings: FindingIds = []
    """The ids of those to read in full, with their evidence."""


class ReadBoard(BoardTool[BoardArguments]):
    """List the board's findings, a line each, the retracted ones too."""

    name = "board"
    arguments = BoardArguments
    comes_with = "note"

    def is_ready(self, session: Session) -> bool:
        return not session.swarm.board_jobs

    def run(self, arguments: BoardArguments, caller: Caller) -> tuple[Output, Sequence[Payload]]:
        session, bee = caller.session, caller.actor
        board = session.board
        named = [board.findings[each] for each in known(board, arguments.findings)]
        findings = named or board.shown(retracted=True)
        if session.role_of(bee).probe:
            data = to_jsonable_python({"findings": [each.as_json() for each in findings]})
            return Output("\n".join(f"{each.id}: {each.status}" for each in findings), data), ()
        lines, room = list[str](), PAGE
        for finding in findings:
            line = (described if named else summary_line)(finding)
            if (room := room - len(line)) < 0 and lines:
                break
            lines.append(line)
        shown, rest = findings[: len(lines)], findings[len(lines) :]
        if rest:
            lines.append(f"[Ask for the rest by id: {rest[0].id} to {rest[-1].id}.]")
        # Whoever reads a finding must hold it, to be corrected later. The queen of a swarm is
        # shown the board anew with each question instead.
        is_holder = bee != QUEEN or session.is_chatting(bee)
        news = [each for each in shown if is_holder and each.holders.get(bee) != each.status]
        events = [FindingRead(finding=each.id, by=bee) for each in news]
        return Output("\n".join(lines) or "The board is empty."), events
