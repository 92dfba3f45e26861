"""Tells a chat from its events, so that an earlier part looks as it did then."""

from rich.console import Group, RenderableType

from hive.cli.chat.calls import call_in_brief
from hive.cli.chat.markdown import Prose, Stream
from hive.cli.chat.scrollback import Scrollback, marked
from hive.cli.chat.verdicts import Verdicts
from hive.cli.progress import LineObserver
from hive.text.format import counted, one_line
from store.events.approval import ApprovalRequested
from store.events.bee import NoticeDelivered, ToolCalled, ToolReturned, TurnCompleted, TurnFailed
from store.events.checkout import CallCutShort, CheckoutRewound, RewindProposed
from store.events.context import ContextEdited
from store.events.event import QUEEN, Event, Payload
from store.events.patch import PatchJudged
from store.events.session import InstructionGiven, SessionFinished, SessionStarted
from store.events.steering import QueenReplied, StopOrdered
from store.events.verdict import VerdictRecorded

MESSAGE_LINES = 20
WORK = "work"
"""Calls and quiet lines follow each other with no blank line."""

_NOTICES = {
    "completion": "Sent back: she said it was done, but nothing has checked her last edit.",
    "continue": "Sent back: she stopped before the work was done.",
    "drift": "She is told that the work has drifted from the goal.",
    "output": "Her reply is cut, as it breaks a constraint.",
    "loop": "She is told that she is going in circles.",
}
_FRAME_CHANGES = {"constraint": "Constraint", "lift": "Lifted", "until": "Goal"}


class HistoryRenderer(LineObserver):
    """What any run would say of its bees and findings becomes a quiet line."""

    def __init__(self, page: Scrollback) -> None:
        self.stream = Stream()
        self._verdicts = Verdicts()
        self._is_mid_reply = False
        self._page = page
        self._calls: dict[int, ToolCalled] = {}

    def show(self, block: RenderableType, kind: str = "") -> None:
        if lines := self.verdict_lines():
            self._page.add(Group(*lines), WORK)
            self._verdicts.clear()
        self._page.add(block, kind)

    def write(self, line: str) -> None:
        self.show(marked("· ", line, "dim"), WORK)

    def warn(self, message: str) -> None:
        self.show(marked("! ", message, "yellow"), WORK)

    def keeping(self, text: str) -> str:
        return f"/lessons add {' '.join(text.split())}"

    def verdict_lines(self) -> list[RenderableType]:
        """Return those not yet in the scrollback. They wait for the end of a reply."""
        lines = [] if self._is_mid_reply else self._verdicts.lines(self._page.width - 2)
        return [marked("· ", line, "dim") for line in lines]

    def catch_up(self) -> None:
        self._say(self.stream.settle())

    def end_reply(self, whole: str | None = None) -> None:
        self._say(self.stream.end(whole))
        self._is_mid_reply = False

    def event(self, event: Event, diff: str = "") -> None:
        match data := event.data:
            case VerdictRecorded():
                self._verdicts.add(data)
            case InstructionGiven():
                self._instruction(data)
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
            case _ if event.actor != QUEEN or not self._told_of_the_queen(data, diff):
                super().event(event)

    def _told_of_the_queen(self, data: Payload, diff: str) -> bool:
        match data:
            case TurnCompleted():
                self.end_reply(data.text)
                if data.stop == "length":
                    self.warn("The reply was cut off at the limit of output.")
            case TurnFailed():
                self.end_reply()
                return False
            case ToolCalled():
                self._calls[data.index] = data
            case ToolReturned() if call := self._calls.pop(data.index, None):
                self.show(call_in_brief(call, data, diff), WORK)
            case NoticeDelivered() if data.kind in _NOTICES:
                self.show(marked("↩ ", _NOTICES[data.kind], "magenta"), WORK)
            case RewindProposed(checkpoint=str(checkpoint)):
                dead_end = f"`{one_line(data.command, 60)}` keeps failing, like a dead end."
                self.warn(f"{dead_end} To start over, press Esc and type /rewind {checkpoint}.")
            case CallCutShort() if data.change.paths:
                self.write(one_line(f"By then it had changed {', '.join(data.change.paths)}", 400))
            case ContextEdited() if data.removed:
                self.write("Old turns leave her context, to make room. She can recall them.")
            case QueenReplied(status="dismissed"):
                self.show(marked("■ ", "Stopped. What she has done so far stays.", "yellow"), WORK)
            case QueenReplied(status="stopped"):
                self.warn(f"{data.text} To go on, quit and give `hive chat --resume` a higher one.")
            case QueenReplied(status="failed" | "stuck"):
                self.show(marked("✗ ", one_line(data.text, 600), "red"), WORK)
            case _:
                return False
        return True

    def _instruction(self, given: InstructionGiven) -> None:
        if what := _FRAME_CHANGES.get(given.kind):
            self.write(f"{what}: {given.text or 'none'}")
            return
        lines = given.text.splitlines()
        if (more := len(lines) - MESSAGE_LINES) > 0:
            lines[MESSAGE_LINES:] = [f"… {counted(more, 'more line')}"]
        to = f"(to {given.to}) " if given.is_for_one_bee else ""
        self.show(marked("> ", to + "\n".join(lines), "bold", "bold cyan"))

    def _say(self, text: str) -> None:
        if text.strip():
            self.show(Prose(text))
            self._is_mid_reply = True
