"""Renders a chat from its events, so that a resumed chat looks as it did when it was live."""

from rich.console import Group, RenderableType

from agents.core.unanswered import cause_of
from hive.cli.chat.calls import render_call
from hive.cli.chat.scrollback import Scrollback, with_prefix
from hive.cli.chat.verdicts import VerdictSummary
from hive.cli.hints import program
from hive.cli.markdown import ModelMarkdown, ReplyStream
from hive.cli.progress import LineObserver
from hive.text.format import counted, one_line
from store.events.approval import ApprovalRequested
from store.events.bee import NoticeDelivered, ToolCalled, ToolReturned, TurnCompleted, TurnFailed
from store.events.checkout import CallInterrupted, CheckoutRewound, RewindProposed
from store.events.context import ContextEdited
from store.events.event import QUEEN, Event, Payload
from store.events.patch import PatchJudged
from store.events.session import InstructionGiven, SessionFinished, SessionStarted
from store.events.steering import QueenReplied, StopOrdered
from store.events.verdict import VerdictRecorded

MAX_MESSAGE_LINES = 20
ACTIVITY = "activity"
"""The kind of block for tool calls and one-line notices, which have no blank line between them."""

_NOTICES = {
    "completion": "Sent back: she said it was done, but nothing has checked her last edit.",
    "continue": "Sent back: she stopped before the work was done.",
    "drift": "She is told that the work has drifted from the goal.",
    "output": "Her reply is cut, as it breaks a constraint.",
    "loop": "She is told that she is going in circles.",
}
_FRAME_CHANGES = {"constraint": "Constraint", "lift": "Lifted", "until": "Goal"}


class HistoryRenderer(LineObserver):
    """Adds the conversation to the scrollback. A run's usual progress lines are shown dimmed."""

    has_countdown = True

    def __init__(self, scrollback: Scrollback, *, verbose: bool) -> None:
        super().__init__(verbose=verbose)
        self.stream = ReplyStream()
        self._verdicts = VerdictSummary()
        self._is_mid_reply = False
        self._scrollback = scrollback
        self._calls: dict[int, ToolCalled] = {}

    def show(self, block: RenderableType, kind: str = "") -> None:
        """Add a block to the scrollback, after any verdicts that are waiting to be shown."""
        if lines := self.verdict_lines():
            self._scrollback.add(Group(*lines), ACTIVITY)
            self._verdicts.clear()
        self._scrollback.add(block, kind)

    def write(self, line: str) -> None:
        self.show(with_prefix("· ", line, "dim"), ACTIVITY)

    def warn(self, message: str) -> None:
        self.show(with_prefix("! ", message, "yellow"), ACTIVITY)

    def add_lesson_command(self, text: str) -> str:
        return f"/lessons add {' '.join(text.split())}"

    def verdict_lines(self) -> list[RenderableType]:
        """Return the verdicts that are not yet in the scrollback, or none during a reply."""
        lines = [] if self._is_mid_reply else self._verdicts.lines(self._scrollback.width - 2)
        return [with_prefix("· ", line, "dim") for line in lines]

    def flush_reply(self) -> None:
        """Move the finished blocks of the reply that is streaming into the scrollback."""
        self._show_reply(self.stream.take_finished())

    def end_reply(self, whole: str | None = None) -> None:
        """Show the rest of the reply. `whole` is its full text, or None if it was cut off."""
        self._show_reply(self.stream.end(whole))
        self._is_mid_reply = False

    def event(self, event: Event, diff: str = "") -> None:
        match data := event.data:
            case VerdictRecorded() if self.verbose:
                self._verdicts.add(data)
            case InstructionGiven():
                self._show_instruction(data)
            case StopOrdered() if data.to != QUEEN:
                self.write(f"You stop {data.to}. Its findings stay.")
            case CheckoutRewound():
                what = f"Rewind to {data.checkpoint}" if data.checkpoint else "Rewind undone"
                self.write(f"{what}: {counted(len(data.paths), 'file')}")
            case PatchJudged(phase="awaiting_human"):
                how = f"Look with /patches, then /approve {data.patch} or /deny {data.patch}."
                self.warn(f"{data.patch} waits for you: {one_line(data.reason, 200)} {how}")
            case SessionStarted() | SessionFinished() | ApprovalRequested():
                pass
            case _ if event.actor != QUEEN or not self._show_queen_event(data, diff):
                super().event(event)

    def _show_queen_event(self, data: Payload, diff: str) -> bool:
        """Show one of the queen's events. Return False to leave it to the usual progress lines."""
        match data:
            case TurnCompleted():
                # A refusal's text is the reason for it, which her ending shows.
                self.end_reply(None if data.stop == "refusal" else data.text)
                if data.stop not in ("end", "refusal"):
                    self.warn(cause_of(data))
            case TurnFailed():
                self.end_reply()
                return False
            case ToolCalled():
                self._calls[data.index] = data
            case ToolReturned() if call := self._calls.pop(data.index, None):
                self.show(render_call(call, data, diff), ACTIVITY)
            case NoticeDelivered(kind="unanswered"):
                pass
            case NoticeDelivered() if data.kind in _NOTICES:
                self.show(with_prefix("↩ ", _NOTICES[data.kind], "magenta"), ACTIVITY)
            case RewindProposed(checkpoint=str(checkpoint)):
                dead_end = f"`{one_line(data.command, 60)}` keeps failing, like a dead end."
                self.warn(f"{dead_end} To start over, press Esc and type /rewind {checkpoint}.")
            case CallInterrupted() if paths := sorted({*data.change.paths, *data.change.ignored}):
                self.write(one_line(f"By then it had changed {', '.join(paths)}", 400))
            case ContextEdited() if data.removed and self.verbose:
                self.write("Old turns leave her context, to make room. She can recall them.")
            case QueenReplied(status="dismissed"):
                self.show(
                    with_prefix("■ ", "Stopped. What she has done so far stays.", "yellow"),
                    ACTIVITY,
                )
            case QueenReplied(status="stopped"):
                resume = f"`{program()} chat --resume {self.session.id}`"
                self.warn(f"{data.text} To go on, quit and give {resume} a higher one.")
            case QueenReplied(status="failed" | "stuck"):
                self.show(with_prefix("✗ ", one_line(data.text, 600), "red"), ACTIVITY)
            case _:
                return False
        return True

    def _show_instruction(self, given: InstructionGiven) -> None:
        if what := _FRAME_CHANGES.get(given.kind):
            self.write(f"{what}: {given.text or 'none'}")
            return
        lines = given.text.splitlines()
        if (more := len(lines) - MAX_MESSAGE_LINES) > 0:
            lines[MAX_MESSAGE_LINES:] = [f"… {counted(more, 'more line')}"]
        to = f"(to {given.to}) " if given.is_for_one_bee else ""
        self.show(with_prefix("> ", to + "\n".join(lines), "bold", "bold cyan"))

    def _show_reply(self, text: str) -> None:
        if text.strip():
            self.show(ModelMarkdown(text))
            self._is_mid_reply = True
