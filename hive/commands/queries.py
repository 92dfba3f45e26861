"""The commands that only read the log: report, spend, board, why, show and log."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Sequence
from fnmatch import fnmatchcase

import anyio

from agents.support.config_files import suggestion
from agents.workspace.git.checkout import Checkout
from hive.sessions.references import event_at, item_at
from hive.sessions.results import Findings, Json, Report, Why
from hive.sessions.stale_quotes import doubt_stale_findings, fold_board
from store.errors import CorruptionError, InputError
from store.events import TYPES
from store.events.bee import TurnCompleted, TurnFailed, TurnStarted
from store.events.event import Event
from store.events.finding import FindingEvent
from store.events.verdict import VerdictRecorded
from store.log.log import LAST_SEQ, Log
from store.log.partial import transcript_at
from store.log.search import events_containing
from store.log.summaries import status_of
from store.projections.board import CITATION
from store.projections.report import render
from store.projections.session import Session

FOLLOW_SECONDS = 0.2


async def report(log: Log, session: str, checkout: Checkout | None) -> Report:
    """Return a stored session's report. An unfinished one is `running` or `interrupted`."""
    loaded = await log.load(session)
    result = report_of(loaded, checkout)
    if not loaded.finish:
        result["status"] = status_of(log, session, None)
    return result


def report_of(session: Session, checkout: Checkout | None) -> Report:
    """Return a loaded session's report, findings, patches, waiting approvals and usage."""
    text, finish = report_text(session, checkout), session.finish
    return {
        "session": session.id,
        "status": finish.status if finish else "running",
        "reason": finish.reason if finish else "",
        "report": text,
        "findings": [finding.as_json() for finding in session.board.shown()],
        "patches": [session.patches.as_json(each) for each in session.patches.by_id.values()],
        "approvals": [each.as_json() for each in session.approvals.waiting.values()],
        "usage": session.budget.spend.as_json(),
        "usage_by_actor": _usage_by_actor(session),
    }


async def spend(log: Log, prefix: str | None) -> Json:
    """Return a session's usage, in total and by actor."""
    session = await log.load(await log.resolve(prefix))
    usage = session.budget.spend.as_json()
    return {"session": session.id, "usage": usage, "usage_by_actor": _usage_by_actor(session)}


def _usage_by_actor(session: Session) -> Json:
    """Return the usage of each actor that has any, with the bees last, in the order they began."""
    spent, bees = session.budget.by_actor, session.swarm.bees
    actors = [*(each for each in spent if each not in bees), *(x for x in bees if x in spent)]
    return {each: usage for each in actors if any((usage := spent[each].as_json()).values())}


def report_text(session: Session, checkout: Checkout | None) -> str:
    """Render the report. This marks findings with stale quotes as doubted in `session`."""
    doubt_stale_findings(session.board, session.started, checkout)
    return render(session)


async def board(
    log: Log,
    prefix: str | None,
    checkout: Checkout | None,
    *,
    retracted: bool,
    at: str | int | None,
) -> Findings:
    """Return the findings as of event `at`, or else now, with quotes checked in the checkout."""
    if at is None:
        folded, _ = await fold_board(log, session := await log.resolve(prefix), checkout, LAST_SEQ)
    else:
        session, seq = await event_at(log, at, prefix)
        folded, _ = await fold_board(log, session, None, seq)
    shown = folded.shown(retracted=retracted)
    return {"session": session, "findings": [finding.as_json() for finding in shown]}


async def why(log: Log, reference: str, prefix: str | None, checkout: Checkout | None) -> Why:
    """Return a finding with its evidence, verdicts, relations, holders and history."""
    session, name = await item_at(log, reference, prefix, "F")
    return (await explainer(log, session, checkout))(name)


async def explainer(log: Log, session: str, checkout: Checkout | None) -> Callable[[str], Why]:
    """Read a session once, and return a function that does `why` for any of its findings."""
    folded, events = await fold_board(log, session, checkout, LAST_SEQ)
    events += [each async for each in log.events(session, types=[VerdictRecorded.type])]
    history: defaultdict[str, list[Event]] = defaultdict(list)
    verdicts: defaultdict[str, list[Event]] = defaultdict(list)
    for each in events:
        match each.data:
            case FindingEvent(finding=name):
                history[name].append(each)
            case VerdictRecorded(subject=subject):
                for name in set(CITATION.findall(subject)):
                    verdicts[name].append(each)

    def explain(name: str) -> Why:
        finding = folded.get(name)
        return {
            "session": session,
            "finding": finding.as_json(),
            "published": bool(finding.published),
            "verdicts": [{"seq": e.seq, **e.data.model_dump(mode="json")} for e in verdicts[name]],
            "rests_on": [each.as_json() for each in folded.bases_of(name)],
            "dependents": [each.as_json() for each in folded.dependents(name)],
            "relations": [
                {"finding": later, "relation": relation, "other": earlier}
                for later, earlier, relation in folded.graph.links(name)
            ],
            "holders": dict(finding.holders),
            "history": [each.as_json() for each in history[name]],
        }

    return explain


async def event(log: Log, session: str, seq: int) -> Event:
    """Return one event. The caller has checked that `seq` is in range."""
    for found in [each async for each in log.events(session, after=seq - 1, until=seq)]:
        return found
    raise CorruptionError(seq, "is missing")


async def request(log: Log, session: str, seq: int) -> Json:
    """Rebuild what the model was sent for a turn, and check it against the recorded digest."""
    turn = await event(log, session, seq)
    if isinstance(turn.data, TurnCompleted | TurnFailed):
        starts = log.events(session, until=seq, types=[TurnStarted.type], actors=[turn.actor])
        turn = [each async for each in starts][-1]
    if not isinstance(turn.data, TurnStarted):
        raise InputError(
            f"Event {seq} is a {turn.data.type}. Find a turn with `hive log {session} --type turn`."
        )
    if turn.data.model is None:
        raise InputError(f"{turn.actor} is a probe, so no model was sent anything.")
    transcript = await transcript_at(log, session, turn.actor, turn.seq)
    if transcript.digest != turn.data.digest:
        raise CorruptionError(turn.seq, "does not match the messages before it")
    return {"session": session, "seq": turn.seq, **transcript.request().as_json()}


async def events(
    log: Log,
    session: str,
    *,
    types: Sequence[str] = (),
    actors: Sequence[str] = (),
    grep: str | None = None,
    since: int = 0,
    follow: bool = False,
) -> AsyncGenerator[Event, None]:
    """Yield the matching events after `since`. With `follow`, continue while the session runs."""
    wanted = [name for pattern in types for name in _types_like(pattern)] or None
    grep = grep and grep.encode(errors="replace").decode()
    who = [actor.lower() for actor in actors] or None
    while True:
        is_live = follow and log.drivers.is_driven(session)
        length = (await log.lengths()).get(session, 0)
        if grep:
            found = events_containing(
                log, session, grep, after=since, until=length, types=wanted, actors=who
            )
        else:
            found = log.events(session, after=since, until=length, types=wanted, actors=who)
        async for each in found:
            yield each
        if not is_live:
            return
        since = max(since, length)
        await anyio.sleep(FOLLOW_SECONDS)


def _types_like(pattern: str) -> list[str]:
    """Return the event types that match a pattern. `finding` is short for `finding.*`."""
    wanted = pattern.strip().lower()
    names = [name for name in TYPES if fnmatchcase(name, wanted) or name.startswith(f"{wanted}.")]
    if not names:
        raise InputError(f"There is no type of event {pattern!r}. {suggestion(pattern, TYPES)}")
    return names
