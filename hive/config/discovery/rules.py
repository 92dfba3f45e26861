"""Finds the rules, and sorts them into always on, per file and only listed."""

import glob
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from agents.features.capabilities.markdown import Markdown
from agents.features.capabilities.rules import matcher
from agents.features.capabilities.settings import Program
from agents.workspace.git.checkout import without_git_location
from hive.config.discovery.locations import GUIDES, RULES, Location, Locations, children
from hive.config.discovery.report import DiscoveryReport
from hive.config.discovery.skills import SkillFinder
from store.errors import InputError
from store.events.capability import Rule

LONGEST_RULE = 32_000
LONGEST_GUIDANCE = 64_000
"""Past this much always-on text, further rules are only listed."""
DEEPEST_IMPORT = 5
OVERRIDE = "AGENTS.override.md"

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# Only prose is imported, so that a repository cannot name an ignored file of keys.
_IMPORT = re.compile(r"(?<!\S)@(\S+\.(?:mdc?|txt))\b", re.IGNORECASE)


class RuleFinder:
    def __init__(self, account: DiscoveryReport, skill_finder: SkillFinder) -> None:
        self.always: list[Rule] = []
        self.per_file: list[Rule] = []
        self._account = account
        self._skillbook = skill_finder
        self._seen: dict[tuple[str, tuple[str, ...]], str] = {}

    def read(self, places: Locations) -> None:
        guides = list(self._account.wanted("rule", places.of(GUIDES)))
        overridden = {each.path.parent for each in guides if _is_override(each.path)}
        for place in guides:
            if place.path.parent in overridden and place.path.name.lower() == "agents.md":
                self._account.leave("rule", place.path.name, place.label, f"{OVERRIDE} replaces it")
            else:
                self._add(place)
        for top in self._account.wanted("rule", places.of(RULES)):
            for folder in self._account.folders("rule", top, lambda path: path.name[0] != "."):
                for path in children(folder.path):
                    if path.suffix.lower() in (".md", ".mdc"):
                        self._add(folder.at(path))
        for place in self._account.wanted("rule", _nested_guides(places.root)):
            self._add(place, (f"{glob.escape(place.label.rpartition('/')[0])}/**",))

    def _add(self, place: Location, globs: tuple[str, ...] = (), depth: int = 0) -> None:
        """`depth` counts the imports that led to it."""
        with self._account.trying("rule", place.path.name, place.label):
            if depth > DEEPEST_IMPORT:
                raise InputError(f"it is more than {DEEPEST_IMPORT} imports deep")
            rule = Markdown.parse(_text_of(place))
            if not rule.body:
                raise InputError("it is empty")
            if not depth and not rule.is_set("alwaysApply"):
                globs = globs or rule.globs("globs") or rule.globs("paths")
                is_cursors = place.path.suffix.lower() == ".mdc" or "alwaysApply" in rule.fields
                if is_cursors and not globs:
                    self._list(place, rule)
                    return
            if (first := self._seen.get((rule.body, globs))) == place.label:
                return
            if first:
                raise InputError(f"it says the same as {first}")
            self._seen[rule.body, globs] = place.label
            self._keep(place, rule, globs)
            for name in _IMPORT.findall(_CODE.sub("", rule.body)):
                path = Path(os.path.normpath(place.path.parent / os.path.expanduser(name)))  # noqa: PTH111
                if os.path.lexists(path):
                    self._add(place.at(path), globs, depth + 1)

    def _keep(self, place: Location, rule: Markdown, globs: tuple[str, ...]) -> None:
        kept = Rule(source=place.label, text=rule.body, globs=globs)
        if globs:
            matcher(globs)  # Better to be refused here than in a bee's turn.
            self.per_file.append(kept)
            note = f"on touching {', '.join(globs)}"
        elif sum(len(each.text) for each in [*self.always, kept]) <= LONGEST_GUIDANCE:
            self.always.append(kept)
            note = "always in the prompt"
        else:
            self._list(place, rule)
            return
        self._account.take("rule", place.path.name, place.label, note)

    def _list(self, place: Location, rule: Markdown) -> None:
        description = rule.line("description") or rule.body.partition("\n")[0].strip("# ")
        # Cursor also keeps a rule as NAME/RULE.md.
        name = place.path.parent.name if place.path.stem.lower() == "rule" else place.path.stem
        self._skillbook.add("rule", name, description, place)


def _text_of(place: Location) -> str:
    text = place.read_prose(LONGEST_RULE + 1)
    if len(text) <= LONGEST_RULE:
        return text
    # The cut falls between lines, so that it leaves no half of a secret unrecognised.
    return text.rpartition("\n")[0] + f"\n[The rest is in {place.label}.]"


def _is_override(path: Path) -> bool:
    return path.name.lower() == OVERRIDE.lower() and path.is_file() and path.stat().st_size > 0


def _nested_guides(root: Path) -> Iterator[Location]:
    """Yield the tracked guides of folders, each of which holds for the files under it."""
    patterns = [f":(icase,glob)*/**/{name}" for name in ("AGENTS.md", "CLAUDE.md")]
    listed = subprocess.run(
        ["git", "-C", root, "-c", "core.fsmonitor=false", "ls-files", "-z", "--", *patterns],
        env=without_git_location(os.environ),
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    for name in filter(None, os.fsdecode(listed.stdout).split("\0")):
        if not name.startswith("."):
            program: Program | None = "claude" if name.lower().endswith("claude.md") else None
            yield Location(program, root / name, root)
