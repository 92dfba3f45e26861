"""Asks the user before commands get a variable or a path that hive keeps from them."""

from collections.abc import Sequence

from agents.builtin.tools.shell import ShellArguments
from agents.core.approval import ask_person
from agents.core.calls import CancelReason, PendingCall
from agents.core.hook import Hook
from agents.workspace.access import how_to_allow
from agents.workspace.variables import is_provider_key
from store.events.event import QUEEN
from store.journal.journal import Journal


class NeedsCheck(Hook):
    """Asks about a shell call's `needs`. No judge can answer for the user."""

    suits_outside_agents = True

    async def before_tool(self, pending: PendingCall) -> str | None:
        if not isinstance(arguments := pending.arguments, ShellArguments) or not arguments.needs:
            return None
        may_wait = self.journal.actor != QUEEN or self.session.is_chatting(QUEEN)
        return await ask_for_needs(pending, arguments.needs, arguments.command, wait=may_wait)


async def ask_for_needs(
    pending: PendingCall, needs: Sequence[str], command: str, *, wait: bool
) -> str | None:
    """Return None if the session's commands may have these needs, or else the refusal.

    Without `wait`, an unattended run is not held up, and the answer is no.
    """
    session, subject = pending.journal.session, f"{pending.subject} needs"
    terms, approvals = session.terms, session.approvals
    # Only what was granted before this call's turn counts, so that a replay decides the same.
    granted = approvals.granted(before=pending.turn)
    is_a_key = any(map(is_provider_key, needs))
    if subject not in approvals.by_subject:
        if (terms.permissions == "full" and not is_a_key) or granted.issuperset(needs):
            return None
        if not (wait or terms.attended):
            return "It was not run, as it needs the user's yes. Do without it."
    return await request_needs(
        pending.journal, subject, needs, command, pending.turn, pending.cancel_reason
    )


async def request_needs(
    journal: Journal,
    subject: str,
    needs: Sequence[str],
    command: str,
    cause: int,
    cancel_reason: CancelReason,
) -> str | None:
    """Ask the user for these needs, and return None after a yes, or else the refusal."""
    named = ", ".join(needs)
    return await ask_person(
        journal,
        subject,
        f"Give commands {named}, to run: {command}",
        f"hive keeps {named} from commands. A yes holds for every bee of this session, and what "
        f"they print goes to the model. {how_to_allow(needs)}",
        cause,
        cancel_reason,
        always=any(map(is_provider_key, needs)),
        grants=tuple(needs),
    )
