"""Shared by the tools that take evidence: their arguments, running a check, and grading."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, Field, StringConstraints

from agents.builtin.evidence.matching import locate_quote
from agents.builtin.evidence.tracing import (
    Fault,
    Traced,
    shell_command_of,
    source_of_check,
    sources_of,
    trace,
)
from agents.core.calls import BoardTool, Caller, PendingCall
from agents.core.tool import Arguments, ToolError
from agents.workspace.excerpt import cut_middle
from store.events.finding import GRADES, CheckRan, FindingCheck, Quote, grade_of
from store.projections.board import Board

ABOVE = "above"
"""As `check`, this stands for the earlier command whose output is quoted."""
EDITS = "edits"
"""As `check_in`, this runs the check with the bee's edits."""
MAX_OUTPUT_SHOWN = 4000

FAULTS: dict[Fault, str] = {
    "missing": "is in no result that you have seen",
    "echo": "is words that you supplied yourself, or from a file that you changed",
    "too_short": "is too short to show anything, so quote its whole line",
}


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) and value else value or []


def _as_ids(value: object) -> object:
    return re.findall(r"\w+", value) if isinstance(value, str) else value or []


def _as_check(value: object) -> object:
    return ABOVE if value is True else value or ""


FindingId = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True)]
FindingIds = Annotated[list[FindingId], BeforeValidator(_as_ids)]
Quotes = Annotated[
    list[Annotated[str, Field(max_length=4000)]], Field(max_length=20), BeforeValidator(_as_list)
]
Command = Annotated[str, StringConstraints(strip_whitespace=True), BeforeValidator(_as_check)]


class EvidenceArguments(Arguments):
    evidence: Quotes = []
    """Short passages copied from earlier results. With a `check`, from its output or from files."""
    check: Command = ""
    """A shell command that shows it. If you have run it, write "above": your quotes say which."""
    check_in: Command = ""
    """"edits" if the check needs the files that you changed or added; or a commit to run it on."""


E = TypeVar("E", bound=EvidenceArguments)


@dataclass(frozen=True)
class TracedEvidence:
    """A call's evidence after its quotes have been traced."""

    quotes: tuple[Quote, ...] = ()
    check: FindingCheck | None = None
    """The check, if its output contained the quotes."""
    problem: str = ""
    """Which quotes were not found, and why."""

    @property
    def is_found(self) -> bool:
        """Whether there are quotes, and all of them were found."""
        return bool(self.quotes) and not self.problem

    @property
    def weight(self) -> int:
        return GRADES.index(grade_of(self.check, verified=self.is_found))


class EvidenceTool(BoardTool[E]):
    """A board tool that may first run a check, which needs permission like any command."""

    def command(self, arguments: E) -> str | None:
        return arguments.check or None

    def resolve(self, arguments: E, caller: Caller) -> E:
        if arguments.check and not arguments.evidence:
            raise ToolError("A check needs `evidence`: the lines of its output that show it.")
        if arguments.check.lower() != ABOVE:
            return arguments
        command = _quoted_command(arguments.evidence, caller)
        return arguments.model_copy(update={"check": command})

    def has_effect(self, arguments: E, caller: Caller) -> bool:
        """Whether the check must run. An earlier run is reused if its output has the quotes."""
        if not arguments.check:
            return False
        evidence = _checked(arguments, caller)
        return evidence is None or not evidence.check

    async def effect(self, arguments: E, pending: PendingCall) -> None:
        journal = pending.journal
        check = _check_of(arguments, pending.caller)
        ran = await journal.perform(
            (CheckRan,),
            lambda: pending.context.world.check(journal.actor, check),
            lambda now: (
                CheckRan(check=check, error=why) if (why := pending.cancel_reason(now)) else None
            ),
        )
        await journal.record((ran.model_copy(update={"check": check}), pending.turn))


def trace_evidence(arguments: EvidenceArguments, caller: Caller) -> TracedEvidence:
    """Trace a call's evidence. Raise `ToolError` if it has a check that does not support it."""
    if not arguments.check:
        evidence = trace_quotes(arguments.evidence, caller)
    elif (checked := _checked(arguments, caller)) and checked.check:
        evidence = checked
    else:
        raise ToolError(_failure(arguments, caller, checked))
    bee = caller.session.swarm.bees.get(caller.actor)
    if caller.session.started.reviewed or (bee and bee.lead.tree):
        # The bee does not have the user's files, so its quotes must never be compared with them.
        quotes = tuple(quote.model_copy(update={"code": None}) for quote in evidence.quotes)
        return replace(evidence, quotes=quotes)
    return evidence


def trace_quotes(quotes: list[str], caller: Caller) -> TracedEvidence:
    """Trace quotes to the caller's earlier results, without running a check."""
    sources = sources_of(caller) if quotes else []
    return _combine([trace(quote, sources) for quote in quotes])


