"""`hive join`: offers this machine's clone, sandbox and cores to runs that have the pool's key."""

import fcntl
import os
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anyio

from agents.core.tool import WorldTool
from agents.registry import PROVIDERS, TOOLS
from agents.sandbox import detection
from agents.workspace.git.version import check_git, git_version
from agents.workspace.shared import TestRunSlots
from agents.workspace.source import secrets_in_dotenv_files
from hive.config.discovery.inventory import discover
from hive.config.settings import SettingsLayer, load_settings
from hive.runtime.machines import wire
from hive.runtime.machines.guest import Machine
from hive.runtime.machines.worker import serve
from hive.runtime.services import withhold_keys
from hive.sessions.project import Project
from store.errors import InputError
from store.events.capability import Inventory
from store.masking import Masker, secrets_in
from store.sqlite.database import side_folder


async def join(
    project: Project, name: str | None, flags: SettingsLayer, say: Callable[[str], None]
) -> None:
    """Work for runs until this is cancelled."""
    checkout, store = project.checkout, side_folder(project.store)
    settings = load_settings(checkout, os.environ, say, flags)
    if not settings.temporal:
        raise InputError("Name Temporal's address with --temporal HOST:PORT.")
    if name is not None and not wire.NAME.fullmatch(name):
        raise InputError("A machine's name has up to 64 letters, digits, dots, - and _.")
    seal = wire.Seal(os.environ)
    check_git(git_version(), merges=True)
    sandbox = None if settings.permissions == "full" else detection.find()
    if not sandbox and settings.permissions != "full":
        # A run lets commands through unasked because it counts on a sandbox.
        raise InputError(
            f"No sandbox: {detection.unavailable_reason()} To let runs do anything that you can "
            "on this machine, join with --permissions full."
        )
    masker = Masker(seal.salt, secrets_in(os.environ))
    masker.learn(await anyio.to_thread.run_sync(secrets_in_dotenv_files, checkout.root))
    environ = withhold_keys(settings, masker)
    inventory = discover(checkout, settings, os.environ, masker, say).inventory
    machine = Machine(
        name=name or re.sub(r"[^\w.-]", "_", socket.gethostname(), flags=re.ASCII)[:64],
        checkout=checkout,
        folder=store / "guests",
        protected=[project.store, store],
        settings=settings,
        sandbox=sandbox,
        masker=masker,
        environ=environ,
        bans=inventory.bans,
        tools=_tools(inventory),
        slots=TestRunSlots(settings.workspace.test_runs),
    )
    with _only_one_in(machine.folder):
        await serve(machine, seal, settings.temporal, say)


def _tools(inventory: Inventory) -> dict[str, WorldTool[Any]]:
    """Return hive's own tools, and those of this machine's packs. A run can bring none."""
    tools = {name: tool for name, tool in TOOLS.items() if isinstance(tool, WorldTool)}
    for capability in inventory.capabilities:
        tools |= {t.name: t for t in PROVIDERS[capability.kind]().portable_tools(capability)}
    return tools


@contextmanager
def _only_one_in(folder: Path) -> Iterator[None]:
    """Hold a lock, as a machine that starts removes all that it finds in its folder."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                "`hive join` is already running in this clone. For more work at once, raise "
                "`workspace.test_runs`."
            ) from None
        yield
