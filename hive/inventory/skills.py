"""Finds the `SKILL.md` folders."""

from collections.abc import Iterator
from pathlib import Path

from agents.capabilities.markdown import Markdown
from agents.capabilities.skill_files import LONGEST_SKILL, SKILL_FILE, slug
from hive.inventory.account import Account
from hive.inventory.places import SKILLS, Place, Places, children, named
from store.errors import InputError
from store.events.capability import Skill

DEEPEST = 3
LONGEST_DESCRIPTION = 1024


class Shelf:
    """The skills so far, and the file that each is read from."""

    def __init__(self, account: Account) -> None:
        self.skills: list[Skill] = []
        self.places: dict[str, Place] = {}
        self._account = account

    def add(self, kind: str, name: str, description: str, place: Place) -> None:
        name = slug(name)
        if first := self.places.get(name):
            raise InputError(f"{first.label} has that name and comes first")
        self.places[name] = place
        self.skills.append(Skill(name=name, description=description[:LONGEST_DESCRIPTION]))
        self._account.take(kind, name, place.label, "listed, and read when a bee asks")


def find_skills(places: Places, account: Account, shelf: Shelf) -> None:
    for folder in account.wanted("skill", places.of(SKILLS)):
        for path in _skill_files(folder.path, DEEPEST):
            place = folder.at(path)
            with account.trying("skill", path.parent.name, place.label):
                skill = _read(place)
                name = skill.line("name") or path.parent.name
                shelf.add("skill", name, skill.line("description"), place)


def _skill_files(folder: Path, depth: int) -> Iterator[Path]:
    for child in children(folder):
        # A hidden folder holds what came with the other program, and is written for its tools.
        if child.name.startswith("."):
            continue
        if files := named(child, SKILL_FILE):
            yield files[0]
        elif depth > 1:
            yield from _skill_files(child, depth - 1)


def _read(place: Place) -> Markdown:
    skill = Markdown.parse(place.read(LONGEST_SKILL))
    if not skill.line("description"):
        raise InputError("its front matter has no description")
    if skill.is_set("disable-model-invocation"):
        raise InputError("it sets disable-model-invocation")
    return skill
