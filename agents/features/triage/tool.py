"""The `triage` tool, with which a bee that has a model gets a whole triage in one call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator

from agents.builtin.hooks.needs import ask_for_needs
from agents.core.brains.probe import Assignment, Experiment, ProbeCall
from agents.core.calls import BROKEN_OFF, PendingCall, Procedure
from agents.core.tool import Arguments, Output, ToolContext, ToolUse, WorldTool
from agents.features.triage.inquiry import Inquiry
from agents.features.triage.lab import ToolFailedError
from agents.features.triage.records.cases import Note
from agents.features.triage.records.runs import Run
from agents.features.triage.survey import Survey
from agents.features.triage.tools.note_cause import cause_events, noted_finding
from agents.features.triage.tools.permission import NeedsArguments, PermissionArguments, permission
from agents.features.triage.tools.run_tests import RunArguments
from store.events.bee import ToolReturned
from store.events.event import Payload
from store.events.playbook import TaskSpec
from store.events.session import TriageScope

MAX_SECONDS = 600
TIME_SHARE = 0.25
"""The tests run for at most `MAX_SECONDS`, and at most this part of the session's time limit."""
_HANG_SECONDS = 30


class TriageArguments(Arguments):
    tests: Annotated[
        list[str], BeforeValidator(lambda it: [it] if isinstance(it, str) else it or [])
    ] = []
    """Names or files. By default, all that fail."""
    command: str = ""
    """Runs the suite, if not the usual one."""


class Triage(Procedure[TriageArguments]):
    """Find out why tests fail, by bisection and other experiments on a copy of your files.

    It takes 10 to 30 test runs, so read the error first.
    """

    name = "triage"
    arguments = TriageArguments
    suits_outside_agents = True

    def command(self, arguments: TriageArguments) -> str | None:
        return arguments.command or None

    def may_repeat(self, pending: PendingCall) -> bool:
        return True

    async def run(self, arguments: TriageArguments, pending: PendingCall) -> Output:
        session, actor = pending.journal.session, pending.journal.actor
        given = Assignment.in_session(session, actor, TaskSpec(focus=""))
        observed = await pending.observe(partial(_commit_of_files, given))
        if observed.failed:
            return Output(observed.text)
        assignment = replace(
            given,
            base=observed.text,
            test_command=arguments.command or given.test_command,
            scope=TriageScope(tests=tuple(arguments.tests)),
        )
        work = _Work(
            assignment, is_users_own=assignment.base == given.base and not arguments.command
        )
        unfinished = await _carry_out(work.run(), pending)
        parts = [work.survey.problem, *work.survey.remarks, unfinished, work.inquiry.so_far()]
        for note in work.notes:
            finding = await _note_on_board(note, pending) if assignment.base == given.base else ""
            noted = f"\n\nThis is on the board as {finding}." * bool(finding)
            parts.append(f"### {note.cause.section}{noted}")
        return Output("\n\n".join(filter(None, parts)))


class _Work:
    """A survey and its inquiry, whose notes are collected for the end."""

    def __init__(self, assignment: Assignment, *, is_users_own: bool) -> None:
        self.survey = Survey(
            assignment, is_thorough=bool(assignment.scope.tests), is_users_own=is_users_own
        )
        self.inquiry = Inquiry([], self._keep)
        self.notes: list[Note] = []

    def run(self) -> Experiment[None]:
        yield from self.survey.run()
        self.inquiry = Inquiry.of(self.survey.batches, None, self._keep)
        yield from self.inquiry.conclude(shows_guesses=False)

    def _keep(self, note: Note | None, replaces: Sequence[str]) -> Experiment[str]:
        yield from ()
        if not note:
            return ""
        if replaces:
            self.notes[int(replaces[0])] = note
            return replaces[0]
        self.notes.append(note)
        return str(len(self.notes) - 1)


async def _commit_of_files(assignment: Assignment, context: ToolContext) -> Output:
    """Return a commit that holds the caller's files as they are now."""
    return Output(await context.workspace.as_commit(assignment.head, assignment.base))


async def _carry_out(work: Experiment[None], pending: PendingCall) -> str:
    """Make the calls of an experiment. Return why it did not reach its end, if it did not."""
    seconds = min(MAX_SECONDS, TIME_SHARE * pending.journal.session.terms.limits.seconds)
    try:
        step = next(work)
        while seconds > 0:
            result = await _call(step, pending, seconds)
            if reason := result.outcome == "cut" and result.text:
                return reason
            match result.data:
                case {"runs": list(runs)}:
                    seconds -= sum(_cost(Run.model_validate(run), seconds) for run in runs)
            if seconds > 0:
                step = work.send(result)
    except StopIteration:
        return ""
    except ToolFailedError as error:
        return f"Triage could not go on: {error}"
    return "Triage used up its time. Name fewer tests, or a quicker command."


def _cost(run: Run, left: float) -> float:
    """Return the seconds to count for a run. One that was stopped took more than it records."""
    return run.seconds + min(left, _HANG_SECONDS) * run.hung


async def _call(step: ProbeCall, pending: PendingCall, seconds: float) -> ToolReturned:
    tool = pending.context.tools[step.tool]
    arguments = tool.arguments.model_validate(step.arguments)
    if isinstance(arguments, PermissionArguments):
        return ToolReturned(tool=step.tool, text="", data=await permission(arguments, pending))
    if isinstance(arguments, NeedsArguments):
        refusal = await ask_for_needs(
            pending, arguments.needs, arguments.command, wait=arguments.wait
        )
        return ToolReturned(tool=step.tool, text="", data=refusal is None)
    if isinstance(arguments, RunArguments) and arguments.timeout > seconds + 1:
        arguments = arguments.model_copy(update={"timeout": seconds + 1})
        step = replace(step, ahead=tuple)  # Later calls get less time, and so would not match.
    assert isinstance(tool, WorldTool)
    observed = await pending.observe(ToolUse(tool, arguments, step.ahead))
    is_cut = observed.failed and observed.text.startswith(BROKEN_OFF)
    outcome = "cut" if is_cut else "error" if observed.failed else "ok"
    return ToolReturned.model_validate(
        {"tool": step.tool, "outcome": outcome, "text": observed.text, "data": observed.data}
    )


async def _note_on_board(note: Note, pending: PendingCall) -> str:
    """Put a cause on the board, unless it is there already, and return the finding's id."""
    board, noted = pending.journal.session.board, list[str]()

    def decide(_: datetime) -> Iterator[Payload]:
        same = [
            each.id
            for each in board.causes()
            if each.note.cause and each.note.cause.tests == note.cause.tests
        ]
        events = list(cause_events(note, same, pending.caller))
        noted[:] = [noted_finding(events)]
        yield from events

    await pending.journal.decide(decide)
    return noted[0]
