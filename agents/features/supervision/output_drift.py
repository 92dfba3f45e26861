"""Interrupts a streaming reply that breaks one of the user's constraints.

Only text is judged, not thinking or tool arguments. The stream does not wait for the judge, so a
reply that ends before its verdict is kept.
"""

from collections.abc import Iterable
from datetime import datetime
from functools import partial

from agents.core.hook import Hook
from agents.features.supervision import activity
from judges.points.output_drift import OutputDrift, OutputState
from store.events.bee import NoticeDelivered
from store.events.progress import TextFlagged, TextStreamed
from store.journal.journal import PendingEvent
from store.projections.frame import FrameItem
from store.projections.progress import Timestamped
from store.projections.request import AssistantMessage

STRIDE_CHARACTERS = 600
"""How much new text to wait for before asking the judge again."""
OVERLAP_CHARACTERS = 100
MAX_PIECE_CHARACTERS = 3000
MAX_CUTS = 2
"""Interruptions per message from the user. Each costs money, but no turn."""

CUT = (
    "What you were writing was cut off and thrown away, as it broke what the user said: "
    '"{constraint}"\nGo on from before it, and keep to that.'
)


class OutputCheck(Hook):
    """Judges the reply piece by piece, and restarts the turn with a notice if one is flagged."""

    async def while_streaming(self) -> None:
        constraints = (await self.frame()).constraints
        if not constraints or activity.count_notices(self.transcript, "output") >= MAX_CUTS:
            return
        journal, sent, seen = self.journal.branch("stream"), self.transcript.sent, 0
        while True:
            piece = await journal.perform((TextStreamed,), partial(self._next_piece, seen))
            await journal.record(piece)
            seen, seq = piece.length, self.session.progress.streamed[journal.actor]
            # In the background, so that the stream's end does not cancel a verdict already paid
            # for.
            self.context.judges.in_background(
                partial(self._judge, piece.text, seq, constraints, sent)
            )

    def interrupt(self, now: datetime) -> str | None:
        flag = self._open_flag() if self.transcript.attempt else None
        return f'It broke what the user said: "{flag.data.text}"' if flag else None

    def before_turn(self) -> Iterable[PendingEvent]:
        if flag := self._open_flag():
            text = CUT.format(constraint=flag.data.text)
            yield NoticeDelivered(kind="output", text=text), flag.seq

    def _open_flag(self) -> Timestamped[TextFlagged] | None:
        """Return the flag on the current turn, unless the turn has ended or the actor was told."""
        flag, transcript = self.session.progress.flags.get(self.journal.actor), self.transcript
        if not flag or flag.data.messages != transcript.sent:
            return None
        since = transcript.window.entries[transcript.sent :]
        is_over = any(isinstance(each.message, AssistantMessage) for each in since)
        return None if is_over or activity.count_notices(transcript, "output", flag.seq) else flag

    async def _next_piece(self, seen: int) -> TextStreamed:
        """Wait for more text after the first `seen` characters, and return it with some overlap."""
        text = await self.context.world.wait_for_streamed_text(
            self.journal.actor, seen + STRIDE_CHARACTERS
        )
        return TextStreamed(
            text=text[max(0, seen - OVERLAP_CHARACTERS) :][-MAX_PIECE_CHARACTERS:], length=len(text)
        )

    async def _judge(
        self, text: str, piece: int, constraints: tuple[FrameItem, ...], sent: int
    ) -> None:
        subject = f"{self.journal.actor} text {piece}"
        states = {
            f"{subject}#{number}": OutputState(text=text, constraint=said.text)
            for number, said in enumerate(constraints)
        }
        rulings = await self.context.judges.ask_many(self.journal, OutputDrift, states, piece)
        pairs = zip(constraints, rulings.values(), strict=True)
        if broken := next((said for said, ruling in pairs if ruling.decision), None):
            flag = TextFlagged(messages=sent, text=broken.text)
            await self.journal.branch(subject).record((flag, piece))
