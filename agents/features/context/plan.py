"""Works out the one batch of edits that makes a request fit. Nothing is summarised."""

from collections.abc import Mapping, Sequence

from agents.features.context.layout import CompactionLayout, Turn
from agents.features.context.pointers import (
    EARLIER_TURNS,
    MAX_POINTER_SIZE,
    TYPICAL_POINTER_SIZE,
    clipped,
)
from store.events.context import ContextConfig, ContextEdited, Edit
from store.projections.request import ToolMessage
from store.projections.window import Entry, Window

CURRENT_SHARE = 0.8
"""Of the room, the most that new results may take. The rest keeps the turns before them."""
USER_SHARE = 0.75
"""Of the room, the most that the user's words may take."""
MIN_USER_SIZE = 4000
SHORT_MESSAGE = 600
MIN_CURRENT_SIZE = 600
MIN_CLIP_SIZE = 2 * MAX_POINTER_SIZE


def passages(layout: CompactionLayout, config: ContextConfig) -> list[Entry]:
    """Return the older messages that cutting would shorten."""
    min_length = config.cut_to + 2 * MAX_POINTER_SIZE
    entries = (entry for turn in layout.older for entry in turn)
    return [each for each in entries if not each.told and len(each.message.text) > min_length]


class CompactionPlan:
    def __init__(self, window: Window, config: ContextConfig, keep: Mapping[Entry, bool | None]):
        """`keep` is what the judge said of each passage."""
        self._window = window
        self._config = config
        self._keep = keep
        self._layout = CompactionLayout.of(window)
        self._kept: dict[Entry, tuple[int, int]] = {}
        """How many characters each clipped message keeps from its start and from its end."""
        self._removed = list(self._layout.outdated)

    @property
    def floor(self) -> int:
        """The tokens that no compaction takes away."""
        layout = self._layout
        movable = (layout.from_user, layout.current, layout.outdated, *layout.older)
        size = self._window.size - sum(entry.size for each in movable for entry in each)
        return self._window.tokens_in(size + 2 * MAX_POINTER_SIZE)

    def fit(self, limit: int, reason: str) -> ContextEdited | None:
        """Go well under the limit, so that many turns pass before the next edit."""
        room = max(self._window.size_of(limit - self.floor), 0)
        room = max(room - self._fit_user_messages(room), 0)
        self._clip(self._layout.current, max(int(room * CURRENT_SHARE), MIN_CURRENT_SIZE))
        left = room * self._config.compact_to - self._size(self._layout.current)
        allowed = max(left, room * min(1 - CURRENT_SHARE, self._config.compact_to))
        excess = sum(map(self._size, self._layout.older)) - int(allowed)
        self._remove_turns(self._cut_passages(excess))
        removed = {entry.place for entry in self._removed}
        texts = {entry.place: clipped(entry, *kept) for entry, kept in self._kept.items()}
        edits = [Edit(message=place, text=texts[place]) for place in sorted(texts.keys() - removed)]
        if not (edits or removed):
            return None
        return ContextEdited(
            reason=reason,
            edits=tuple(edits),
            recallable=True,
            removed=tuple(sorted(removed)),
            pointer=EARLIER_TURNS if removed else "",
        )

    def _fit_user_messages(self, room: int) -> int:
        """Return the size that the user's words keep. The frame still has their constraints."""
        from_user, max_size = self._layout.from_user, max(int(room * USER_SHARE), MIN_USER_SIZE)
        if (size := self._size(from_user)) <= max_size:
            return size
        (*earlier, latest), target = from_user, max_size * 2 // 3
        self._clip([latest], max(target - self._size(earlier), target // 2))
        self._clip(earlier, target - self._size([latest]), smallest=SHORT_MESSAGE)
        if (size := self._size(from_user)) <= max_size:
            return size
        for entry in earlier:
            if size > target and entry.told:  # The brief never leaves.
                size -= self._size([entry])
                self._removed.append(entry)
        return size

    def _clip(self, entries: Sequence[Entry], room: int, smallest: int = MIN_CLIP_SIZE) -> None:
        """Share the room evenly. What a short message leaves over goes to the longer ones."""
        waiting = sorted(entries, key=lambda entry: -entry.size)
        while waiting:
            share, entry = max(room // len(waiting), smallest), waiting.pop()
            kept = len(entry.message.text) * (share - MAX_POINTER_SIZE) // entry.size
            if entry.size > share and len(entry.message.text) > kept + 2 * MAX_POINTER_SIZE:
                self._kept[entry] = kept * 2 // 3, kept // 3
            room -= self._size([entry])

    def _cut_passages(self, excess: int) -> int:
        """Cut all that the judge gave up, then the oldest results. Return the excess left."""
        candidates = passages(self._layout, self._config)
        unneeded = [each for each in candidates if self._keep.get(each) is False]
        unjudged = [each for each in candidates if self._keep.get(each) is None]
        for entry in unneeded:
            excess -= self._cut(entry)
        for entry in unjudged:
            if excess > 0 and isinstance(entry.message, ToolMessage):
                excess -= self._cut(entry)
        return excess

    def _cut(self, entry: Entry) -> int:
        self._kept[entry] = self._config.cut_to, 0
        return entry.size - self._size([entry])

    def _remove_turns(self, excess: int) -> None:
        for turn in sorted(self._layout.older, key=self._is_favoured):
            if excess > 0:
                excess -= self._size(turn)
                self._removed += turn

    def _is_favoured(self, turn: Turn) -> bool:
        return any(self._keep.get(each) or each in self._layout.last_of_a_kind for each in turn)

    def _size(self, entries: Sequence[Entry]) -> int:
        return sum(map(self._size_of, entries))

    def _size_of(self, entry: Entry) -> int:
        if entry not in self._kept:
            return entry.size
        length = sum(self._kept[entry]) + TYPICAL_POINTER_SIZE
        return entry.size * length // len(entry.message.text) + MAX_POINTER_SIZE
