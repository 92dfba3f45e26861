"""What the user has allowed beyond the defaults, and what a failed command may have lacked.

A *need* is the name of an environment variable, or a path that starts with `/`, `~/` or, in the
checkout, `./`.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import filterfalse
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from agents.sandbox import home
from agents.workspace.git.checkout import without_git_location
from agents.workspace.git.client import Git, printable, terminated
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.variables import build_variables, is_provider_key

Need = Annotated[str, StringConstraints(pattern=r"^([A-Za-z_]\w*|[~.]?/[^\x00-\x1f]+)$")]
MAX_NEEDS = 8
LACK_MARK = "hive keeps these from commands, though the user has them:"
TO_ALLOW = "To allow that in every session, name it in"
"""Triage's findings hold these words, so changing them changes a decision."""

_NEVER_LACKED = re.compile(
    r"..?|OLDPWD|PWD|SHLVL|TMPDIR|TMP|TEMP|COLUMNS|LINES|HOSTNAME|SSH_AUTH_SOCK|XDG_RUNTIME_DIR"
    r"|DBUS_\w+|TERM_\w+|HIVE_\w+|(GIT_)?(EDITOR|PAGER)|VISUAL|AI_AGENT|BASH_ENV|PS\d"
)
"""Variables that would be of no use to a command, or that it sets itself."""
_QUOTES = "\"'`\u2018\u2019"
_PATH = re.compile(
    rf"[{_QUOTES}]([^{_QUOTES}\n]{{1,300}})[{_QUOTES}]|([^\s{_QUOTES}:;,=()<>|&\[\]{{}}]{{1,300}})"
)
_FILE_ERROR = re.compile(
    r"(?im)^.{0,500}(no such file|not found|not exist|permission denied|not permitted|read-only"
    r"|resource busy|ENOENT|EACCES|cannot |can't |unable to|could not).{0,500}"
)
_MAX_WORDS = 2000
_READS = (
    r"""(?i:env\w*(?:\.\w+|::\w+)?\s*[\[(.]\s*["']?|config\(["']|\$\{{?){name}\b"""
    r"""|["']{name}["'] (?:not )?in \S*environ|\b{name}\b[^\n]*= *process\.env"""
)
_NOT_RUN_BY_TESTS = (".*/**", "**/*.md", "**/*.rst", "**/*.txt", "**/*.yml", "**/*.yaml", "docs/**")


