"""Finds the rules, and sorts them into always-on, per-file, and listed like a skill."""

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
from hive.config.discovery.locations import INSTRUCTION_FILES, RULES, Location, Locations, children
from hive.config.discovery.report import DiscoveryReport
from hive.config.discovery.skills import SkillFinder
from store.errors import InputError
from store.events.capability import Rule

MAX_RULE_CHARACTERS = 32_000
MAX_GUIDANCE_CHARACTERS = 64_000
"""Past this much always-on text, further rules are only listed."""
MAX_IMPORT_DEPTH = 5
OVERRIDE = "AGENTS.override.md"

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# Only documentation files can be imported, so that a rule cannot pull in an ignored file of keys.
_IMPORT = re.compile(r"(?<!\S)@(\S+\.(?:mdc?|txt))\b", re.IGNORECASE)


class RuleFinder:
    """Collects `always` and `per_file`. A rule that is only listed goes to the `SkillFinder`."""

    def __init__(self, report: DiscoveryReport, skill_finder: SkillFinder) -> None:
        self.always: list[Rule] = []
        self.per_file: list[Rule] = []
        self._report = report
        self._skill_finder = skill_finder
        self._seen: dict[tuple[str, tuple[str, ...]], str] = {}

    def read(self, locations: Locations) -> None:
        files = list(self._report.inherited("rule", locations.of(INSTRUCTION_FILES)))
        overridden = {each.path.parent for each in files if _is_override(each.path)}
        for location in files:
            if location.path.parent in overridden and location.path.name.lower() == "agents.md":
                self._report.skip(
                    "rule", location.path.name, location.label, f"{OVERRIDE} replaces it"
                )
            else:
                self._add(location)
        for top in self._report.inherited("rule", locations.of(RULES)):
            for folder in self._report.folders("rule", top, lambda path: path.name[0] != "."):
                for path in children(folder.path):
                    if path.suffix.lower() in (".md", ".mdc"):
                        self._add(folder.at(path))
        for location in self._report.inherited("rule", _nested_instruction_files(locations.root)):
            self._add(location, (f"{glob.escape(location.label.rpartition('/')[0])}/**",))

    def _add(self, location: Location, globs: tuple[str, ...] = (), depth: int = 0) -> None:
        """Add a rule and the files that it imports. `depth` counts the imports that led to it."""
        with self._report.skip_on_error("rule", location.path.name, location.label):
            if depth > MAX_IMPORT_DEPTH:
                raise InputError(f"it is more than {MAX_IMPORT_DEPTH} imports deep")
            self._skill_finder.bans.check_rule(location, is_imported=bool(depth))
            rule = Markdown.parse(_text_of(location))
            if not rule.body:
                raise InputError("it is empty")
            if not depth and not rule.is_set("alwaysApply"):
                globs = globs or rule.globs("globs") or rule.globs("paths")
                is_cursors = location.path.suffix.lower() == ".mdc" or "alwaysApply" in rule.fields
                if is_cursors and not globs:
                    if not rule.line("description"):
                        raise InputError("with no description or globs, only you may call for it")
                    self._list(location, rule)
                    return
            if (first := self._seen.get((rule.body, globs))) == location.label:
                return
            if first:
                raise InputError(f"it says the same as {first}")
            self._seen[rule.body, globs] = location.label
            self._keep(location, rule, globs)
            for name in _IMPORT.findall(_CODE.sub("", rule.body)):
                path = Path(os.path.normpath(location.path.parent / os.path.expanduser(name)))  # noqa: PTH111
                if os.path.lexists(path):
                    self._add(location.at(path), globs, depth + 1)

    def _keep(self, location: Location, rule: Markdown, globs: tuple[str, ...]) -> None:
        kept = Rule(source=location.label, text=rule.body, globs=globs)
        if globs:
            matcher(globs)  # Invalid globs fail here, and not during a bee's turn.
            self.per_file.append(kept)
            note = f"on touching {', '.join(globs)}"
        elif sum(len(each.text) for each in [*self.always, kept]) <= MAX_GUIDANCE_CHARACTERS:
            self.always.append(kept)
            note = "always in the prompt"
        else:
            self._list(location, rule)
            return
        self._report.take("rule", location.path.name, location.label, note)

    def _list(self, location: Location, rule: Markdown) -> None:
        """Offer a rule as a skill, which a bee reads on request."""
        description = rule.line("description") or rule.body.partition("\n")[0].strip("# ")
        # Cursor also keeps a rule as NAME/RULE.md.
        name = (
            location.path.parent.name
            if location.path.stem.lower() == "rule"
            else location.path.stem
        )
        self._skill_finder.add("rule", name, description, location)


def _text_of(location: Location) -> str:
    text = location.read_prose(MAX_RULE_CHARACTERS + 1)
    if len(text) <= MAX_RULE_CHARACTERS:
        return text
    # Cut between lines, because the masker would not recognise half of a secret.
    return text.rpartition("\n")[0] + f"\n[The rest is in {location.label}.]"


def _is_override(path: Path) -> bool:
    return path.name.lower() == OVERRIDE.lower() and path.is_file() and path.stat().st_size > 0


def _nested_instruction_files(root: Path) -> Iterator[Location]:
    """Yield the tracked AGENTS.md and CLAUDE.md of subfolders. Each applies to its folder."""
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
