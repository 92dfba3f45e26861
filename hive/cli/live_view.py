"""The live view of a run on a terminal."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

import anyio
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from hive.cli.progress import LineObserver
from hive.text.events import call_summary, headline
from hive.text.format import counted, escape_controls, one_line, usage_summary
from store.events.approval import ApprovalAnswered
from store.events.bee import TurnCompleted, TurnFailed, TurnStarted
from store.events.event import QUEEN, Event
from store.journal.journal import Journal
from store.projections.pauses import Pause
from store.projections.session import Session
from store.projections.status import plain_status
from store.projections.swarm import Bee

MAX_BEES = 10
MAX_FINDINGS = 5

_ANSWER = re.compile(r"([YN])[A-Z]* +(A\d+)")

_STYLES = {
    "working": "cyan", "done": "green", "failed": "red", "stuck": "red", "asking": "yellow",
    "active": "green", "disputed": "yellow", "doubted": "yellow", "retracted": "dim",
}  # fmt: skip


class LiveView(LineObserver):
    """Redraws the bees, latest findings and spending below the run's progress lines."""

    is_live_view = has_countdown = True

    def __init__(self, *, verbose: bool = False) -> None:
        super().__init__(verbose=verbose)
        self._doing: dict[str, str | Callable[[], str]] = {}
        # Rich draws in its own thread, so it reads these copies and not the changing session.
        self._bees: list[tuple[str, str, str]] = []
        self._findings: list[tuple[str, str, str]] = []
        self._pauses: list[Pause] = []
        self._totals = ""
        self._status_line = ""
        self._prompt = ""
        self.is_interactive = sys.stdin.isatty() and _is_in_foreground()
        console = Console(stderr=True)
        self._live = Live(
            console=console, get_renderable=self._draw, transient=True, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._live.stop()

    def write(self, line: str) -> None:
        with suppress(OSError):
            # A line with a command is left for the terminal to wrap, so that it can be copied.
            self._live.console.print(Text(escape_controls(line)), soft_wrap="hive " in line)

    def begin(self, session: Session) -> None:
        super().begin(session)
        for each in session.approvals.waiting.values():
            self.write(self.approval_prompt(each.bee, each.request))

    async def attend(self, user: Journal) -> None:
        """Record answers that are typed as `y A1` or `n A1`.

        The id is required, so that a stray line cannot answer a question that the user has not
        seen.
        """
        while self.is_interactive:
            await anyio.wait_readable(sys.stdin)
            if not (line := os.read(sys.stdin.fileno(), 4096).decode(errors="replace")):
                return
            typed = _ANSWER.fullmatch(line.strip().upper())
            if typed and any(
                each.id == typed[2] for each in self.session.approvals.waiting.values()
            ):
                await user.record(ApprovalAnswered(approval=typed[2], granted=typed[1] == "Y"))

    def preview(self, actor: str, written: Callable[[], str]) -> None:
        self._doing[actor] = written

    def event(self, event: Event) -> None:
        super().event(event)
        match data := event.data:
            case TurnStarted() if data.model:
                self._doing[event.actor] = "thinking"
            case TurnFailed(is_busy=True):
                self._doing[event.actor] = "waiting for the provider"
            case TurnCompleted():
                calls = (call_summary(call.tool, call.arguments) for call in data.calls)
                self._doing[event.actor] = one_line(data.text or "; ".join(calls), 200)
        self._snapshot()

    def _snapshot(self) -> None:
        """Copy from the session what the drawing thread needs."""
        swarm, board = self.session.swarm, self.session.board
        bees = sorted(swarm.bees.values(), key=lambda bee: bee.finish is not None)[:MAX_BEES]
        queen = [(QUEEN, swarm.asked.purpose, "working")] if swarm.asked else []
        self._bees = [
            *queen,
            *((bee.name, bee.agent or bee.role.name, self._status(bee)) for bee in bees),
        ]
        asking = [
            f"{each.id}: {one_line(each.request.action, 60)}"
            for each in self.session.approvals.waiting.values()
        ]
        how = " Type `y A1` or `n A1`, with its id." if self.is_interactive else ""
        self._prompt = "\n".join([*asking, f"Waiting for you.{how}"]) if asking else ""
        latest = board.shown(retracted=True)[-MAX_FINDINGS:]
        self._findings = [
            (each.id, each.status, one_line(headline(each.note), 200)) for each in latest
        ]
        self._pauses = self.session.pauses.latest
        self._status_line = one_line(plain_status(self.session), 400)
        has_model = self.session.started.playbook.needs_model
        spent = f"; {usage_summary(self.session.budget.spend.as_json())}" * has_model
        self._totals = (
            f"{len(swarm.working)} of {counted(len(swarm.bees), 'bee')} at work, "
            f"{counted(len(board.shown()), 'finding')}{spent}"
        )

    def _status(self, bee: Bee) -> str:
        patch = self.session.patches.by_bee.get(bee.name)
        if patch and patch.is_in_gate:
            return "checking"
        return "asking" if bee.name in self.session.approvals.waiting else bee.status

    def _draw(self) -> Group:
        if not self._totals:
            return Group(Text("Starting", "dim"))
        bees, findings = _grid(3), _grid(2)
        for name, role, state in self._bees:
            latest = self._doing.get(name, "")
            doing = Text(one_line(latest()[-80:]) if callable(latest) else latest, "dim")
            bees.add_row(name, Text(one_line(role, 20)), _styled(state), doing)
        for finding, state, text in self._findings:
            findings.add_row(finding, _styled(state), Text(text))
        now = datetime.now(UTC)
        seconds = self.session.budget.seconds(now)
        pauses = [
            Text(one_line(each.countdown(now), 200), "yellow")
            for each in self._pauses
            if each.seconds_left(now)
        ]
        totals = Text(f"{self._totals}; {seconds:.0f} s", "bold")
        status = Text(self._status_line, "italic")
        return Group(
            Text(), status, bees, findings, *pauses, totals, Text(self._prompt, "bold yellow")
        )


def _is_in_foreground() -> bool:
    """Whether the terminal may be read. A background job would be stopped for reading it."""
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return True


def _grid(narrow_columns: int) -> Table:
    grid = Table.grid(padding=(0, 2), expand=True)
    for _ in range(narrow_columns):
        grid.add_column(no_wrap=True)
    grid.add_column(no_wrap=True, overflow="ellipsis", ratio=1)
    return grid


def _styled(status: str) -> Text:
    return Text(status, _STYLES.get(status, "dim"))
