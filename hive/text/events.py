"""One-line summaries of events, for `hive log`, progress lines and the inspector."""

import json
import re
from collections.abc import Iterable
from typing import Any

from hive.text.format import counted, in_words, one_line, without_middle
from store.events.approval import ApprovalAnswered, ApprovalClosed, ApprovalRequested
from store.events.bee import (
    ActorPrompt,
    AgentStarted,
    BeeFinished,
    BeeSpawned,
    BeeWoken,
    MessageEvent,
    ToolCalled,
    ToolReturned,
    ToolsOffered,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
    WorldObserved,
)
from store.events.capability import (
    CapabilityDisclosed,
    CapabilityOpened,
    SkillDrafted,
    TextHeldBack,
    TextLeftUnjudged,
)
from store.events.dispute import (
    ConflictsAnswered,
    ConflictsAsked,
    ConflictSuspected,
    DisputeAnswered,
    DisputeDelivered,
    DisputeSettled,
    Pair,
)
from store.events.event import Event, Payload
from store.events.finding import (
    CheckRan,
    CorrectionDelivered,
    FindingChecked,
    FindingCompared,
    FindingDelivered,
    FindingEvent,
    FindingOffered,
    FindingProposed,
    FindingRanked,
    FindingRechecked,
    FindingRelated,
    FindingRetracted,
    FindingStrengthened,
)
from store.events.lesson import LessonOffered, LessonsAssessed, LessonsRecalled
from store.events.machine import MachineChosen, MachineDiffered, MachineJoined, MachineLeft
from store.events.patch import (
    PatchAdvised,
    PatchAnswered,
    PatchCollected,
    PatchesJoined,
    PatchEvent,
    PatchJudged,
    TrialRan,
    TrialStarted,
)
from store.events.session import SessionFinished, SessionForked, SessionResumed, SessionStarted
from store.events.swarm import BeeRequested, QueenAsked, StepStarted
from store.events.verdict import JudgeAsked, VerdictRecorded

MAX_TAIL = 2000
LOG_WIDTH = 120

_MARGIN = " " * 7
_ENDING = re.compile(r"\[(exit code -?\d+|ran out of time|ended from outside|failed).*\]")
"""The line with which a command's output ends."""


def call_summary(tool: str, arguments: dict[str, Any] | str) -> str:
    """Return a tool's name followed by the values of its arguments. A switch is named too."""
    if isinstance(arguments, str):
        return f"{tool} {arguments}"
    values = (
        each if isinstance(each, str) else f"{name}=" * isinstance(each, bool) + json.dumps(each)
        for name, each in arguments.items()
    )
    return " ".join([tool, *values])


def log_line(event: Event, columns: int | None = None) -> str:
    """Return an event's line in `hive log`. What does not fit in `columns` goes on a second."""
    head = f"{event.seq:>5}  {event.time:%H:%M:%S}  {event.actor:<7} {event.data.type:<21}"
    width = min(max(columns - len(_MARGIN), 20), LOG_WIDTH) if columns else LOG_WIDTH
    text = brief(event.data, width)
    if columns and text and len(head) + len(text) >= columns:
        return f"{head.rstrip()}\n{_MARGIN}{text}"
    return f"{head} {text}".rstrip()


