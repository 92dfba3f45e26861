"""`hive check`: reruns the checks of a session's findings on the user's current files."""

import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

import anyio

from agents.builtin.checks import missing_quotes, run_check
from agents.builtin.evidence.matching import WORKSPACE
from agents.builtin.hooks.permissions import reason_to_ask_for_check
from agents.builtin.tools.shell import TIMED_OUT
from agents.core.bans import ban_on_command
from agents.patches.patches import PatchStore
from agents.support.ansi import strip_ansi
from agents.workspace.access import LACK_MARK
from agents.workspace.excerpt import cut_middle
from agents.workspace.git.snapshot import Snapshot
from hive.config.settings import Settings
from hive.runtime.driver import Driver, open_driver
from hive.runtime.epochs import next_epoch_settings
from hive.runtime.observer import RunObserver
from hive.runtime.repo_context import is_on_another_branch
from hive.sessions.project import Project
from hive.sessions.results import CheckResult, Checks
from hive.sessions.user_events import record_user_events
from store.errors import InputError
from store.events.event import USER
from store.events.finding import CheckRan, FindingCheck, FindingChecked
from store.log.log import Log
from store.projections.finding import Finding

MAX_OUTPUT_LENGTH = 4000
_NEEDS_THE_USER = "That needs the user's approval, which no client can give."
_HOW_TO_ALLOW = "Pass --yes if you allowed that in the session, or name it under `[workspace]`."


async def check(
    project: Project, prefix: str | None, observer: RunObserver, *, yes: bool
) -> Checks:
    """Rerun each finding's check, and record whether it still holds.

    `yes` also runs the commands for which a bee would have needed approval.
    """
    async with project.open() as log:
        session = await log.load(await log.resolve(prefix))
        findings = [each for each in session.board.shown() if each.note.check]
        if not findings:
            return {"session": session.id, "checks": []}
        if (end := session.started.reviewed) and await is_on_another_branch(project.checkout, end):
            raise InputError(
                f"This session reviewed {end[:12]}, on another branch. Check that out first."
            )
        settings = next_epoch_settings(project, session, {"judge": "none"}, observer)
        project = project.as_started_in(session.started.folder)
        async with open_checker(project, log, settings, observer, yes=yes) as checker:
            checker.driver.workspaces.shared.start_folder = session.started.folder
            if yes:
                checker.driver.workspaces.shared.access.approved = session.approvals.granted
            withheld = "" if yes else ", ".join(sorted(session.approvals.granted()))
            results = await checker.results(findings, withheld)
        if events := checker.events(results):
            await record_user_events(log, session, lambda _: events)
        return {"session": session.id, "checks": results}


class Checker:
    """Runs checks in clean workspaces, on a snapshot of the user's files."""

    def __init__(self, driver: Driver, today: Snapshot, *, yes: bool) -> None:
        self.driver = driver
        self.today = today
        self._yes = yes

    async def results(self, findings: list[Finding], withheld: str) -> list[CheckResult]:
        """Return each finding's result. A check that several findings share runs once.

        `withheld` names what the session's commands were allowed, and these are not.
        """
        checks = dict.fromkeys(each.note.check for each in findings if each.note.check)
        runs = {check: await self.run(check) for check in checks}
        return [
            result_of(each, runs[each.note.check], withheld) for each in findings if each.note.check
        ]

    def events(self, results: Iterable[CheckResult]) -> list[FindingChecked]:
        """Return the events that record the results of the checks that could be run."""
        base = self.today.base
        return [
            FindingChecked(finding=each["finding"], holds=holds, base=base, output=each["output"])
            for each in results
            if (holds := each["holds"]) is not None
        ]

    async def run(self, check: FindingCheck) -> CheckRan:
        workspaces, today, tree = self.driver.workspaces, self.today, None
        if refusal := self.refusal(check):
            return CheckRan(check=check, error=refusal)
        if check.edits:
            try:
                combined = await PatchStore(workspaces.shared).combine(today.base, [check.edits])
            except InputError as error:
                return CheckRan(check=check, error=str(error))
            if (tree := combined.tree) is None:
                files = ", ".join(combined.conflicts)
                return CheckRan(check=check, output=f"[Its edits no longer fit {files}.]")
        return await run_check(workspaces, check, today.head, today.base, tree)

    def refusal(self, check: FindingCheck) -> str | None:
        """Return why the user's bans or permissions do not let a check run, or None."""
        bans, root = self.driver.discovered.inventory.bans, str(self.driver.checkout.root)
        is_the_user = self.driver.observer.actor == USER
        if (ban := ban_on_command(bans, check.command, root)) and not (ban.asks and self._yes):
            how = "Pass --yes to run it." if is_the_user else _NEEDS_THE_USER
            return f"Your rule {ban.rule} in {ban.source} covers it. " + (
                how if ban.asks else "It is denied."
            )
        if self._yes:
            return None
        settings = self.driver.services.settings
        reason = reason_to_ask_for_check(
            check,
            settings.permissions,
            has_sandbox=bool(self.driver.sandbox),
            has_network=settings.workspace.network,
        )
        how = "Read it, and pass --yes to run it." if is_the_user else _NEEDS_THE_USER
        return reason and f"{reason} {how}"


@asynccontextmanager
async def open_checker(
    project: Project, log: Log, settings: Settings, observer: RunObserver, *, yes: bool = False
) -> AsyncIterator[Checker]:
    """Take a snapshot of the user's files to run checks on, and delete it afterwards."""
    # Use a new session id, so that the workspaces of a running session are left alone.
    async with (
        log.drivers.claim(id := await log.new_session_id()),
        open_driver(log, project.checkout, id, settings, observer) as driver,
    ):
        try:
            driver.discovered.require_known_bans()
            yield Checker(driver, await driver.workspaces.snapshot(leave_out=log.files), yes=yes)
        finally:
            with anyio.CancelScope(shield=True):
                await driver.workspaces.close()
                await driver.workspaces.prune()
            log.drivers.forget(id)


def result_of(finding: Finding, ran: CheckRan, withheld: str = "") -> CheckResult:
    """Return whether the output of a finding's check still has its quotes."""
    # A quote with a path came from a file, and `stale_quotes` checks that against the checkout.
    quotes = finding.note.evidence
    missing = missing_quotes(ran, (each.text for each in quotes if not each.path))
    if finding.note.cause:
        # Triage quotes exactly, with paths from the root, and also quotes the exit code.
        printed = re.sub(f"{WORKSPACE.pattern}/", "", strip_ansi(ran.output))
        missing = [each.text for each in quotes if each.text not in printed]
    if missing and ran.output.endswith(f"[{TIMED_OUT}]"):
        ran = ran.model_copy(update={"error": "It ran out of time."})
    lacks = withheld or "".join(re.findall(rf"\[{LACK_MARK} (.*)\. If ", ran.output))
    if missing and lacks and not ran.error:
        ran = ran.model_copy(update={"error": f"It may lack {lacks}. {_HOW_TO_ALLOW}"})
    return {
        "finding": finding.id,
        "holds": None if ran.error else not missing,
        "command": ran.check.command,
        "missing": [] if ran.error else missing,
        "output": ran.error or cut_middle(ran.output, MAX_OUTPUT_LENGTH),
    }
