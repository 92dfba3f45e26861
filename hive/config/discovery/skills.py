"""Finds the `SKILL.md` folders."""

from functools import partial
from pathlib import Path

from agents.features.capabilities.markdown import Markdown
from agents.features.capabilities.skill_files import LONGEST_SKILL, SKILL_FILE, slug
from hive.config.discovery.locations import SKILLS, Location, Locations, named
from hive.config.discovery.report import DiscoveryReport
from store.errors import InputError
from store.events.capability import Skill

DEEPEST = 3
LONGEST_DESCRIPTION = 1024


class SkillFinder:
    """The skills so far, and the file that each is read from."""

    def __init__(self, account: DiscoveryReport) -> None:
        self.skills: list[Skill] = []
        self.places: dict[str, Location] = {}
        self._account = account

    def add(self, kind: str, name: str, description: str, place: Location) -> None:
        name = slug(name)
        if first := self.places.get(name):
            raise InputError(f"{first.label} has that name and comes first")
        self.places[name] = place
        self.skills.append(Skill(name=name, description=description[:LONGEST_DESCRIPTION]))
        self._account.take(kind, name, place.label, "listed, and read when a bee asks")


def find_skills(places: Locations, account: DiscoveryReport, skill_finder: SkillFinder) -> None:
    for top in account.wanted("skill", places.of(SKILLS)):
        for folder in account.folders("skill", top, partial(_may_hold_a_skill, top.path)):
            for place in map(folder.at, named(folder.path, SKILL_FILE)[:1]):
                with account.trying("skill", folder.path.name, place.label):
                    skill = _read(place)
                    name = skill.line("name") or folder.path.name
                    skill_finder.add("skill", name, skill.line("description"), place)


def _may_hold_a_skill(top: Path, folder: Path) -> bool:
    # A hidden folder holds what came with the other program, and is written for its tools.
    if folder.name.startswith(".") or len(folder.relative_to(top).parts) > DEEPEST:
        return False
    return folder.parent == top or not named(folder.parent, SKILL_FILE)


def _read(place: Location) -> Markdown:
    skill = Markdown.parse(place.read_prose(LONGEST_SKILL))
    if not skill.line("description"):
        raise InputError("its front matter has no description")
    if skill.is_set("disable-model-invocation"):
        raise InputError("it sets disable-model-invocation")
    return skill
