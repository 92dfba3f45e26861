"""Asks the user before a call of a chat's queen that could cost them their own files."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial

from pydantic import BaseModel

from agents.builtin.hooks.checkout_changes import list_paths
from agents.core.approval import ask_about_call
from agents.core.calls import PendingCall
from agents.core.hook import Hook
from agents.core.tool import Output, ToolContext, WorldTool
from agents.shell_rules.assessment import assess, leaves_a_process
from agents.workspace.backups import is_within
from agents.workspace.git.client import printable
from agents.workspace.git.trees import MAX_CHANGED_PATHS
from agents.workspace.in_place import InPlaceWorkspace


class _Risks(BaseModel):
    """The user's files that a call puts at risk."""

    newer: list[str] = []
    """They differ, or may differ, from what the queen knew where the chat was forked."""
    named: list[str] = []
    """They are too big to keep for a rewind, and the call says that it changes them."""
    linked: list[str] = []
    """The call changes them, and through a link they are outside the checkout."""
    exposed: list[str] = []
    """They are too big to keep, and nobody can tell whether the call changes them."""


class CheckoutGuard(Hook):
    """Asks, in every permission mode, about what a rewind cannot undo and what a fork overwrites.

    A yes for a fork, for exposed files or for a background process holds for the rest of the chat.
    """

    async def before_tool(self, pending: PendingCall) -> str | None:
        tool, approvals = pending.tool, self.session.approvals.by_subject
        if not (isinstance(tool, WorldTool) and tool.changes_files):
            return None
        command = tool.command(pending.arguments) or ""
        if command and assess(command).only_reads:
            return None
        own = (each for name, each in approvals.items() if name.endswith(f" of {pending.subject}"))
        if asked := next((each for each in own if not each.closing or each.closing.refusal), None):
            subject, reason = asked.request.subject, asked.request.reason
        else:
            files = tool.writes(pending.arguments)
            seen = await pending.observe(partial(self._save_files, pending, files, command))
            if seen.failed:
                return f"It was not run, as the user's files could not be saved first. {seen.text}"
            if not (questions := self._questions(_Risks.model_validate(seen.data), pending)):
                return None
            subject = f"{' '.join(questions)} of {pending.subject}"
            reason = " ".join(questions.values())
        action = tool.describe(pending.arguments)
        return await ask_about_call(pending, subject, action, reason, always=True)

    def _questions(self, risks: _Risks, pending: PendingCall) -> dict[str, str]:
        """Return the reasons to ask, each by the topic that a yes settles."""
        questions = {}
        if risks.newer and (topic := self._open_fork()):
            questions[topic] = (
                "This fork works in your checkout as it is now, so she may overwrite what has "
                f"changed since the point of the fork: {list_paths(risks.newer)}. "
                "A yes lets her go on."
            )
        if any(each.endswith(pending.subject) for each in self.session.approvals.by_subject):
            return questions  # The user has just allowed this very call.
        if risks.named:
            questions["named"] = (
                f"A rewind cannot undo it, as this is too big to keep: {list_paths(risks.named)}."
            )
        if risks.linked:
            questions["linked"] = (
                "A rewind cannot undo it, as a link leads out of the checkout: "
                f"{list_paths(risks.linked)}."
            )
        command = pending.tool.command(pending.arguments) or ""
        if leaves_a_process(command) and not self._is_granted("background"):
            questions["background"] = (
                "It leaves a process running, and a rewind cannot undo what that changes later. "
                "A yes covers the chat's later background processes."
            )
        tops = "\n".join(sorted({path.partition("/")[0] for path in risks.exposed}))
        topic = f"exposed-{hashlib.sha256(tops.encode()).hexdigest()[:12]}"
        if risks.exposed and not self._is_granted(topic):
            questions[topic] = (
                "If it changes these files, which are too big to keep, a rewind cannot restore "
                f"them: {list_paths(risks.exposed)}. A yes covers the chat's later commands that "
                "do not name them."
            )
        return questions

    def _open_fork(self) -> str | None:
        """Return the topic of a fork in which the queen may not change files yet."""
        forked = self.session.checkout.forked
        return topic if forked and not self._is_granted(topic := f"fork-{forked.seq}") else None

    def _is_granted(self, topic: str) -> bool:
        return any(
            topic in subject.split() and each.closing and not each.closing.refusal
            for subject, each in self.session.approvals.by_subject.items()
        )

    async def _save_files(
        self, pending: PendingCall, files: Sequence[str], command: str, context: ToolContext
    ) -> Output:
        """Save what the call could change, and return the `_Risks` that remain."""
        workspace = context.workspace
        assert isinstance(workspace, InPlaceWorkspace)
        call = await workspace.prepare_call(files, command)
        at_risk = await workspace.at_risk_in(call)
        named = {path for path in at_risk if is_within(path, call.writes)}
        risks = _Risks(named=_names(named), linked=_names(call.linked))
        if not call.is_complete:
            risks.exposed = _names(at_risk - named)
        if (forked := self.session.checkout.forked) and self._open_fork():
            change = await workspace.changed_since(forked.tree, call.before)
            ignored = (path for path in call.backup.files if is_within(path, call.writes))
            risks.newer = _names({*change.paths, *ignored})
        if self._questions(risks, pending):
            workspace.forget_call()  # The user may edit before answering.
        return Output("", risks.model_dump(exclude_defaults=True))


def _names(paths: Iterable[str]) -> list[str]:
    return sorted(map(printable, paths))[:MAX_CHANGED_PATHS]
