"""Which machines a session has used, and which bee is where."""

from collections import Counter
from dataclasses import dataclass, field

from store.events.event import Event
from store.events.machine import (
    MachineChosen,
    MachineDiffered,
    MachineEvent,
    MachineJoined,
    MachineLeft,
    Work,
)
from store.events.session import EpochOpened

MACHINE_EVENTS = (MachineEvent, EpochOpened)


@dataclass
class Machine:
    name: str
    slots: int = 0
    sandbox: str | None = None
    is_present: bool = False
    """Whether it has joined the latest epoch, and has not left."""
    left: str = ""
    """Why it left or was lost, if it was."""
    differs: str = ""
    """Why triage does not use it for some test, if that is so."""
    jobs: Counter[Work] = field(default_factory=Counter)


class Machines:
    """Empty for a session that has only run locally."""

    def __init__(self) -> None:
        self.by_name: dict[str, Machine] = {}
        self.places: dict[str, str] = {}
        """For each actor, the machine that has its workspace, or ran its latest experiment."""
        self._settled: set[str] = set()

    def bees_on(self, machine: str) -> list[str]:
        return [bee for bee, place in self.places.items() if place == machine]

    def apply(self, event: Event) -> None:
        if not isinstance(data := event.data, MachineEvent):
            self.places.clear()
            for each in self.by_name.values():
                each.is_present = False
            return
        machine = self.by_name.setdefault(data.machine, Machine(data.machine))
        match data:
            case MachineJoined():
                machine.slots, machine.sandbox = data.slots, data.sandbox
                machine.is_present, machine.left = True, ""
            case MachineLeft():
                machine.is_present, machine.left = False, data.reason
                for bee in self.bees_on(machine.name):
                    del self.places[bee]
            case MachineDiffered():
                machine.differs = data.reason
            case MachineChosen():
                machine.jobs[data.work] += 1
                if data.work == "workspace":
                    self._settled.add(data.bee)
                is_visit = data.work == "experiment" and data.bee not in self._settled
                if data.work == "workspace" or is_visit:
                    self.places[data.bee] = machine.name
