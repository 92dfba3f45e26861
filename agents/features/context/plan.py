"""Computes one batch of edits that makes a request fit. Nothing is summarised.

A size is in bytes of the encoded message, as in `Entry.size`. `room` is the size available to the
messages that compaction may change.
"""

from collections.abc import Mapping, Sequence

from agents.features.context.layout import CompactionLayout, Turn
from agents.features.context.pointers import (
    EARLIER_TURNS,
    MAX_POINTER_SIZE,
    TYPICAL_POINTER_SIZE,
    clipped,
)
from store.events.context import ContextConfig, ContextEdited, MessageEdit
from store.projections.request import ToolMessage
from store.projections.window import Window, WindowEntry

CURRENT_SHARE = 0.8
"""The largest share of the room for new results. The rest is for the turns before them."""
USER_SHARE = 0.75
"""The largest share of the room for the user's messages."""
MIN_USER_SIZE = 4000
SHORT_MESSAGE = 600
"""An earlier message of the user's is never clipped below this size."""
MIN_CURRENT_SIZE = 600
MIN_CLIP_SIZE = 2 * MAX_POINTER_SIZE


def passages(layout: CompactionLayout, config: ContextConfig) -> list[WindowEntry]:
    """Return the older replies and results that are long enough to be worth cutting."""
    min_length = config.cut_to + 2 * MAX_POINTER_SIZE
    entries = (entry for turn in layout.older for entry in turn)
    return [
        each for each in entries if not each.source_event and len(each.message.text) > min_length
    ]


class CompactionPlan:
    """Decides which messages to clip and which to remove. Use each instance for one `fit`."""

    def __init__(
        self, window: Window, config: ContextConfig, keep: Mapping[WindowEntry, bool | None]
    ):
        """`keep` is the judge's decision on each passage, or None where it gave none."""
        self._window = window
        self._config = config
        self._keep = keep
        self._layout = CompactionLayout.of(window)
        self._kept: dict[WindowEntry, tuple[int, int]] = {}
        """How many characters each clipped message keeps from its start and from its end."""
        self._removed = list(self._layout.outdated)

    @property
    def floor(self) -> int:
        """The tokens that remain after the most drastic compaction."""
        layout = self._layout
        movable = (layout.from_user, layout.current, layout.outdated, *layout.older)
        size = self._window.size - sum(entry.size for each in movable for entry in each)
        return self._window.tokens_in(size + 2 * MAX_POINTER_SIZE)

    def fit(self, limit: int, reason: str) -> ContextEdited | None:
        """Return the edits that bring the request under `limit` tokens, or None if there are none.

        It aims well under the limit, so that many turns pass before the next compaction.
        """
        room = max(self._window.size_of(limit - self.floor), 0)
        room = max(room - self._fit_user_messages(room), 0)
        self._clip(self._layout.current, max(int(room * CURRENT_SHARE), MIN_CURRENT_SIZE))
        left = room * self._config.compact_to - self._size(self._layout.current)
        allowed = max(left, room * min(1 - CURRENT_SHARE, self._config.compact_to))
        excess = sum(map(self._size, self._layout.older)) - int(allowed)
        self._remove_turns(self._cut_passages(excess))
        removed = {entry.index for entry in self._removed}
        texts = {entry.index: clipped(entry, *kept) for entry, kept in self._kept.items()}
        edits = [
            MessageEdit(message=place, text=texts[place])
            for place in sorted(texts.keys() - removed)
        ]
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
        """Clip the user's messages, then remove the oldest, until they fit. Return their size.

        The constraints in a removed message are still in the frame.
        """
        from_user, max_size = self._layout.from_user, max(int(room * USER_SHARE), MIN_USER_SIZE)
        if (size := self._size(from_user)) <= max_size:
            return size
        (*earlier, latest), target = from_user, max_size * 2 // 3
        self._clip([latest], max(target - self._size(earlier), target // 2))
        self._clip(earlier, target - self._size([latest]), smallest=SHORT_MESSAGE)
        if (size := self._size(from_user)) <= max_size:
            return size
        for entry in earlier:
            if size > target and entry.source_event:  # Never remove the brief.
                size -= self._size([entry])
                self._removed.append(entry)
        return size

    def _clip(
        self, entries: Sequence[WindowEntry], room: int, smallest: int = MIN_CLIP_SIZE
    ) -> None:
        """Clip messages to equal shares of the room. What a short one leaves goes to the rest."""
        waiting = sorted(entries, key=lambda entry: -entry.size)
        while waiting:
            share, entry = max(room // len(waiting), smallest), waiting.pop()
            kept = len(entry.message.text) * (share - MAX_POINTER_SIZE) // entry.size
            if entry.size > share and len(entry.message.text) > kept + 2 * MAX_POINTER_SIZE:
                self._kept[entry] = kept * 2 // 3, kept // 3
            room -= self._size([entry])

    def _cut_passages(self, excess: int) -> int:
        """Shorten older passages, and return how much of `excess` is left.

        All that the judge found unneeded are cut, then unjudged results, oldest first.
        """
        candidates = passages(self._layout, self._config)
        unneeded = [each for each in candidates if self._keep.get(each) is False]
        unjudged = [each for each in candidates if self._keep.get(each) is None]
        for entry in unneeded:
            excess -= self._cut(entry)
        for entry in unjudged:
            if excess > 0 and isinstance(entry.message, ToolMessage):
                excess -= self._cut(entry)
        return excess

    def _cut(self, entry: WindowEntry) -> int:
        self._kept[entry] = self._config.cut_to, 0
        return entry.size - self._size([entry])

    def _remove_turns(self, excess: int) -> None:
        """Remove whole turns, oldest first and favoured ones last, until `excess` is gone."""
        for turn in sorted(self._layout.older, key=self._is_favoured):
            if excess > 0:
                excess -= self._size(turn)
                self._removed += turn

    def _is_favoured(self, turn: Turn) -> bool:
        return any(self._keep.get(each) or each in self._layout.last_of_a_kind for each in turn)

    def _size(self, entries: Sequence[WindowEntry]) -> int:
        return sum(map(self._size_of, entries))

    def _size_of(self, entry: WindowEntry) -> int:
        if entry not in self._kept:
            return entry.size
        length = sum(self._kept[entry]) + TYPICAL_POINTER_SIZE
        return entry.size * length // len(entry.message.text) + MAX_POINTER_SIZE