def brief(data: Payload, width: int) -> str:
    """Describe an event in one line. What is too long is cut from its subject before its result."""
    match data:
        case ToolReturned():
            subject = data.tool + ("" if data.outcome == "ok" else f" ({data.outcome})")
            result = (
                _output_result(data.text, width - len(subject) - 2)
                if data.outcome == "ok"
                else data.text
            )
        case CheckRan():
            subject, result = (
                data.check.command,
                data.error or _output_result(data.output, width // 2),
            )
        case VerdictRecorded():
            subject, result = f"{data.point} {data.subject}", verdict_summary(data.model_dump())
        case FindingProposed():
            return one_line(f"{data.finding} ({data.label}) {headline(data)}", width)
        case ToolCalled():
            return without_middle(summary(data), width)
        case _:
            return one_line(summary(data), width)
    room = max(width // 3, width - len(one_line(result, width)) - 2)
    subject = without_middle(subject, room)
    return f"{subject}: {one_line(result, width - len(subject) - 2)}"


def _output_result(output: str, width: int) -> str:
    """Return a command's ending and the last lines that fit, or else the start of the output."""
    *earlier, last = output[-MAX_TAIL:].strip().splitlines() or [""]
    if _ENDING.fullmatch(last):
        ending, said = f"{last.partition(';')[0].rstrip(']')}] ", ""
        for line in filter(None, (each.strip("= ") for each in reversed(earlier))):
            if said and len(f"{ending}{line} · {said}") > width:
                break
            said = f"{line} · {said}" if said else line
        return ending + said
    # A test run repeats its command, which the call's own line has.
    return output.partition("\n")[2] or output if output.startswith("$ ") else output


def headline(note: FindingProposed) -> str:
    """Return a finding's text or, for one of triage's, the short title of its cause."""
    if not (note.cause and note.cause.section):
        return note.text
    title, tests = note.cause.section.partition("\n")[0], note.cause.tests
    scope = tests[0].rpartition("::")[2] if len(tests) == 1 else counted(len(tests), "test")
    return f"{title}, for {scope}"


def summary(data: Payload) -> str:
    """Describe an event's data. The text can be long and multi-line, so pass it to `one_line`."""
    match data:
        case SessionStarted():
            return f"{data.playbook.name}: {data.goal}"
        case SessionForked():
            return f"from {data.parent} at {data.at}"
        case SessionFinished():
            return f"{data.status} {data.reason}"
        case MachineJoined():
            return f"{data.machine}, with {counted(data.slots, 'slot')}"
        case MachineLeft() | MachineDiffered():
            return f"{data.machine}: {data.reason}"
        case MachineChosen():
            return f"{data.machine}: {data.work}" + f" of {data.bee}" * bool(data.bee)
        case StepStarted():
            return f"{data.step}, with {counted(len(data.leads), 'bee')}"
        case QueenAsked():
            return data.purpose
        case BeeRequested():
            return data.lead.focus
        case BeeSpawned():
            return f"{data.bee} ({data.part}): {data.lead.focus}"
        case AgentStarted():
            return (data.program or data.agent) + ", from its earlier session" * data.is_continued
        case BeeFinished():
            return f"{data.status}: {data.result}"
        case BeeWoken():
            findings = ", ".join(data.findings)
            return f"about {findings}" if findings else "for a message, or for its patch"
        case TurnStarted():
            return data.model or ""
        case TurnCompleted():
            return data.text or ", ".join(call.tool for call in data.calls)
        case TurnFailed():
            return f"{data.kind}: {data.message}"
        case ToolCalled():
            return call_summary(data.tool, data.arguments)
        case ToolReturned():
            return f"{data.tool}{'' if data.outcome == 'ok' else f' ({data.outcome})'}: {data.text}"
        case VerdictRecorded():
            return f"{data.point} {data.subject}: {verdict_summary(data.model_dump())}"
        case WorldObserved():
            return f"{data.what}{' failed' * data.failed}: {data.text or in_words(data.data)}"
        case JudgeAsked():
            return f"{data.point} {data.subject}"
        case FindingEvent():
            return f"{data.finding} {_finding_summary(data)}"
        case CheckRan():
            return f"{data.check.command}: {data.error or data.output}"
        case ConflictsAsked():
            return _pairs(data.pairs)
        case ConflictsAnswered():
            return _pairs(data.confirmed) or "no conflict"
        case MessageEvent():
            return data.text
        case ToolsOffered():
            return ", ".join(tool.name for tool in data.tools)
        case ActorPrompt() | SessionResumed():
            return ""
    specific = _patch_summary(data) or _capability_summary(data) or _approval_summary(data)
    return specific or _lesson_summary(data) or _field_summary(data)


def _field_summary(data: Payload) -> str:
    """Describe any other event by its non-default fields, the shortest first."""
    values = data.model_dump(mode="json", exclude_defaults=True)
    shown = {name: in_words(value) for name, value in values.items()}
    if len(shown) == 1 and shown.keys() <= {"text", "reason"}:
        return "".join(shown.values())
    return ", ".join(sorted((f"{name}: {text}" for name, text in shown.items()), key=len))


def _patch_summary(data: Payload) -> str | None:
    match data:
        case PatchCollected():
            return f"{data.patch} {data.error or ', '.join(file.path for file in data.files)}"
        case PatchAdvised():
            return f"{data.patch} {data.advice or 'no advice'}"
        case PatchJudged():
            return f"{data.patch} {data.verdict or data.phase}: {data.reason}"
        case PatchAnswered():
            return f"{data.patch} {'approved' if data.approved else 'denied'} {data.reason}"
        case PatchEvent():
            return data.patch
        case TrialStarted():
            return " + ".join(layer.patch for layer in data.trial.layers)
        case TrialRan():
            return "passed" if data.passed else data.error or "failed"
        case PatchesJoined():
            return f"{' + '.join(data.patches)} pass together"
    return None


def _capability_summary(data: Payload) -> str | None:
    match data:
        case CapabilityOpened():
            withheld = f"; withheld: {', '.join(data.withheld)}" if data.withheld else ""
            return f"{data.name}, with {counted(len(data.contents.tools), 'tool')}{withheld}"
        case CapabilityDisclosed():
            return ", ".join(data.skills)
        case SkillDrafted():
            return data.name
        case TextLeftUnjudged():
            return data.file
        case TextHeldBack():
            return counted(len(data.paragraphs), "paragraph")
    return None


def _lesson_summary(data: Payload) -> str | None:
    match data:
        case LessonOffered():
            return f'"{data.text}" {data.outcome}'
        case LessonsRecalled():
            given = [f"{each.id}: {each.text}" for each in data.lessons]
            return " ".join([*given, *(f"{id} is withdrawn." for id in data.withdrawn)]) or "none"
        case LessonsAssessed():
            uses = {"followed": data.followed, "ignored": data.ignored, "retired": data.retired}
            said = (f"{use} {', '.join(ids)}" for use, ids in uses.items() if ids)
            return "; ".join(said) or "none applied"
    return None


def _approval_summary(data: Payload) -> str | None:
    match data:
        case ApprovalRequested():
            return f"{data.approval} {data.action}"
        case ApprovalAnswered():
            return f"{data.approval} {'granted' if data.granted else 'denied'} {data.reason}"
        case ApprovalClosed():
            return f"{data.approval} {data.refusal or 'runs'}"
    return None


def verdict_summary(verdict: dict[str, Any]) -> str:
    """Describe a recorded verdict's answer, judge, mode and decision."""
    answer = in_words(verdict["answer"]) + ("" if verdict["sure"] else ", unsure")
    said = "no answer" if verdict["answer"] is None else answer
    return f"{said} ({verdict['judge']}, {verdict['mode']}), so {in_words(verdict['decision'])}"


def verdict_outcome(verdict: dict[str, Any]) -> str:
    """Describe a verdict's answer, judge and decision, for comparing it with another."""
    answer = "no answer" if verdict["answer"] is None else in_words(verdict["answer"])
    return f"{answer} ({verdict['judge']}), so {in_words(verdict['decision'])}"


def _finding_summary(data: FindingEvent) -> str:
    match data:
        case FindingProposed():
            return f"({data.label}) {data.text}"
        case FindingStrengthened(evidence=()):
            return f"now builds on {', '.join(data.builds_on or ()) or 'nothing'}"
        case FindingStrengthened():
            return f"is backed by {data.by}, and {'reproduced' if data.check else 'quoted'}"
        case FindingChecked():
            return "holds" if data.holds else "does not hold"
        case ConflictSuspected():
            return f"may conflict with {data.other}"
        case DisputeDelivered():
            return f"is disputed; {data.to} is asked"
        case DisputeAnswered():
            return f"{_pairs([data.between])}: {data.by} holds {data.holds}. {data.reason}"
        case FindingCompared():
            return f"with {', '.join(data.nearest) or 'nothing'}"
        case FindingRanked():
            return data.priority
        case FindingRelated():
            return f"{data.relation} {data.other}"
        case FindingOffered():
            return f"to {', '.join(data.to) or 'nobody'}"
        case FindingDelivered():
            return f"to {data.to}"
        case CorrectionDelivered():
            return f"is {data.status}; {data.to} is corrected"
        case FindingRetracted():
            return data.reason
        case FindingRechecked():
            return f"quotes changed code in {', '.join(data.changed) or 'no file'}"
        case DisputeSettled():
            outcome = f": {data.holds} holds. {data.reason}" if data.holds else ""
            return f"settles {_pairs([data.between])}{outcome}"
    return ""


def _pairs(pairs: Iterable[Pair]) -> str:
    return ", ".join(map(" against ".join, pairs))
