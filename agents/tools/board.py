"""The tool that shows a probe the whole board."""

from collections.abc import Sequence

from pydantic_core import to_jsonable_python

from agents.tools.tool import Arguments, BoardTool, Output
from store.events.event import Payload
from store.projections.session import Session


class ListBoard(BoardTool[Arguments]):
    """List the id, the author and the status of every finding on the board."""

    name = "board"
    arguments = Arguments

    def is_ready(self, session: Session) -> bool:
        return not session.swarm.errands

    def run(
        self, arguments: Arguments, bee: str, session: Session
    ) -> tuple[Output, Sequence[Payload]]:
        findings = session.board.shown(retracted=True)
        # No texts: whoever reads a finding's words must be a holder of it, to be corrected later.
        lines = [f"{finding.id} by {finding.note.bee}: {finding.status}" for finding in findings]
        data = to_jsonable_python({"findings": [finding.as_json() for finding in findings]})
        return Output("\n".join(lines) or "The board is empty.", data), ()