def existing_ids(board: Board, findings: list[str]) -> tuple[str, ...]:
    """Return finding ids without duplicates, or raise `ToolError` if one is not on the board."""
    if unknown := [each for each in findings if each not in board.findings]:
        raise ToolError(f"There is no finding {', '.join(unknown)}. Use ids that you were given.")
    return tuple(dict.fromkeys(findings))


def _combine(traced: list[Traced]) -> TracedEvidence:
    # If another quote is valid, one that is too short is harmless and is left out.
    has_valid_quote = any(each.fault is None for each in traced)
    kept = [
        (n, each)
        for n, each in enumerate(traced, 1)
        if not (has_valid_quote and each.fault == "too_short")
    ]
    faults = (f"quote {number} {FAULTS[each.fault]}" for number, each in kept if each.fault)
    return TracedEvidence(tuple(each.quote for _, each in kept), problem="; ".join(faults))


def _checked(arguments: EvidenceArguments, caller: Caller) -> TracedEvidence | None:
    """Trace the quotes to the check's latest run, or return None if it has not run.

    As long as one quote is from its output, others may be code from files.
    """
    if not (latest := _latest_run(arguments, caller)):
        return None
    seq, ran = latest
    output = [source_of_check(seq, ran, caller)]
    traced = [trace(quote, output) for quote in arguments.evidence]
    if all(each.fault for each in traced):
        return _combine(traced)
    sources = sources_of(caller) if any(each.fault for each in traced) else []
    for index, each in enumerate(traced):
        if each.fault and (in_a_file := trace(each.quote.text, sources)).quote.path:
            traced[index] = in_a_file
    evidence = _combine(traced)
    # A check on `HEAD` is about the session's own files, and must follow them as they change.
    commit = None if ran.commit in caller.session.started.commits else ran.commit
    check = ran.check.model_copy(update={"commit": commit})
    return replace(evidence, check=check) if evidence.is_found else evidence


def _latest_run(arguments: EvidenceArguments, caller: Caller) -> tuple[int, CheckRan] | None:
    check, runs = _check_of(arguments, caller), caller.transcript.checks
    return next((each for each in reversed(runs.items()) if each[1].check == check), None)


def _check_of(arguments: EvidenceArguments, caller: Caller) -> FindingCheck:
    """Build the check that a call's `check` and `check_in` describe."""
    actor, session = caller.actor, caller.session
    spec = bee.lead if (bee := session.swarm.bees.get(actor)) else None
    with_edits = arguments.check_in.lower() == EDITS
    is_commit = arguments.check_in.lower() not in (EDITS, "clean", "")
    commit = arguments.check_in if is_commit else None
    start = (spec and spec.checkout) or session.started.commits[1]
    end = session.swarm.trees.get(actor) if with_edits else spec and spec.tree
    return FindingCheck(
        command=arguments.check,
        commit=commit,
        edits=(start, end) if end and end != start and not commit else None,
        timeout=_timeout_of(arguments.check, caller),
    )


def _timeout_of(command: str, caller: Caller) -> float | None:
    """Return the timeout that the bee last gave the same command in a successful shell call."""
    for record in (each for calls in reversed(caller.transcript.rounds) for each in calls):
        match record.call.arguments:
            case {"timeout": int(seconds) | float(seconds)} if (
                shell_command_of(record, caller) == command
                and record.result
                and record.result.outcome == "ok"
            ):
                return float(seconds)
    return None


def _quoted_command(quotes: list[str], caller: Caller) -> str:
    """Return the command whose output holds the most quotes, and of several the latest."""
    ran = sorted((each for each in sources_of(caller) if each.command), key=lambda s: -s.seq)
    best = max(ran, key=lambda s: sum(bool(locate_quote(q, s.text)) for q in quotes), default=None)
    if not (best and best.command):
        raise ToolError("You have seen no command's output yet. Give the command as `check`.")
    return best.command.strip()


def _failure(arguments: EvidenceArguments, caller: Caller, evidence: TracedEvidence | None) -> str:
    """Return the error for a call whose check did not support its quotes."""
    latest = _latest_run(arguments, caller)
    if not (latest and evidence):
        return "Nothing was published: hive stopped while the check ran. Make the call again."
    if error := latest[1].error:
        return f"Nothing was published: the check could not be run. {error}"
    problem = evidence.problem.replace(FAULTS["missing"], "is not in this one command's output")
    hint = ""
    if not arguments.check_in and caller.actor in caller.session.swarm.bees:
        hint = ' It has nothing of your $TMPDIR, and your files only with check_in="edits".'
    output = cut_middle(latest[1].output, MAX_OUTPUT_SHOWN)
    return f"Nothing was published: {problem}. The check ran in a clean workspace.{hint}\n{output}"