class Allowances:
    """The variables and paths that a session's settings and approvals add to the defaults."""

    def __init__(
        self, checkout: Path, settings: WorkspaceSettings, environ: Mapping[str, str]
    ) -> None:
        self._checkout = checkout
        self._settings = settings
        self._environ = without_git_location(environ)
        self._usual = build_variables(environ, with_credentials=False)
        self._allowed: set[str] = set()
        self._told: set[str] = set()
        self._read_by_project: dict[str, list[str]] = {}
        self.home = home.folder(environ)
        self.approved: Callable[[], Iterable[str]] = tuple
        """Returns the needs that the user has said yes to in this session."""
        self.warn: Callable[[str], None] = lambda _: None
        self.test_command: str | None = None
        self.is_full = False
        """Whether the session has full permissions, with which no need takes an approval."""

    def allow(self, needs: Iterable[str]) -> None:
        """With full permissions, allow what a call says that it needs, except providers' keys."""
        if self.is_full:
            self._allowed.update(filterfalse(is_provider_key, needs))

    def variables(self) -> dict[str, str]:
        """Return the variables that the user has named or approved."""
        names, patterns = {*self.allowed(), *self._settings.variables}, self._settings.variables
        others = filterfalse(is_provider_key, self._environ)
        names.update(name for name in others for each in patterns if fnmatchcase(name, each))
        return {name: value for name, value in self._environ.items() if name in names}

    def paths(self) -> list[Path]:
        """Return the paths that the user has named or approved."""
        named = [each for each in (*self._settings.readable, *self.allowed()) if "/" in each]
        return [self.path_of(each) for each in named]

    def is_given(self, need: str) -> bool:
        """Whether commands get a need by the settings alone."""
        if "/" not in need:
            return need in self._usual or need in self.variables()
        is_copied = any(Path(need).match(each) for each in self._settings.copied)
        return is_copied or any(map(self.path_of(need).is_relative_to, self.paths()))

    def path_of(self, name: str) -> Path:
        path = self.home / name[2:] if name.startswith("~/") else self._checkout / name
        return Path(os.path.normpath(path))

    def need_for(self, path: Path) -> str:
        for mark, folder in ((".", self._checkout), ("~", self.home)):
            if path.is_relative_to(folder):
                return printable(f"{mark}/{path.relative_to(folder)}")
        return printable(str(path))

    def withheld(self) -> list[str]:
        """Return the names of the user's variables that commands do not get."""
        names = self._environ.keys() - self._usual.keys() - self.variables().keys()
        return sorted(n for n in names if n.isidentifier() and not _NEVER_LACKED.fullmatch(n))

    def values_of(self, names: Iterable[str]) -> dict[str, str]:
        """Return the user's values, with a made-up one in place of each provider's key."""
        return {name: "made-up" if is_provider_key(name) else self._environ[name] for name in names}

    def is_self_contained(self, name: str) -> bool:
        """Whether a run can show that a variable does not matter: it is no key, file or server."""
        is_a_place = re.match(r"[/~]|.*://|[\w.-]+:\d+$", self._environ[name])
        return not (is_a_place or is_provider_key(name))

    def withheld_in(self, command: str, output: str) -> list[str]:
        """Return the withheld variables that a command expands, or that its output names."""
        words = {*re.findall(r"(?:\$\{?|printenv )(\w+)", command), *re.findall(r"\w+", output)}
        # Libraries that load settings report DATABASE_URL as `database_url`.
        words |= {word.upper() for word in words if "_" in word}
        return [name for name in self.withheld() if name in words]

    async def read_by_project(self, git: Git, commit: str) -> list[str]:
        """Return the withheld variables that the code in a commit reads, but no provider's key."""
        names = list(filterfalse(is_provider_key, self.withheld()))
        if names and commit not in self._read_by_project:
            lines = await git(
                "grep", "-hIwF", "-f", "-", commit, "--",
                *(f":(exclude,glob){each}" for each in _NOT_RUN_BY_TESTS),
                feed=terminated(names), check=False,
            )  # fmt: skip
            self._read_by_project[commit] = [each for each in names if reads_variable(each, lines)]
        return [name for name in self._read_by_project.get(commit, ()) if name in names]

    def not_yet_allowed(self, needs: Iterable[str]) -> list[str]:
        return [each for each in needs if each not in self.allowed()]

    def tell_user(self, needs: Sequence[str]) -> None:
        """Warn once about each thing that a command lacked."""
        if new := [each for each in needs if each not in self._told]:
            self._told.update(new)
            self.warn(f"A command may have lacked {', '.join(new)}. {how_to_allow(new)}")

    def allowed(self) -> frozenset[str]:
        """Return the needs that this session has been allowed."""
        return frozenset([*self._allowed, *self.approved()])


def reads_variable(name: str, code: str) -> bool:
    """Whether source code in a common language reads an environment variable."""
    return name in code and re.search(_READS.format(name=name), code) is not None


def lack_notice(needs: Sequence[str]) -> str:
    """Return what a bee is told about the needs of a command."""
    return (
        f"{LACK_MARK} {', '.join(needs)}. If the "
        "task cannot do without one, name it in `needs` of a `shell` call, which asks the user."
    )


def how_to_allow(needs: Iterable[str]) -> str:
    """Return a sentence that names the settings which allow these needs in every session."""
    keys = {
        "copy" if each.startswith("./") else "readable" if "/" in each else "variables"
        for each in needs
    }
    settings = " or ".join(f"`workspace.{key}`" for key in sorted(keys))
    return f"{TO_ALLOW} {settings}."


def paths_in_text(command: str, output: str, *, failed: bool, home: Path) -> Iterator[str]:
    """Yield the words that may be paths in a command and its errors. A pipe can hide a failure."""
    errors = [found[0] for found in _FILE_ERROR.finditer(output)]
    text = "\n".join([*errors, command, output[-4000:] * failed])
    text = re.sub(rf"""(\$HOME|\$\{{HOME\}}|{re.escape(str(home))})["']?(?=/)""", "~", text)
    words: dict[str, None] = {}
    for quoted, bare in _PATH.findall(text):
        words |= dict.fromkeys([bare or quoted, *("".join(each) for each in _PATH.findall(quoted))])
    yield from (word.rstrip(".") for word in list(words)[:_MAX_WORDS] if "\0" not in word)
