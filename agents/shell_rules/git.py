"""Classifies a git command: whether it only reads, discards work, or runs other programs."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from agents.shell_rules.call import COMPUTED, after_options, has_option, is_literal, operands

_VALUE_OPTIONS = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HARMLESS_OPTIONS = ("--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs", "--version")
_HARMLESS_SETTINGS = ("user.name=", "user.email=", "color.", "core.quotepath=", "advice.")
_COMMAND_SETTINGS = (
    "pager", "editor", "command", "cmd", "fsmonitor", "external", "textconv", "helper", "program",
    "clean", "smudge", "process", "driver", "askpass",
)  # fmt: skip
"""The endings of the git settings whose value is a command that git runs."""
_READ_ONLY_VERBS = frozenset({
    "", "status", "diff", "log", "show", "blame", "annotate", "grep", "ls-files", "ls-tree",
    "cat-file", "rev-parse", "rev-list", "describe", "shortlog", "merge-base", "name-rev",
    "show-ref", "for-each-ref", "diff-tree", "diff-files", "diff-index", "check-ignore",
    "count-objects", "range-diff", "cherry", "version",
})  # fmt: skip
_LOCAL_VERBS = frozenset({
    "add", "commit", "checkout", "switch", "restore", "reset", "stash", "branch", "tag", "merge",
    "rebase", "cherry-pick", "revert", "apply", "am", "mv", "rm", "bisect", "format-patch", "clean",
})  # fmt: skip
_LISTING_OPTIONS = frozenset({"-a", "-r", "-v", "-vv", "-l", "--all", "--list", "--show-current"})


@dataclass(frozen=True)
class GitCall:
    """The arguments of git, split at the subcommand, which is called `verb` here."""

    options: tuple[str, ...]
    """The options before the subcommand."""
    verb: str
    arguments: tuple[str, ...]

    @classmethod
    def of(cls, words: Sequence[str]) -> "GitCall":
        rest = after_options(words, _VALUE_OPTIONS)
        return cls(tuple(words[: len(words) - len(rest)]), rest[0] if rest else "", rest[1:])

    @property
    def _action(self) -> str:
        return next(iter(operands(self.arguments)), "")

    def _has(self, letters: str, *names: str) -> bool:
        return has_option(self.arguments, letters, *names)

    def scripts(self) -> list[str]:
        """Return the shell commands that this call makes git run, now or later."""
        if not is_literal(self.verb) or any("--config-env" in word for word in self.options):
            return [COMPUTED]
        settings = [
            word.partition("=")[::2] for flag, word in pairwise(self.options) if flag == "-c"
        ]
        settings += pairwise(operands(self.arguments)) if self.verb == "config" else []
        if sum(name.lower().startswith("alias.") for name, _ in settings) > 1:
            return [COMPUTED]  # One alias may expand to another.
        scripts = []
        for name, value in settings:
            if name.lower().startswith("alias."):
                alias = value[1:] if value.startswith("!") else f"git {value}"
                scripts.append(f"{alias} {shlex.join(self.arguments)}")
            elif name.lower().endswith(_COMMAND_SETTINGS) or name.startswith(("pager.", COMPUTED)):
                scripts.append(value.removeprefix("!"))
        return scripts + self._scripts_of_verb()

    def _scripts_of_verb(self) -> list[str]:
        match self.verb, self._action:
            case "bisect", "run":
                return [shlex.join(self.arguments[1:])]
            case "submodule", "foreach":
                rest = self.arguments[self.arguments.index("foreach") + 1 :]
                return [" ".join(after_options(rest, ()))]
            case "rebase" | "difftool", _:
                flags = ("-x", "--exec", "--extcmd")
                separate = [word for flag, word in pairwise(self.arguments) if flag in flags]
                starts = ("-x", "--exec=", "--extcmd=")
                return separate + [
                    word.removeprefix(start)
                    for word in self.arguments
                    for start in starts
                    if word.startswith(start)
                ]
        return []

    @property
    def discards_work(self) -> bool:
        """Whether it can destroy uncommitted changes, stashes or commits."""
        match self.verb:
            case "reset":
                return self._has("", "hard")
            case "clean":
                return not self._has("n", "dry-run")
            case "checkout":
                # Without `--`, only the disk could tell one file's name from a branch's.
                names = [] if self._has("bB", "orphan") else operands(self.arguments)
                has_paths = "--" in self.arguments[:-1] or len(names) > 1
                is_wide = any(name.startswith((".", ":")) or not is_literal(name) for name in names)
                return has_paths or is_wide or self._has("f", "force")
            case "restore":
                return self._has("W", "worktree") or not self._has("S", "staged")
            case "switch":
                return self._has("f", "force", "discard-changes")
            case "branch":
                return self._has("D") or (self._has("d", "delete") and self._has("f", "force"))
            case "stash" | "reflog":
                return self._action in ("drop", "clear", "expire", "delete")
            case "worktree":
                return self._action == "remove" and self._has("f", "force")
            case "update-ref":
                return self._has("d")
            case "gc":
                return self._has("", "prune")
        return self.verb in ("prune", "filter-branch", "filter-repo")

    @property
    def forces_push(self) -> bool:
        """Whether it can overwrite or delete refs on a remote."""
        names = ("force-with-lease", "mirror", "delete", "prune")
        replaces = any(word.startswith(("+", ":")) for word in self.arguments)
        return self.verb == "push" and (replaces or self._has("fd", *names))

    @property
    def is_plain(self) -> bool:
        """Whether it has no option that runs a program or selects another git directory."""
        options = list(self.options)
        while options:
            option = options.pop(0)
            value = options.pop(0) if option in ("-c", "-C") and options else ""
            is_harmless = option == "-c" and value.lower().startswith(_HARMLESS_SETTINGS)
            if not (is_harmless or option in (*_HARMLESS_OPTIONS, "-C")):
                return False
        letters = {"grep": "O", "rebase": "x"}.get(self.verb, "")
        return not self._has(letters, "open-files-in-pager", "exec", "ext-diff", "unsafe-paths")

    @property
    def only_reads(self) -> bool:
        match self.verb:
            case "branch" | "tag" | "remote":
                return _LISTING_OPTIONS.issuperset(self.arguments)
            case "stash" | "worktree":
                return self.arguments[:1] in (("list",), ("show",)) and not self._has("", "output")
            case "reflog":
                return self._action in ("", "show") and not self._has("", "output")
        return self.verb in _READ_ONLY_VERBS and not self._has("", "output")

    @property
    def is_local(self) -> bool:
        """Whether the subcommand is known to affect only this repository and its files."""
        return self.verb in _READ_ONLY_VERBS or self.verb in _LOCAL_VERBS
