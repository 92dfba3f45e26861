"""The tool with which a bee takes back a finding of its own."""

from collections.abc import Sequence

from agents.tools.note import FindingId, known
from agents.tools.tool import Arguments, BoardTool, Output, ToolError
from store.events.event import Payload
from store.events.finding import FindingRetracted
from store.projections.session import Session


class WithdrawArguments(Arguments):
    finding: FindingId
    """The id of a finding that you noted, such as "F3"."""
    reason: str
    """Why it is wrong. Everyone who received it is told."""


class Withdraw(BoardTool[WithdrawArguments]):
    """Take back a finding of your own that proved wrong, when you have none to put in its place."""

    name = "withdraw"
    arguments = WithdrawArguments

    def run(
        self, arguments: WithdrawArguments, bee: str, session: Session
    ) -> tuple[Output, Sequence[Payload]]:
        [name] = known(session.board, [arguments.finding])
        finding = session.board.findings[name]
        if finding.note.bee != bee:
            raise ToolError(
                f"{name} is not yours. Note your evidence, and let it supersede {name}."
            )
        retraction = FindingRetracted(
            finding=name, reason=f"{bee} withdrew it: {arguments.reason}", by_author=True
        )
        events = [] if finding.status == "retracted" else [retraction]
        return Output(f"{name} is retracted."), events
