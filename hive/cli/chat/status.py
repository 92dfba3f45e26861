"""Renders the current activity above the input box, and the status line below it."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from rich.console import Group, RenderableType
from rich.text import Text

from hive.cli.chat.history import ACTIVITY, HistoryRenderer
from hive.cli.chat.questions import QuestionQueue
from hive.cli.chat.scrollback import Scrollback, clipped
from hive.cli.markdown import ModelMarkdown
from hive.text.format import counted, dollars, one_line
from store.events.event import QUEEN
from store.projections.goal import open_goal
from store.projections.session import Session
from store.projections.status import narration

MAX_BEES = 6
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
SPIN_SECONDS = 0.2

_SEPARATOR = " · "


def queen_has_work(session: Session) -> bool:
    """Whether the queen is working, or has a message to read."""
    return session.steering.is_engaged or bool(session.steering.undelivered(QUEEN))


def queen_model(session: Session) -> str:
    transcript = session.transcripts.get(QUEEN)
    return session.terms.models[transcript.briefing.tier if transcript else "large"]


class StatusView:
    """Builds the text that the screen redraws, from the session's current state."""

    def __init__(
        self, scrollback: Scrollback, renderer: HistoryRenderer, questions: QuestionQueue
    ) -> None:
        self.command = ""
        """The slash command that is running."""
        self._scrollback = scrollback
        self._renderer = renderer
        self._questions = questions

    @property
    def _session(self) -> Session:
        return self._renderer.session

    @property
    def is_animated(self) -> bool:
        """Whether a spinner is showing, so that the screen must be redrawn regularly."""
        session = self._session
        if self._questions.current:
            return bool(session.swarm.working)
        is_busy = queen_has_work(session) or session.swarm.working or session.patches.in_gate
        return bool(self.command or is_busy)

    def rows(self, limit: int) -> list[str]:
        """Return at most `limit` rows: new verdicts, the streaming reply and who is doing what."""
        renderer, scrollback = self._renderer, self._scrollback
        renderer.flush_reply()
        rows = scrollback.lines(Group(*renderer.verdict_lines()))
        rows = [""] * bool(rows and scrollback.needs_blank_line(ACTIVITY)) + rows
        for block in (ModelMarkdown(renderer.stream.tail), Group(*self._activity())):
            if lines := scrollback.lines(block):
                rows += ["", *lines]
        return rows[-limit:]

    def line(self, is_about_to_quit: bool) -> str:
        """Return the status line, shortened to fit the window."""
        if is_about_to_quit:
            return "".join(self._scrollback.lines(clipped("Ctrl-C again quits.", "yellow")))
        parts = [*self._status_parts(), "/help"]
        while len(parts) > 1 and len(_SEPARATOR.join(parts)) > self._scrollback.width:
            parts.pop()
        return "".join(self._scrollback.lines(clipped(_SEPARATOR.join(parts), "dim")))

    def _status_parts(self) -> Iterator[str]:
        """Yield the parts of the status line. A narrow window drops the last ones first."""
        session, spend = self._session, self._session.budget.spend
        transcript = session.transcripts.get(QUEEN)
        used = transcript.estimated_tokens if transcript else 0
        if transcript and (capacity := transcript.capacity(session.terms)):
            yield f"context {used / capacity:.0%} of {_short_count(capacity)}"
        else:
            yield f"context {_short_count(used)}"
        cost = "cost unknown" if spend.cost is None else dollars(spend.cost)
        yield f"spent {_short_count(spend.tokens)} tokens, {cost}"
        if open_goal(session):
            yield "goal mode"
        yield session.terms.permissions
        yield queen_model(session).partition(":")[2]
        if constraints := session.frame.now.constraints:
            yield counted(len(constraints), "constraint")
        if findings := session.board.shown():
            yield counted(len(findings), "finding")
        yield f"session {session.id}"

    def _activity(self) -> Iterator[RenderableType]:
        session = self._session
        if text := narration(session):
            yield Text(one_line(text, 400), "italic dim")
        yield from self._bees()
        now = datetime.now(UTC)
        for pause in session.pauses.latest:
            if pause.seconds_left(now) and self.is_animated:
                yield clipped(one_line(pause.countdown(now), 400), "yellow")
        if question := self._questions.current:
            yield Text(question.prompt, "bold yellow")
        elif self.command:
            yield self._spinning(self.command)
        elif queen_has_work(session):
            yield self._queen()
        if session.steering.is_engaged and (unread := session.steering.undelivered(QUEEN)):
            yield clipped(f"  {counted(len(unread), 'message')} for her next step", "dim")

    def _queen(self) -> Text:
        session = self._session
        if not session.steering.is_engaged:
            return self._spinning("Reading", "Esc stops")
        calls = session.transcripts[QUEEN].open_calls
        doing = (
            calls[0].summary if calls else "Writing" if self._renderer.stream.tail else "Thinking"
        )
        now = datetime.now(UTC)
        if not (calls or session.transcripts[QUEEN].attempt) and session.pauses.holding(
            queen_model(session), now
        ):
            doing = "Waiting"
        seconds = session.budget.seconds(now)
        return self._spinning(doing, f"{seconds:.0f} s · Esc stops")

    def _bees(self) -> Iterator[Text]:
        session, working = self._session, self._session.swarm.working
        for bee in working[:MAX_BEES]:
            is_asking = bee.name in session.approvals.waiting
            doing = "waits for you" if is_asking else session.transcripts[bee.name].doing
            turns = counted(session.budget.by_actor[bee.name].turns + 1, "turn")
            yield self._spinning(f"{bee.name} {bee.role.name}: {doing or 'thinking'}", turns)
        if len(working) > MAX_BEES:
            yield clipped(f"  and {len(working) - MAX_BEES} more", "dim")
        if checked := [each.id for each in session.patches.in_gate]:
            yield self._spinning(f"Checking {', '.join(checked)}")

    def _spinning(self, doing: str, hint: str = "") -> Text:
        frame = SPINNER[int(time.monotonic() / SPIN_SECONDS) % len(SPINNER)]
        doing = one_line(doing, max(10, self._scrollback.width - len(hint) - 4))
        return clipped("").append(f"{frame} ", "cyan").append(doing).append(f"  {hint}", "dim")


def _short_count(tokens: int) -> str:
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if tokens >= size:
            return f"{tokens / size:.1f}".removesuffix(".0") + unit
    return str(tokens)
