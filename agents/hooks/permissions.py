"""Decides whether a call may run: by rule, then by a judge, and in the end by a person."""

from collections.abc import Iterator
from datetime import datetime

from agents.hooks.hook import Hook, Intent
from agents.judging import Judging
from agents.permissions import assess
from agents.tools.shell import ShellArguments
from judges.points import Approval, ApprovalState, Risk, RiskState
from store.events import ApprovalClosed, ApprovalRequested
from store.journal import Draft, Journal


class Permissions(Hook):
    def __init__(self, journal: Journal, judging: Judging) -> None:
        self._session = journal.session
        self._judging = judging
        self._bee = journal.session.swarm.bees[journal.actor]

    async def before_tool(self, intent: Intent) -> str | None:
        approvals = self._session.approvals
        if intent.subject not in approvals.by_subject:
            if not (reason := await self._reason_to_ask(intent)):
                return None
            await intent.journal.decide(lambda _: [self._request(intent, reason)])
        approval = approvals.by_subject[intent.subject]

        def close(now: datetime) -> Iterator[Draft]:
            if reason := intent.break_off(now):
                yield ApprovalClosed(approval=approval.id, refusal=f"It was not run. {reason}")
            elif answer := approval.answer:
                denial = (
                    f"The user denied this call. Do not get round that. {answer.reason}".strip()
                )
                yield ApprovalClosed(
                    approval=approval.id, refusal=None if answer.granted else denial
                )

        if not approval.closing:
            await intent.journal.decide(close)
        assert approval.closing
        return approval.closing.refusal

    def _request(self, intent: Intent, reason: str) -> Draft:
        id, action = self._session.approvals.next_id, intent.tool.describe(intent.arguments)
        request = ApprovalRequested(
            approval=id, subject=intent.subject, action=action, reason=reason
        )
        return request, intent.turn

    async def _reason_to_ask(self, intent: Intent) -> str | None:
        mode = self._session.terms.permissions
        if mode == "full" or intent.tool.read_only:
            return None
        if not isinstance(intent.arguments, ShellArguments):
            return "In ask mode, every change needs a yes." if mode == "ask" else None
        return await self._about_command(intent, intent.arguments)

    async def _about_command(self, intent: Intent, shell: ShellArguments) -> str | None:
        terms, command = self._session.terms, assess(shell.command)
        risky = f"It is risky: {', '.join(command.risks)}." if command.risks else ""
        if terms.permissions == "ask":
            is_harmless = command.only_reads and not shell.network
            return None if is_harmless else risky or "In ask mode, only reads run unasked."
        if risky and not await self._user_asked_for(intent, shell.command, command.risks):
            return risky
        if terms.sandbox:
            reason = "It asks for the network." if shell.network and not terms.network else None
        else:
            is_cleared = command.is_ordinary or command.risks
            reason = (
                None
                if is_cleared
                else "It may reach outside the workspace, and there is no sandbox."
            )
        return reason if reason and not await self._is_needed(intent, reason) else None

    async def _user_asked_for(self, intent: Intent, command: str, risks: tuple[str, ...]) -> bool:
        started, heard = (
            self._session.started,
            self._session.transcripts[self._bee.name].instructions,
        )
        words = "\n".join([started.goal, *started.foci, *self._session.swarm.instructions[:heard]])
        state = RiskState(command=command, risks=risks, request=words)
        ruling = await self._judging.ask(intent.journal, Risk, state, intent.subject, intent.turn)
        return ruling.decision

    async def _is_needed(self, intent: Intent, reason: str) -> bool:
        action, goal = intent.tool.describe(intent.arguments), self._session.started.goal
        state = ApprovalState(action=action, reason=reason, task=self._bee.lead.focus, goal=goal)
        ruling = await self._judging.ask(
            intent.journal, Approval, state, intent.subject, intent.turn
        )
        return ruling.decision
