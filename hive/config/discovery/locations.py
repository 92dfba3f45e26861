"""Where hive, Claude Code, Cursor and Codex keep their rules, skills, servers and bans."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agents.features.capabilities.settings import Program
from agents.support.config_files import parse_toml
from agents.support.documents import LimitError, load_json
from agents.workspace.git.checkout import Checkout
from hive.config.paths import config_folder
from store.errors import InputError

LocationTable = tuple[tuple[Program | None, str], ...]
"""Pairs of a program and a path, in order of precedence.

The program is None for hive's own paths and for those that all programs share. A path's first part
names a folder in `Locations`.
"""

INSTRUCTION_FILES: LocationTable = (
    (None, "root/AGENTS.md"),
    ("claude", "root/CLAUDE.md"),
    ("claude", "root/.claude/CLAUDE.md"),
    ("claude", "root/CLAUDE.local.md"),
    ("codex", "root/AGENTS.override.md"),
    ("cursor", "root/.cursorrules"),
    (None, "hive/AGENTS.md"),
    ("claude", "claude/CLAUDE.md"),
    ("codex", "codex/AGENTS.override.md"),
    ("codex", "codex/AGENTS.md"),
)
RULES: LocationTable = (
    ("claude", "root/.claude/rules"),
    ("cursor", "root/.cursor/rules"),
    ("claude", "claude/rules"),
    ("cursor", "home/.cursor/rules"),
)
SKILLS: LocationTable = (
    (None, "git/skills"),
    (None, "root/.hive/skills"),
    (None, "root/.agents/skills"),
    ("claude", "root/.claude/skills"),
    ("cursor", "root/.cursor/skills"),
    ("codex", "root/.codex/skills"),
    (None, "hive/skills"),
    (None, "home/.agents/skills"),
    ("claude", "claude/skills"),
    ("cursor", "home/.cursor/skills"),
    ("codex", "codex/skills"),
)
SERVERS: LocationTable = (
    ("claude", "root/.mcp.json"),
    ("cursor", "root/.cursor/mcp.json"),
    ("codex", "root/.codex/config.toml"),
    ("claude", "claude-state/.claude.json"),
    ("cursor", "home/.cursor/mcp.json"),
    ("codex", "codex/config.toml"),
)
CLAUDE_SETTINGS: LocationTable = (
    ("claude", "claude-system/managed-settings.json"),
    ("claude", "claude-system/managed-settings.d/*.json"),
    ("claude", "claude/remote-settings.json"),
    ("claude", "root/.claude/settings.local.json"),
    ("claude", "main/.claude/settings.local.json"),
    ("claude", "root/.claude/settings.json"),
    ("claude", "claude/settings.local.json"),
    ("claude", "claude/settings.json"),
)
CLAUDE_STATE: LocationTable = (("claude", "claude-state/.claude.json"),)
CLAUDE_MANAGED_SERVERS: LocationTable = (("claude", "claude-system/managed-mcp.json"),)
CODEX_SETTINGS: LocationTable = (
    ("codex", "codex-system/managed_config.toml"),
    ("codex", "root/.codex/config.toml"),
    ("codex", "codex/config.toml"),
    ("codex", "codex-system/config.toml"),
)
CODEX_REQUIREMENTS: LocationTable = (("codex", "codex-system/requirements.toml"),)
CODEX_RULES: LocationTable = (
    ("codex", "root/.codex/rules/*.rules"),
    ("codex", "codex/rules/*.rules"),
    ("codex", "codex-system/rules/*.rules"),
)
UNREAD_BANS: LocationTable = (
    ("cursor", "root/.cursorignore"),
    ("cursor", "root/.cursor/cli.json"),
    ("cursor", "home/.cursor/cli-config.json"),
)
UNSUPPORTED: LocationTable = (
    ("claude", "root/.claude/commands"),
    ("claude", "root/.claude/agents"),
    ("cursor", "root/.cursor/commands"),
    ("claude", "claude/commands"),
    ("claude", "claude/agents"),
    ("claude", "claude/plugins"),
    ("codex", "codex/prompts"),
)
"""What hive does not read. It is only listed in the report."""
PACKS: LocationTable = ((None, "root/.hive/packs"),)

SYSTEM_FOLDERS = {
    "claude-system": Path(
        "/Library/Application Support/ClaudeCode"
        if sys.platform == "darwin"
        else "/etc/claude-code"
    ),
    "codex-system": Path("/etc/codex"),
}
"""Where an administrator keeps those programs' settings."""
MAX_SETTINGS_CHARACTERS = 64 * 2**20
"""Large, because Claude Code keeps its history in the file that lists its servers."""

LEADS_OUT = "it leads out of the repository"
_PROSE = (".md", ".mdc", ".txt", "rules")


