"""Finds the rules, and sorts them into always on, per file and only listed."""

import glob
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from agents.capabilities.markdown import Markdown
from agents.capabilities.rules import matcher
from agents.capabilities.settings import Program
from agents.workspace.checkout import without_git_location
from hive.inventory.account import Account
from hive.inventory.places import GUIDES, RULES, Place, Places
from hive.inventory.skills import Shelf
from store.errors import InputError
from store.events.capability import Rule

LONGEST_RULE = 32_000
LONGEST_GUIDANCE = 64_000
"""Past this much always-on text, further rules are only listed."""

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# Only prose is imported, so that a repository cannot name an ignored file of keys.
_IMPORT = re.compile(r"(?<!\S)@(\S+\.(?:mdc?|txt))\b", re.IGNORECASE)


class Rulebook:
    def __init__(self, account: Account, shelf: Shelf) -> None:
        self.always: list[Rule] = []
        self.per_file: list[Rule] = []
        self._account = account
        self._shelf = shelf
        self._seen: dict[tuple[str, tuple[str, ...]], str] = {}

    def read(self, places: Places) -> None:
        for place in self._account.wanted("rule", places.of(GUIDES)):
            self._add(place)
        for folder in self._account.wanted("rule", places.of(RULES)):
            for path in _rule_files(folder.path):
                self._add(folder.at(path))
        for place in self._account.wanted("rule", _nested_guides(places.root)):
            self._add(place, (f"{glob.escape(place.label.rpartition('/')[0])}/**",))

    def _add(self, place: Place, globs: tuple[str, ...] = (), *, imported: bool = False) -> None:
        with self._account.trying("rule", place.path.name, place.label):
            rule = Markdown.parse(_text_of(place))
            if not rule.body:
                raise InputError("it is empty")
            if not imported and not rule.is_set("alwaysApply"):
                globs = globs or rule.globs("globs") or rule.globs("paths")
                if not globs and place.path.suffix.lower() == ".mdc":
                    self._list(place, rule)
                    return
            if first := self._seen.get((rule.body, globs)):
                raise InputError(f"it says the same as {first}")
            self._seen[rule.body, globs] = place.label
            self._keep(place, rule, globs)
            for name in _IMPORT.findall(_CODE.sub("", rule.body)):
                path = Path(os.path.normpath(place.path.parent / os.path.expanduser(name)))  # noqa: PTH111
                if os.path.lexists(path):
                    self._add(place.at(path), globs, imported=True)

    def _keep(self, place: Place, rule: Markdown, globs: tuple[str, ...]) -> None:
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

    def _list(self, place: Place, rule: Markdown) -> None:
        description = rule.line("description") or rule.body.partition("\n")[0].strip("# ")
        self._shelf.add("rule", place.path.stem, description, place)


def _text_of(place: Place) -> str:
    text = place.read(LONGEST_RULE + 1)
    if len(text) <= LONGEST_RULE:
        return text
    # The cut falls between lines, so that it leaves no half of a secret unrecognised.
    return text.rpartition("\n")[0] + f"\n[The rest is in {place.label}.]"


def _rule_files(folder: Path) -> list[Path]:
    paths = (Path(within, name) for within, _, names in os.walk(folder) for name in names)
    return sorted(path for path in paths if path.suffix.lower() in (".md", ".mdc"))


def _nested_guides(root: Path) -> Iterator[Place]:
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
            yield Place(program, root / name, root)
