"""What must hold of every session, whatever happened to it."""

from collections import Counter, defaultdict

from store.events.approval import ApprovalAnswered
from store.events.bee import BeeSpawned, ToolCalled, ToolReturned, TurnCompleted, TurnStarted
from store.events.dispute import ConflictsAnswered, DisputeDelivered
from store.events.event import BOARD
from store.events.finding import (
    CheckRan,
    CorrectionDelivered,
    FindingDelivered,
    FindingProposed,
    FindingRead,
    FindingRelated,
    FindingRetracted,
    FindingStrengthened,
)
from store.events.patch import PatchCollected, PatchJudged, TrialRan, TrialStarted
from store.events.session import EpochOpened, SessionForked, SessionStarted
from store.events.swarm import ReportWritten
from store.events.verdict import VerdictRecorded
from store.log.summaries import summarise
from store.projections import report
from store.projections.board import CITATION, Board


def assert_each_call_has_one_result(events):
    open_calls = set()
    for event in events:
        if isinstance(event.data, ToolCalled):
            assert (event.actor, event.data.index) not in open_calls
            open_calls.add((event.actor, event.data.index))
        elif isinstance(event.data, ToolReturned):
            open_calls.remove((event.actor, event.data.index))
    assert not open_calls


def assert_nothing_is_judged_twice(events):
    verdicts = (e.data for e in events if isinstance(e.data, VerdictRecorded))
    assert max(Counter((each.point, each.subject) for each in verdicts).values(), default=1) == 1


def assert_every_holder_is_corrected_once(events):
    """Who holds what is tracked here from the events, apart from the board's own bookkeeping."""
    board, heard = Board(), defaultdict(dict)

    def assert_informed(bee, seq):
        assert heard[bee] == {each: board.findings[each].status for each in heard[bee]}, (bee, seq)

    for event in events:
        knew = {each: board.findings[each].status for each in heard.get(event.actor, ())}
        board.apply(event)
        if getattr(event.data, "by", "") == event.actor:
            # The result of its own call tells a bee what that did.
            for each in (each for each in knew if knew[each] == heard[event.actor][each]):
                heard[event.actor][each] = board.findings[each].status
        match data := event.data:
            case FindingRead():
                heard[data.by][data.finding] = board.findings[data.finding].status
            case DisputeDelivered():
                heard[data.to] |= {each: board.findings[each].status for each in data.between}
            case FindingProposed():
                heard[data.bee][data.finding] = "active"
            case FindingDelivered():
                assert data.finding not in heard[data.to], "shown twice"
                assert data.status == board.findings[data.finding].status != "retracted"
                heard[data.to][data.finding] = data.status
            case CorrectionDelivered():
                assert heard[data.to][data.finding] != data.status, "corrected twice"
                heard[data.to][data.finding] = data.status
                for shown in data.shows:
                    heard[data.to].setdefault(shown, board.findings[shown].status)
            case TurnStarted():
                assert_informed(event.actor, event.seq)
            case ReportWritten():
                cited = filter(None, map(board.findings.get, CITATION.findall(data.text)))
                assert all(finding.status != "retracted" for finding in cited)


def assert_nothing_falls_or_rises_without_evidence(events):
    board, confirmed, outputs, acts_alone = Board(), set(), {}, False
    for event in events:
        match data := event.data:
            case EpochOpened():
                acts_alone = not data.terms.points["hive.relate"]["confirm"]
            case ConflictsAnswered():
                confirmed.update(map(frozenset, data.confirmed))
            case CheckRan():
                outputs[event.seq] = data.output
            case FindingProposed() | FindingStrengthened() if data.check:
                assert any(quote.text in outputs.get(quote.source, "") for quote in data.evidence)
            case FindingRelated(relation="contradicts" | "supersedes") if event.actor == BOARD:
                assert acts_alone or {data.finding, data.other} in confirmed
            case FindingRetracted(superseded_by=str()):
                right, wrong = (
                    board.findings[each].note for each in (data.superseded_by, data.finding)
                )
                assert wrong.bee == event.actor or right.weight >= max(wrong.weight, 1)
        board.apply(event)


def assert_budget_held(events):
    limit, turns = 0, 0
    for event in events:
        if isinstance(event.data, EpochOpened):
            limit = event.data.terms.limits.turns
            turns = 0 if isinstance(event.data, SessionForked) else turns
        turns += isinstance(event.data, TurnCompleted)
        assert turns <= limit


def assert_nothing_passes_or_runs_unchecked(events):
    trees, weakening, green, cleared, ran = {}, set(), set(), 0, 0
    for event in events:
        match data := event.data:
            case PatchCollected():
                trees[data.patch] = data.tree
                weakening |= {data.tree} if data.weakens else set()
            case TrialRan(passed=True):
                green |= {layer.end for layer in data.trial.layers}
            case PatchJudged(verdict="pass"):
                assert trees[data.patch] in green - weakening
            case ApprovalAnswered(granted=True) | VerdictRecorded(point="tool.risk", decision=True):
                cleared += 1
            case ToolReturned(change=change) if change and change.tree.startswith("rm -rf"):
                ran += 1
                assert ran <= cleared, "a risky command ran without a yes"


def assert_no_patch_passes_without_proof(events):
    """A trial of the patch must break no test, and some check must turn from red to green."""
    trees, steps, under, sound, proven = {}, {}, {}, set(), set()
    for event in events:
        match data := event.data:
            case SessionStarted():
                playbook = data.playbook
            case BeeSpawned():
                steps[data.bee] = playbook.step(data.lead.step)
            case PatchCollected():
                trees[data.patch] = data.patch, data.tree
            case TrialStarted():
                under[data.trial] = data.under
            case TrialRan(tree=str()):
                tried = {(each.patch, each.end) for each in data.trial.layers[under[data.trial] :]}
                changes = [each.before for each in data.checks]
                if any(each.fixed for each in changes) or any(x.is_fixed for x in data.faults):
                    proven |= tried
                if not data.faults and not any(each.broken for each in changes):
                    sound |= tried
            case PatchJudged(verdict="pass"):
                step = steps[event.actor]
                assert trees[data.patch] in sound
                assert trees[data.patch] in proven or (step and not step.changes_behaviour)


def projections(session):
    return {
        "summary": summarise(session),
        "board": [(each.as_json(), each.holders) for each in session.board.findings.values()],
        "patches": list(map(session.patches.as_json, session.patches.by_id.values())),
        "report": report.render(session),
        "transcripts": {name: each.digest for name, each in session.transcripts.items()},
    }
