"""The tools through which triage gets a yes before it widens the sandbox."""

from typing import Literal

from agents.builtin.hooks.needs import ask_for_needs
from agents.core.approval import ask_person
from agents.core.calls import PendingCall, Procedure
from agents.core.tool import Arguments, Output
from agents.workspace.access import Need


class PermissionArguments(Arguments):
    to: Literal["connect", "install"]
    action: str
    reason: str
    wait: bool = False
    """Whether to stop an unattended run until a person answers. Otherwise its answer is no."""


class AskPermission(Procedure[PermissionArguments]):
    """Ask whether tests may have the network, or packages may be installed."""

    name = "ask_permission"
    arguments = PermissionArguments
    read_only = True
    comes_with = "run_tests"

    async def run(self, arguments: PermissionArguments, pending: PendingCall) -> Output:
        is_granted = await permission(arguments, pending)
        return Output("Yes." if is_granted else "No.", is_granted)


class NeedsArguments(Arguments):
    needs: tuple[Need, ...]
    command: str
    wait: bool = False
    """Whether to stop an unattended run until a person answers. Otherwise its answer is no."""


class AskForNeeds(Procedure[NeedsArguments]):
    """Ask whether tests may have variables or files of the user's that hive keeps from them."""

    name = "ask_for_needs"
    arguments = NeedsArguments
    read_only = True
    comes_with = "run_tests"

    async def run(self, arguments: NeedsArguments, pending: PendingCall) -> Output:
        refusal = await ask_for_needs(
            pending, arguments.needs, arguments.command, wait=arguments.wait
        )
        return Output("No." if refusal else "Yes.", refusal is None)


async def permission(asked: PermissionArguments, pending: PendingCall) -> bool:
    """Return whether the settings or the user allow something. A bee asks for each only once."""
    session = pending.journal.session
    terms = session.terms
    is_allowed = terms.network or (asked.to == "install" and session.started.scope.install)
    if terms.permissions == "full" or is_allowed:
        return True
    if not (terms.attended or asked.wait):
        return False
    refusal = await ask_person(
        pending.journal,
        f"{pending.journal.actor} may {asked.to}",
        asked.action,
        asked.reason,
        pending.turn,
        pending.cancel_reason,
    )
    return refusal is None
