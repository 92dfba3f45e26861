"""The views of a single event, a model request, an actor's transcript and search results."""

from bisect import bisect_left
from contextlib import aclosing

from hive.commands import queries
from hive.inspector.causes import cause_of
from hive.inspector.session_view import SessionView
from hive.inspector.timeline import MAX_LINE_LENGTH, mark
from hive.sessions.results import Json
from hive.text.events import call_summary
from hive.text.format import one_line
from store.errors import InputError
from store.events import types_of
from store.events.bee import BeeSpawned, MessageEvent, ToolReturned, TurnCompleted, TurnFailed
from store.events.event import Event, strings_in
from store.log.search import MIN_INDEXED_LENGTH

MAX_CAUSES = 12
MATCHES_PER_PAGE = 50
MAX_LEAD_LENGTH = 32
MESSAGES_PER_PAGE = 60
MAX_SHOWN_LENGTH = 4000

_MESSAGE_EVENTS = (MessageEvent, TurnCompleted, TurnFailed, ToolReturned)


async def event(view: SessionView, seq: int) -> Json:
    """Return an event in full, with the chain of its causes."""
    found = await queries.event(view.log, view.session, view.checked(seq))
    causes: list[Json] = []
    link = await cause_of(view.log, view.session, found)
    while link and len(causes) < MAX_CAUSES:
        causes.append(mark(link))
        link = await cause_of(view.log, view.session, link)
    return {
        "event": found.as_json(),
        "mark": mark(found),
        "causes": causes,
        "has_more_causes": link is not None,
    }


async def request(view: SessionView, seq: int) -> Json:
    return await queries.request(view.log, view.session, view.checked(seq))


async def transcript(view: SessionView, actor: str) -> Json:
    """Return an actor's last messages. For earlier ones, the page asks again with a lower `at`."""
    seqs = await view.log.last_seqs(
        view.session, actor, types_of(*_MESSAGE_EVENTS), until=view.end, count=MESSAGES_PER_PAGE
    )
    found = [each async for each in view.log.events(view.session, seqs=seqs)]
    has_earlier = len(seqs) == MESSAGES_PER_PAGE
    if not has_earlier:
        spawns = view.log.events(view.session, types=[BeeSpawned.type])
        found[:0] = [each async for each in spawns if getattr(each.data, "bee", None) == actor]
    return {"messages": list(map(_message, found)), "has_earlier": has_earlier}


def _message(event: Event) -> Json:
    calls = []
    match data := event.data:
        case BeeSpawned():
            text = data.brief
        case TurnFailed():
            text = data.message
        case TurnCompleted():
            text = data.text
            calls = [one_line(call_summary(each.tool, each.arguments), 300) for each in data.calls]
        case MessageEvent() | ToolReturned():
            text = data.text
    return mark(event) | {
        "text": text[:MAX_SHOWN_LENGTH],
        "is_cut": len(text) > MAX_SHOWN_LENGTH,
        "calls": calls,
    }


async def search(view: SessionView, text: str, after: int = 0) -> Json:
    """Return one page of the events that contain a text, from those after event `after`."""
    if len(text) < MIN_INDEXED_LENGTH:
        raise InputError(f"Give at least {MIN_INDEXED_LENGTH} characters to search for.")
    matches: list[Json] = []
    since = min(max(after, 0), view.length)
    async with aclosing(queries.events(view.log, view.session, grep=text, since=since)) as found:
        async for each in found:
            if len(matches) == MATCHES_PER_PAGE:
                return {"matches": matches, "has_more": True}
            matches.append(mark(each) | {"excerpt": _excerpt(each, text.casefold())})
    return {"matches": matches, "has_more": False}


def _excerpt(event: Event, wanted: str) -> list[str]:
    """Return an event's first match, between the text before it and the text after it."""
    text = "\n".join(strings_in(event.data.model_dump(mode="json"))).replace("\0", " ")
    place = text.casefold().find(wanted)

    def unfolded(length: int) -> int:
        # Folding makes some letters longer, such as ß.
        return bisect_left(range(len(text)), length, key=lambda end: len(text[:end].casefold()))

    start, end = max(0, unfolded(place + 1) - 1), unfolded(place + len(wanted))
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    lead = "…" * (len(before) > MAX_LEAD_LENGTH) + before[-MAX_LEAD_LENGTH:].lstrip()
    return [lead, text[start:end], after[:MAX_LINE_LENGTH] + "…" * (len(after) > MAX_LINE_LENGTH)]
