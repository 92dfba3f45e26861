"""`hive doctor`: checks what a run would need, without starting one."""

import os
import platform
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import anyio

from agents.features.packs.provider import read_pack
from agents.sandbox import detection
from agents.support.concurrency import gather
from agents.workspace.git.checkout import Checkout
from agents.workspace.git.version import check_git, git_version
from hive.commands.trials import Trial, total_cost, try_judge, try_model
from hive.config import agents
from hive.config.discovery.inventory import discover_with_report
from hive.config.settings import Settings, load_settings
from hive.runtime.services import model_advice, open_services, tiers_of
from hive.sessions.project import Project
from hive.sessions.results import Json
from hive.text.format import counted
from judges.local.checkup import is_installed
from judges.points import POINTS
from store.errors import HiveError, InputError, unwrap_exception_group
from store.events.playbook import OWN_AGENT
from store.masking import Masker, secrets_in
from store.sqlite.database import sqlite_version


class _Checks:
    """Collects the results, with secrets masked."""

    def __init__(self) -> None:
        self.masker = Masker(secrets=secrets_in(os.environ))
        self.made: list[Json] = []

    def add(self, name: str, detail: str, status: Literal["ok", "note", "problem"] = "ok") -> None:
        self.made.append({"name": name, "status": status, "detail": self.masker.mask(detail)})

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        """Record a `HiveError` in the block as a problem with this name, and go on."""
        try:
            yield
        except HiveError as error:
            self.add(name, str(error), "problem")


async def examine(
    folder: Path, store: Path | None, *, live: bool = False, temporal: str | None = None
) -> Json:
    """Run every check. `ok` in the result is false if any of them found a problem.

    With `live`, each model and judge is also called.
    """
    checks, project = _Checks(), None
    checks.add("hive", f"{version('hive-swarm')} on Python {platform.python_version()}")
    sqlite, is_recent = sqlite_version()
    advice = "" if is_recent else ", but hive needs 3.34. Use a newer Python."
    checks.add("sqlite", sqlite + advice, "ok" if is_recent else "problem")
    with checks.of("repository"):
        project = Project.find(folder, store)
        checks.add("repository", await _repository(project))
    if project:
        with checks.of("git"):
            check_git(found := git_version(), merges=True)
            checks.add("git", found)
        with checks.of("store"):
            checks.add("store", await _store(project))
    sandbox = detection.find()
    checks.add(
        "sandbox",
        sandbox.name if sandbox else detection.unavailable_reason() or "",
        "ok" if sandbox else "note",
    )
    with checks.of("settings"):
        checkout = project.repository if project else None
        flags = {"temporal": temporal} if temporal is not None else {}
        note = partial(checks.add, "trust", status="note")
        settings = load_settings(checkout, os.environ, note, flags)
        checks.add("settings", "valid")
        with checks.of("judge"):
            await _services(settings, checks, live)
        with checks.of("agent"):
            await _agents(settings, checks)
        if checkout:
            _capabilities(checkout, settings, checks)
        _language_servers(settings, checks)
        if checkout and settings.temporal:
            with checks.of("machine"):
                await _machines(settings.temporal, checkout, settings, checks)
    return {"ok": all(each["status"] != "problem" for each in checks.made), "checks": checks.made}


async def _repository(project: Project) -> str:
    root = project.checkout.root
    head = await anyio.run_process(
        ["git", "rev-parse", "--verify", "-q", "HEAD"], cwd=root, check=False
    )
    if head.returncode:
        raise InputError(f"{root} has no commit yet. Commit something.")
    return f"{root} at {head.stdout.decode()[:12]}"


async def _store(project: Project) -> str:
    if not project.store.exists():
        return f"{project.store}, which the first run creates"
    async with project.open() as log:
        return f"{project.store}; sessions: {len(await log.lengths())}"


