"""Groups the messages of a request by what compaction may do to them."""

from dataclasses import dataclass, field

from store.events.bee import MessageEvent, NoticeDelivered
from store.events.finding import CorrectionDelivered, FindingDelivered
from store.events.steering import FrameDelivered
from store.events.swarm import QueenAsked
from store.projections.request import AssistantMessage, ToolMessage, UserMessage
from store.projections.window import Window, WindowEntry

PINNED_NOTICES = ("capabilities", "lessons", "rule ")
"""Prefixes of the kinds of notice that compaction never changes."""

Turn = list[WindowEntry]
"""Messages that are only removed together: a reply and its tool results, or a single message."""


@dataclass
class CompactionLayout:
    """The messages that compaction may change. Any message in none of the lists is kept as is."""

    from_user: list[WindowEntry] = field(default_factory=list)
    """The brief and the user's messages. They are kept unless they would fill the window."""
    current: list[WindowEntry] = field(default_factory=list)
    """What the next reply must answer. It is kept, and clipped only if it does not fit."""
    older: list[Turn] = field(default_factory=list)
    """Earlier turns, oldest first. They may be shortened or removed."""
    outdated: list[WindowEntry] = field(default_factory=list)
    """Superseded frames and questions, and retracted findings. They are always removed."""
    last_of_a_kind: set[WindowEntry] = field(default_factory=set)
    """The latest notice of each kind in `older`, such as the gate's evidence. Removed last."""

    @classmethod
    def of(cls, window: Window) -> "CompactionLayout":
        layout, shown = cls(), window.shown
        latest = {_kind(entry.source_event): entry for entry in shown if entry.source_event}
        reply = _last_reply(window)
        retracted = _retracted_in(window)
        for entry in shown:
            told, is_latest = entry.source_event, latest.get(_kind(entry.source_event)) is entry
            if _is_pinned(entry, is_latest, window) or (entry is reply and _has_calls(entry)):
                continue
            if _is_from_user(entry):
                layout.from_user.append(entry)
            elif isinstance(told, QueenAsked | FrameDelivered):
                (layout.current if is_latest else layout.outdated).append(entry)
            elif isinstance(told, FindingDelivered) and told.finding in retracted:
                layout.outdated.append(entry)
            elif reply is None or entry.index > reply.index:
                layout.current.append(entry)
            elif isinstance(entry.message, ToolMessage):
                layout.older[-1].append(entry)
            else:
                layout.older.append([entry])
                if is_latest and not isinstance(told, FindingDelivered):
                    layout.last_of_a_kind.add(entry)
        return layout


def _retracted_in(window: Window) -> set[str]:
    """Return the findings that the actor has been told are retracted."""
    told = (entry.source_event for entry in window.shown)
    status = {each.finding: each.status for each in told if isinstance(each, CorrectionDelivered)}
    return {finding for finding, now in status.items() if now == "retracted"}


def last_reply_text(window: Window) -> str:
    reply = _last_reply(window)
    return reply.full_text if reply else ""


def _last_reply(window: Window) -> WindowEntry | None:
    replies = (
        each for each in reversed(window.shown) if isinstance(each.message, AssistantMessage)
    )
    return next(replies, None)


def _has_calls(entry: WindowEntry) -> bool:
    return isinstance(entry.message, AssistantMessage) and bool(entry.message.calls)


def _is_from_user(entry: WindowEntry) -> bool:
    is_the_brief = entry.source_event is None and isinstance(entry.message, UserMessage)
    return is_the_brief or _kind(entry.source_event) == "instruction"


def _is_pinned(entry: WindowEntry, is_latest: bool, window: Window) -> bool:
    """Whether a message is never changed: the pointer, the frame, corrections and some notices."""
    match entry.source_event:
        case None:
            return entry is window.pointer
        case NoticeDelivered(kind=kind):
            return kind.startswith(PINNED_NOTICES)
        case FrameDelivered():
            return is_latest
    return isinstance(entry.source_event, CorrectionDelivered)


def _kind(told: MessageEvent | None) -> str:
    return told.kind if isinstance(told, NoticeDelivered) else type(told).__name__