@dataclass(frozen=True)
class Location:
    """A file or folder to read, and the program that it belongs to."""

    program: Program | None
    path: Path
    root: Path | None = None
    """The checkout that contains it, which links may not leave. None for the user's own files."""
    may_lead_out: bool = False
    """Links may leave it after all, because only bans are taken from the file."""

    def at(self, path: Path) -> "Location":
        """Return a location with another path, and the same program and root."""
        return replace(self, path=path)

    @property
    def label(self) -> str:
        """A short form of the path for display. Undecodable bytes are replaced."""
        path = self.path
        if self.root and path.is_relative_to(self.root):
            path = path.relative_to(self.root)
        elif path.is_relative_to(Path.home()):
            path = "~" / path.relative_to(Path.home())
        return str(path).encode(errors="replace").decode()

    @property
    def real(self) -> Path:
        return Path(os.path.realpath(self.path))

    @property
    def leads_out(self) -> bool:
        """Whether it is in a repository, and resolves through a symlink to outside it."""
        return bool(self.root and not self.real.is_relative_to(self.root))

    def read_prose(self, limit: int) -> str:
        """Read text for a model. A repository's file must resolve to a documentation file.

        Otherwise a symlink could expose an ignored file such as `.env`.
        """
        if self.root and not self.leads_out and not self.real.name.lower().endswith(_PROSE):
            raise InputError("it is a link to a file that is not prose")
        return self.read(limit)

    def read(self, limit: int) -> str:
        """Return at most `limit` characters, or raise InputError with the reason."""
        if self.leads_out and not self.may_lead_out:
            raise InputError(LEADS_OUT)
        try:
            if not self.path.is_file():
                raise InputError("it is not a file")
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(limit)
        except OSError as error:
            raise InputError(f"it cannot be read: {error.strerror}") from None

    def read_whole(self, limit: int) -> str:
        """Like `read`, but raise InputError if the file is longer than `limit`."""
        if len(text := self.read(limit + 1)) > limit:
            raise InputError(f"it is larger than {limit >> 20} MB")
        return text

    def parse(self) -> Any:
        """Return the data in a TOML or JSON file, or raise InputError with the reason."""
        text = self.read_whole(MAX_SETTINGS_CHARACTERS)
        if self.path.suffix.lower() == ".toml":
            return parse_toml(text, "it")
        try:
            return load_json(text.strip() or "{}")
        except LimitError as error:
            raise InputError(f"it {error}") from None
        except ValueError as error:
            raise InputError(f"it is not valid JSON: {error}") from None


class Locations:
    """Resolves the tables above for one checkout and user.

    `CLAUDE_CONFIG_DIR` and `CODEX_HOME` move the folders of those programs.
    """

    def __init__(self, checkout: Checkout, environ: Mapping[str, str]) -> None:
        home, claude = Path.home(), environ.get("CLAUDE_CONFIG_DIR")
        self.root = checkout.root
        is_named_git = checkout.common_dir.name == ".git"
        self.main = checkout.common_dir.parent if is_named_git else checkout.root
        """The main checkout, where Claude Code keeps the local settings of every worktree."""
        self._folders = {
            **SYSTEM_FOLDERS,
            "root": checkout.root,
            "main": self.main,
            "git": checkout.common_dir / "hive",
            "home": home,
            "hive": config_folder(),
            "claude": Path(claude or home / ".claude"),
            "claude-state": Path(claude or home),
            "codex": Path(environ.get("CODEX_HOME") or home / ".codex"),
        }

    def of(self, table: LocationTable) -> Iterator[Location]:
        """Yield the locations in a table that exist, in any letter case."""
        for program, template in table:
            start, _, rest = template.partition("/")
            usual = self._folders[start] / rest
            for path in named(usual.parent, usual.name):
                yield Location(program, path, self.root if start == "root" else None)

    def with_bans(self, table: LocationTable) -> Iterator[Location]:
        """Yield each file of a table once, and also any that hive is not allowed to look for."""
        seen = set()
        for program, template in table:
            start, _, rest = template.partition("/")
            for path in _matching(self._folders[start] / rest):
                location = Location(program, path, self.root if start == "root" else None, True)
                if location.real not in seen:
                    seen.add(location.real)
                    yield location


def _matching(pattern: Path) -> list[Path]:
    """Return the files that match, or the pattern itself if its folder cannot be searched."""
    try:
        if pattern.stem == "*":
            return sorted(
                each for each in pattern.parent.iterdir() if each.suffix == pattern.suffix
            )
        pattern.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        pass
    return [pattern]


def children(folder: Path) -> list[Path]:
    """Return a folder's entries in order, or none if it cannot be read."""
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def named(folder: Path, name: str) -> list[Path]:
    """Return what the folder holds under that name, in any letter case."""
    return [path for path in children(folder) if path.name.lower() == name.lower()]