async def _services(settings: Settings, checks: _Checks, live: bool) -> None:
    async with open_services(settings, os.environ, checks.masker, lambda _: None) as services:
        names = dict.fromkeys(tiers_of(settings).values())
        if not (names or settings.agent):
            checks.add("model", f"none, so only triage runs. {model_advice(os.environ)}", "note")
        trials: list[Trial] = []
        for name in names:
            with checks.of("model"):
                services.models.check(name)
                priced = services.models.ceiling(name) is not None
                checks.add("model", name + ("" if priced else ", of unknown price"))
                if live:
                    trials.append(await try_model(services, name))
        cascades = Counter(map(services.panel.judge_for, POINTS)).most_common()
        shares = "; ".join(f"{cascade} at {count}" for cascade, count in cascades)
        checks.add("judge", f"{shares} of {len(POINTS)} decision points")
        if not is_installed():
            checks.add("judge", "The local judge is left out, as onnxruntime is missing.", "note")
        if live:
            trials += [await try_judge(services, each) for each in services.panel.judges_in_use()]
            for trial in trials:
                checks.add("live", trial.summary, "problem" if trial.problem else "ok")
            checks.add("cost", total_cost(trials))


async def _agents(settings: Settings, checks: _Checks) -> None:
    """Start each installed outside agent. Only one that the settings choose can be a problem."""
    agents.definitions(settings, set(settings.agent) - {OWN_AGENT})
    defined = agents.definitions(settings)
    installed = agents.installed(defined, os.environ)
    if missing := [name for name in defined if name not in [*installed, *settings.agent]]:
        checks.add("agent", f"not installed: {', '.join(missing)}", "note")
    if not (names := [name for name in defined if name not in missing]):
        return
    # Imported only now, as the libraries for ACP and MCP take two seconds to load.
    from agents.outside.program import AgentError, Launch
    from agents.outside.status import status_of

    async def check(name: str) -> tuple[str, Literal["ok", "note", "problem"]]:
        launch = Launch(name, defined[name].under("untrusted"), os.environ, is_trusted=False)
        try:
            with unwrap_exception_group():
                return await status_of(launch), "ok"
        except AgentError as error:
            return str(error), "problem" if name in settings.agent else "note"

    for result in (await gather({name: partial(check, name) for name in names})).values():
        checks.add("agent", *result)


async def _machines(address: str, checkout: Checkout, settings: Settings, checks: _Checks) -> None:
    """List the machines with their bees. One that is silent has probably left."""
    from hive.runtime.machines.pool import Directory
    from hive.runtime.machines.remote import LostError

    directory = await Directory.open(address, checkout, os.environ, min(settings.max_silence, 5))
    found = await directory.survey()
    answered = {name for name, each in found if not isinstance(each, LostError)}
    for name, each in found:
        if not isinstance(each, LostError):
            about = f"{counted(each.slots, 'slot')}, {each.sandbox or 'no sandbox'}"
            checks.add("machine", f"{name}: {about}; {', '.join(each.bees) or 'idle'}")
        elif each.is_final or name not in answered:
            checks.add("machine", f"{name}: {each}", "problem" if each.is_final else "note")
    if not answered:
        raise InputError(f"No machine answers. Run `hive join --temporal {address}` in a clone.")


def _capabilities(checkout: Checkout, settings: Settings, checks: _Checks) -> None:
    found, entries = discover_with_report(checkout, settings, os.environ)
    for entry in entries:
        if entry.kind == "pack" and not entry.taken:
            checks.add("pack", f"{entry.name} is left out: {entry.note}", "note")
    for server in found.installed.servers.values():
        if server.needs_sign_in:
            checks.add("server", f"{server.name} needs `hive login {server.name}`", "note")
    ready = []
    for pack in (each for each in found.inventory.capabilities if each.kind == "pack"):
        programs = read_pack(Path(pack.source)).programs
        if any(map(shutil.which, programs)):
            ready.append(pack.name)
        else:
            needs = (f"`{name}`. Get it with {install}." for name, install in programs.items())
            checks.add("pack", f"{pack.name} needs {' Or '.join(needs)}", "note")
    checks.add("packs", ", ".join(ready) or "none")


def _language_servers(settings: Settings, checks: _Checks) -> None:
    chosen = settings.diagnostics
    if not chosen.enabled:
        return
    for name, server in chosen.servers.items():
        if not server.find(os.environ):
            remedy = f"Install it, or correct diagnostics.servers.{name}."
            checks.add("diagnostics", f"`{server.command[0]}` was not found. {remedy}", "problem")
    in_use = chosen.in_use(os.environ)
    for name, server in in_use.items():
        checks.add("diagnostics", f"{name}, for {' '.join(server.endings)}")
    if not in_use:
        checks.add("diagnostics", "no language server. For Python, `pipx install ty`.", "note")
