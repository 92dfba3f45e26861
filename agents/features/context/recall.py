"""The `recall` tool, which returns text that was removed from a model's context.

A finding's quote is looked for only in the original tool result. So nothing that `recall` or
`judge_items` prints can support one, and a quote that spans a repeat marker is not found.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from agents.core.calls import BoardTool, Caller
from agents.core.hook import Hook
from agents.core.tool import Arguments, Output, Tool, ToolError
from store.events.bee import ToolsOffered
from store.events.event import Payload
from store.events.finding import FindingDelivered
from store.events.steering import FrameDelivered
from store.events.swarm import QueenAsked
from store.journal.journal import PendingEvent
from store.projections.request import ToolMessage, UserMessage
from store.projections.session import Session
from store.projections.transcript import summary_of
from store.projections.window import WindowEntry

MAX_PAGE_CHARACTERS = 20_000
MAX_LISTED = 40
EXCERPT_CHARACTERS = 80


class RecallArguments(Arguments):
    event: int = Field(default=0, ge=0)
    """From a pointer. Without it, you get a list."""
    offset: int = Field(default=0, ge=0)
    search: str = ""
    """List only what holds this text."""


class RecallTool(BoardTool[RecallArguments]):
    """Get back text that was left out of your context."""

    name = "recall"
    keeps_output_whole = True
    arguments = RecallArguments
    read_only = True

    def run(self, arguments: RecallArguments, caller: Caller) -> tuple[Output, Sequence[Payload]]:
        transcript = caller.transcript
        entries = list(_recallable(transcript.window.entries, caller.session))
        # Capacity is in tokens and a page in characters, so a page is about 1/9 of the window.
        page = min(
            (transcript.capacity(caller.session.terms) or 3 * MAX_PAGE_CHARACTERS) // 3,
            MAX_PAGE_CHARACTERS,
        )
        if not arguments.event:
            return Output(_listing(entries, arguments, page, caller)), ()
        if not (entry := next((each for each in entries if each.seq == arguments.event), None)):
            raise ToolError("There is no such event to recall. Leave `event` out to get a list.")
        return Output(_page(entry, arguments.offset, page)), ()


RECALL = RecallTool()


class OfferRecall(Hook):
    """Gives `recall` to every model, whatever its role lists, since any may see a pointer."""

    def before_turn(self) -> Iterator[PendingEvent]:
        if all(tool.name != RECALL.name for tool in self.transcript.briefing.tools):
            yield ToolsOffered(tools=(RECALL.schema(),))

    def tool(self, name: str) -> Tool[Any] | None:
        return RECALL if name == RECALL.name else None


def _recallable(entries: Sequence[WindowEntry], session: Session) -> Iterator[WindowEntry]:
    """Yield the messages that may be recalled.

    An earlier `recall` result that may contain a withheld message is withheld too.
    """
    withheld: set[int] = set()
    for entry in entries:
        if _is_current(entry, session) and not _may_repeat(entry, withheld):
            yield entry
        else:
            withheld.add(entry.seq)


def _may_repeat(entry: WindowEntry, events: set[int]) -> bool:
    """Whether a message is a `recall` result that may contain one of these events."""
    message = entry.message
    if not isinstance(message, ToolMessage) or message.call.tool != RECALL.name or message.failed:
        return False
    event = RecallArguments.model_validate(message.call.arguments).event
    return event in events if event else bool(events)


def _is_current(entry: WindowEntry, session: Session) -> bool:
    """False for a retracted finding, and for a removed frame or question, which may quote one."""
    if isinstance(entry.source_event, FindingDelivered):
        return session.board.findings[entry.source_event.finding].status != "retracted"
    return not (entry.is_removed and isinstance(entry.source_event, FrameDelivered | QueenAsked))


def _page(entry: WindowEntry, offset: int, size: int) -> str:
    text, end = entry.full_text, offset + size
    if offset >= len(text):
        return f"[It ends at offset {len(text)}.]"
    more = f"\n[It goes on: recall(event={entry.seq}, offset={end})]" if end < len(text) else ""
    return text[offset:end] + more


def _listing(
    entries: Sequence[WindowEntry], arguments: RecallArguments, page: int, caller: Caller
) -> str:
    """List the messages that were cut or removed and that match the search, newest first."""
    left_out = (each for each in reversed(entries) if each.full_text and not each.is_shown_in_full)
    lines = [line for each in left_out if (line := _line(each, arguments.search, caller))]
    listed: list[str] = []
    for line in lines[arguments.offset : arguments.offset + MAX_LISTED]:
        if (page := page - len(line)) < 0 and listed:
            break
        listed.append(line)
    if len(lines) > (end := arguments.offset + len(listed)):
        listed.append(f"[{len(lines) - end} older ones follow at offset={end}.]")
    return "\n".join(listed) or "[Nothing that was left out matches.]"


def _line(entry: WindowEntry, search: str, caller: Caller) -> str | None:
    """Return a message's line in the listing, or None if it is not to be listed."""
    message, text = entry.message, entry.full_text
    if not isinstance(message, ToolMessage):
        source = "a message to you" if isinstance(message, UserMessage) else "your reply"
    elif not caller.traits(message.call.tool).repeats_bees_words:
        source = summary_of(message.call)
    else:
        return None
    found = re.search(re.escape(search), text, re.IGNORECASE)
    if not found and search.casefold() not in source.casefold():
        return None
    start = max(found.start() - EXCERPT_CHARACTERS // 2, 0) if found else 0
    excerpt = " ".join(text[start : start + EXCERPT_CHARACTERS + len(search)].split())
    return f"event={entry.seq}{f', offset={start}' if start else ''} ({source}): {excerpt}"
