"""Decides whether a tool call may run: by the user's bans, by rule, by a judge, or by the user."""

from typing import Any

from agents.core.approval import ask_about_call
from agents.core.bans import ban_on_call
from agents.core.calls import BoardTool, PendingCall
from agents.core.hook import Hook
from agents.core.tool import Arguments, Tool
from agents.shell_rules.assessment import assess, changes_git
from agents.support.bans import ASKED, DENIED
from judges.points.tool_approval import ApprovalState, ToolApproval
from judges.points.tool_risk import Risk, RiskState
from store.events.approval import ApprovalClosed
from store.events.event import QUEEN
from store.events.finding import FindingCheck
from store.projections.session import Session

NO_SANDBOX = "It may reach outside the workspace, and there is no sandbox."


def leaves_the_sandbox(session: Session, actor: str, tool: Tool[Any], arguments: Arguments) -> bool:
    """Whether a call must run outside the sandbox, and so needs the user's approval.

    That is so when the queen of a chat runs a git command that writes, such as a commit, because
    the sandbox protects the user's `.git`.
    """
    is_in_place = session.is_chatting(actor) and not isinstance(tool, BoardTool)
    is_confined = is_in_place and session.terms.sandbox and not tool.read_only
    return bool(is_confined) and changes_git(tool.command(arguments) or "")


def reason_to_ask_for_check(
    check: FindingCheck, mode: str, *, has_sandbox: bool, has_network: bool
) -> str | None:
    """Return why the user must approve a check that runs outside a session, or None if it may run.

    No judge can clear it, as one can a bee's command. Nor do the approvals of its own session
    count, since that may have been imported from someone else.
    """
    command = assess(check.command)
    if mode == "full":
        return None
    if check.network and has_sandbox and not has_network:
        return "It needs the network."
    if command.only_reads:
        return None
    if command.risks:
        return _risky(command.risks)
    if mode == "ask":
        return "In ask mode, only a read-only command runs without approval."
    return None if has_sandbox or command.is_ordinary else NO_SANDBOX


def _risky(risks: tuple[str, ...]) -> str:
    return f"It is risky: {', '.join(risks)}." if risks else ""


class PermissionCheck(Hook):
    """Asks the user to approve a call that neither the rules nor a judge can allow."""

    suits_outside_agents = True

    async def before_tool(self, pending: PendingCall) -> str | None:
        asked = self.session.approvals.by_subject.get(pending.subject)
        ban = ban_on_call(self.session, pending.tool, pending.arguments)
        if ban and not ban.asks:
            refusal = DENIED.format(ban=ban)
            if asked and not asked.closing:
                # The ban is newer than the question, which must not stay open.
                await pending.journal.record(ApprovalClosed(approval=asked.id, refusal=refusal))
            return refusal
        demand = ASKED.format(ban=ban) if ban else pending.tool.demands_a_person()
        reason = asked.request.reason if asked else demand or await self._reason_to_ask(pending)
        if not reason:
            return None
        actor = self.journal.actor
        if actor == QUEEN and not (self.session.terms.attended or self.session.is_chatting(actor)):
            # In an unattended run, refuse the queen's call so that it does not hold up the report.
            return f"It was not run, as it needs the user's yes. {reason} Do without it."
        action = pending.tool.describe(pending.arguments)
        return await ask_about_call(pending, pending.subject, action, reason, always=bool(demand))

    async def _reason_to_ask(self, pending: PendingCall) -> str | None:
        """Return why the user must approve a call, or None if it may run."""
        mode, tool = self.session.terms.permissions, pending.tool
        outside_effect = tool.reason_to_ask(pending.arguments)
        if mode == "full" or (tool.read_only and not outside_effect):
            return None
        if leaves_the_sandbox(self.session, self.journal.actor, tool, pending.arguments):
            return "It changes git's own files, so it would run outside the sandbox, hooks and all."
        if outside_effect and (mode == "ask" or not await self._is_needed(pending, outside_effect)):
            return outside_effect
        if command := tool.command(pending.arguments):
            return await self._reason_to_ask_for_command(
                pending, command, is_needed=bool(outside_effect)
            )
        return "In ask mode, every change needs a yes." if mode == "ask" else None

    async def _reason_to_ask_for_command(
        self, pending: PendingCall, line: str, *, is_needed: bool
    ) -> str | None:
        """Like `_reason_to_ask`, for the shell command that a call runs.

        `is_needed` says that a judge has already found the call necessary.
        """
        terms, command = self.session.terms, assess(line)
        network = pending.tool.wants_network(pending.arguments)
        risky = _risky(command.risks)
        if terms.permissions == "ask":
            is_harmless = command.only_reads and not network
            return None if is_harmless else risky or "In ask mode, only reads run unasked."
        if risky and not await self._user_asked_for(pending, line, command.risks):
            return risky
        if terms.sandbox:
            reason = "It asks for the network." if network and not terms.network else None
        else:
            is_cleared = command.is_ordinary or command.risks
            reason = None if is_cleared else NO_SANDBOX
        return (
            reason if reason and not (is_needed or await self._is_needed(pending, reason)) else None
        )

    async def _user_asked_for(
        self, pending: PendingCall, command: str, risks: tuple[str, ...]
    ) -> bool:
        """Ask a judge whether the user's own words requested this risky command."""
        started, messages = (
            self.session.started,
            self.session.steering.delivered(self.journal.actor),
        )
        # In a chat only the latest message counts: an old request does not permit a repeat.
        latest = messages[-1:] if started.playbook.converses else messages
        task = () if self.session.client else (started.goal, *started.foci)
        if not (words := [*task, *(message.text for message in latest)]):
            return False
        state = RiskState(command=command, risks=risks, request="\n".join(filter(None, words)))
        ask = self.context.judges.ask
        return (await ask(pending.journal, Risk, state, pending.subject, pending.turn)).decision

    async def _is_needed(self, pending: PendingCall, reason: str) -> bool:
        """Ask a judge whether the task needs this call, so that it can run without approval."""
        action, goal = pending.tool.describe(pending.arguments), (await self.frame()).goal
        state = ApprovalState(action=action, reason=reason, task=self.task, goal=goal)
        ask = self.context.judges.ask
        return (
            await ask(pending.journal, ToolApproval, state, pending.subject, pending.turn)
        ).decision
