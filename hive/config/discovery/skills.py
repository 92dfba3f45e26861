"""Finds the skills: folders that contain a `SKILL.md`."""

import os
import re
from functools import partial
from pathlib import Path

from agents.features.capabilities.markdown import Markdown
from agents.features.capabilities.skill_files import MAX_SKILL_CHARACTERS, SKILL_FILE, slug
from hive.config.discovery.bans import Bans
from hive.config.discovery.locations import SKILLS, Location, Locations, named
from hive.config.discovery.report import DiscoveryReport
from store.errors import InputError
from store.events.capability import Skill

MAX_DEPTH = 3
MAX_DESCRIPTION_CHARACTERS = 1024

_NOT_IMPLICIT = re.compile(
    r"""^[^#\n]*\ballow_implicit_invocation["']?\s*:\s*["']?(?:false|no|off|0)\b""",
    re.IGNORECASE | re.MULTILINE,
)


class SkillFinder:
    """Collects the skills, and the location of each one's file."""

    def __init__(self, report: DiscoveryReport, bans: Bans) -> None:
        self.bans = bans
        self.skills: list[Skill] = []
        self.locations: dict[str, Location] = {}
        self._report = report

    def add(self, kind: str, name: str, description: str, location: Location) -> None:
        """Add a skill, or a rule offered as one. Raise InputError if it is hidden or a twin."""
        self.bans.check_skill(name, location)
        name = slug(name)
        if first := self.locations.get(name):
            raise InputError(f"{first.label} has that name and comes first")
        self.locations[name] = location
        self.skills.append(Skill(name=name, description=description[:MAX_DESCRIPTION_CHARACTERS]))
        self._report.take(kind, name, location.label, "listed, and read when a bee asks")


def find_skills(locations: Locations, report: DiscoveryReport, skill_finder: SkillFinder) -> None:
    """Add every skill in the standard locations to `skill_finder`."""
    found, hidden = [], skill_finder.bans.hidden_skills
    for top in report.inherited("skill", locations.of(SKILLS)):
        for folder in report.folders("skill", top, partial(_may_hold_a_skill, top.path)):
            for location in map(folder.at, named(folder.path, SKILL_FILE)[:1]):
                with report.skip_on_error("skill", folder.path.name, location.label):
                    skill = Markdown.parse(location.read_prose(MAX_SKILL_CHARACTERS))
                    name = skill.line("name") or folder.path.name
                    # Hide the name, or else a copy in another program's folder would be offered.
                    if why := _why_manual(skill, location) or hidden.get(location.real):
                        hidden.setdefault(slug(name), why)
                    found.append((name, skill.line("description"), location))
    for name, description, location in found:
        with report.skip_on_error("skill", location.path.parent.name, location.label):
            if not description:
                raise InputError("its front matter has no description")
            skill_finder.add("skill", name, description, location)


def _may_hold_a_skill(top: Path, folder: Path) -> bool:
    """Whether to search a folder: it is not hidden, too deep, or inside another skill."""
    # Hidden folders hold another program's bundled skills, which are written for its tools.
    if folder.name.startswith(".") or len(folder.relative_to(top).parts) > MAX_DEPTH:
        return False
    return folder.parent == top or not named(folder.parent, SKILL_FILE)


def _why_manual(skill: Markdown, location: Location) -> str | None:
    """Return why only the user may start a skill, if its own files say so."""
    if skill.is_set("disable-model-invocation"):
        return f"{location.label} sets disable-model-invocation"
    policy = location.at(location.path.parent / "agents/openai.yaml")
    if os.path.lexists(policy.path) and _NOT_IMPLICIT.search(policy.read(MAX_SKILL_CHARACTERS)):
        return f"{policy.label} turns allow_implicit_invocation off"
    return None
