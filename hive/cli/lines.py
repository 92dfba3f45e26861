"""An event in one line."""

import json
from typing import Any

from hive.cli.terminal import counted, one_line
from store import events
from store.events import Event, Payload
from store.events.capability import CapabilityOpened, Disclosed, SkillDrafted


def call_summary(tool: str, arguments: dict[str, Any] | str) -> str:
    if isinstance(arguments, str):
        return f"{tool} {arguments}"
    values = (each if isinstance(each, str) else json.dumps(each) for each in arguments.values())
    return " ".join([tool, *values])


def log_line(event: Event) -> str:
    head = f"{event.seq:>5}  {event.time:%H:%M:%S}  {event.actor:<7} {event.data.type:<21}"
    return f"{head} {one_line(summary(event.data), 120)}".rstrip()


def summary(data: Payload) -> str:
    match data:
        case events.SessionStarted():
            return f"{data.playbook.name}: {data.goal}"
        case events.SessionForked():
            return f"from {data.parent} at {data.at}"
        case events.SessionFinished():
            return f"{data.status} {data.reason}"
        case events.StepStarted():
            return f"{data.step}, with {counted(len(data.leads), 'bee')}"
        case events.QueenAsked():
            return data.purpose
        case events.BeeRequested():
            return data.lead.focus
        case events.BeeSpawned():
            return f"{data.bee} ({data.role}): {data.lead.focus}"
        case events.BeeFinished():
            return f"{data.status}: {data.result}"
        case events.BeeWoken():
            fallen = ", ".join(data.findings)
            return f"its result rested on {fallen}" if fallen else "for a message, or for its patch"
        case events.TurnStarted():
            return data.model or ""
        case events.TurnCompleted():
            return data.text or ", ".join(call.tool for call in data.calls)
        case events.TurnFailed():
            return f"{data.kind}: {data.message}"
        case events.ToolCalled():
            return call_summary(data.tool, data.arguments)
        case events.ToolReturned():
            return f"{data.tool}{'' if data.outcome == 'ok' else f' ({data.outcome})'}: {data.text}"
        case events.VerdictRecorded():
            return f"{data.point} {data.subject}: {verdict_summary(data.model_dump())}"
        case events.FindingEvent():
            return f"{data.finding} {_about_finding(data)}"
        case events.Told():
            return data.text
        case events.ToolsOffered():
            return ", ".join(tool.name for tool in data.tools)
        case events.Briefed() | events.SessionResumed():
            return ""
    return _about_the_gate(data) or _fields(data)


def _fields(data: Payload) -> str:
    """For an event with no wording of its own: what it sets, the short values first."""
    values = data.model_dump(mode="json", exclude_defaults=True)
    shown = {name: v if isinstance(v, str) else json.dumps(v) for name, v in values.items()}
    if len(shown) == 1 and shown.keys() <= {"text", "reason"}:
        return "".join(shown.values())
    return ", ".join(sorted((f"{name}: {text}" for name, text in shown.items()), key=len))


def _about_the_gate(data: Payload) -> str | None:
    match data:
        case events.PatchCollected():
            return f"{data.patch} {data.error or ', '.join(file.path for file in data.files)}"
        case events.PatchAdvised():
            return f"{data.patch} {data.advice or 'no advice'}"
        case events.PatchJudged():
            return f"{data.patch} {data.verdict or data.phase}: {data.reason}"
        case events.PatchAnswered():
            return f"{data.patch} {'approved' if data.approved else 'denied'} {data.reason}"
        case events.PatchEvent():
            return data.patch
        case events.TrialStarted():
            return " + ".join(layer.patch for layer in data.trial.layers)
        case events.TrialRan():
            return "passed" if data.passed else data.error or "failed"
        case events.PatchesJoined():
            return f"{' + '.join(data.patches)} pass together"
        case CapabilityOpened():
            withheld = f"; withheld: {', '.join(data.withheld)}" if data.withheld else ""
            return f"{data.name}, with {counted(len(data.contents.tools), 'tool')}{withheld}"
        case Disclosed():
            return ", ".join(data.skills)
        case SkillDrafted():
            return data.name
        case events.ApprovalRequested():
            return f"{data.approval} {data.action}"
        case events.ApprovalAnswered():
            return f"{data.approval} {'granted' if data.granted else 'denied'} {data.reason}"
        case events.ApprovalClosed():
            return f"{data.approval} {data.refusal or 'runs'}"
    return None


def verdict_summary(verdict: dict[str, Any]) -> str:
    answer = json.dumps(verdict["answer"]) + ("" if verdict["sure"] else ", unsure")
    said = "no answer" if verdict["answer"] is None else answer
    return f"{said} ({verdict['judge']}, {verdict['mode']}), so {json.dumps(verdict['decision'])}"


def _about_finding(data: events.FindingEvent) -> str:
    match data:
        case events.FindingProposed():
            return f"({'verified' if data.verified else 'unverified'}) {data.text}"
        case events.FindingCompared():
            return f"with {', '.join(data.nearest) or 'nothing'}"
        case events.FindingRanked():
            return data.priority
        case events.FindingRelated():
            return f"{data.relation} {data.other}"
        case events.FindingOffered():
            return f"to {', '.join(data.to) or 'nobody'}"
        case events.FindingDelivered():
            return f"to {data.to}"
        case events.CorrectionDelivered():
            return f"is {data.status}; {data.to} is corrected"
        case events.FindingRetracted():
            return data.reason
        case events.FindingRechecked():
            return f"quotes changed code in {', '.join(data.changed) or 'no file'}"
        case events.DisputeSettled():
            return f"settles {' against '.join(data.between)}"
    return ""
