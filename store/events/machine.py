"""The machines that run a session's workspaces, with `--temporal`.

No actor decides anything by these events. They come from outside, as the user's do.
"""

from typing import Literal

from store.events.event import Payload, Wording

Work = Literal["workspace", "check", "trial", "experiment"]


class MachineEvent(Payload):
    machine: str


class MachineJoined(MachineEvent):
    """A machine joined the run."""

    type = "machine.joined"

    slots: int
    """How many test runs it allows at once."""
    sandbox: str | None = None


class MachineLeft(MachineEvent):
    """A machine left, or was lost."""

    type = "machine.left"

    reason: Wording[str]


class MachineChosen(MachineEvent):
    """A machine was given work."""

    type = "machine.chosen"

    bee: str = ""
    """The actor that the work is for. A trial has none."""
    work: Work = "workspace"
    """A workspace stays on its machine. The others are single jobs."""


class MachineDiffered(MachineEvent):
    """A test failed otherwise on a machine."""

    type = "machine.differed"

    reason: Wording[str]
