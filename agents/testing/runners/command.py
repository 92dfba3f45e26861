"""Splits a test command so that arguments and variables can be added to its last step."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from agents.shell_rules.parsing import is_too_large, syntax_tree
from agents.shell_rules.words import QUOTED_NODES, source_words

if TYPE_CHECKING:
    from tree_sitter import Node

_OPERATOR_CHARACTERS = frozenset("|&<>()`")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class RunnerCommand:
    """A shell command, as the words of its last step and the text that comes before them."""

    before: str
    words: tuple[str, ...]
    """As written, with their quotes, so that the shell expands them as it would have."""
    is_simple: bool = True
    """False if words cannot safely be added, as to a pipeline. The text is then all in `before`."""

    @classmethod
    def parse(cls, text: str) -> RunnerCommand:
        """Split `text`, which is simple if only `&&`, `;` and line breaks join its steps."""
        text = re.sub(r"\s2>&1$", "", text.strip().rstrip(";"))
        if is_too_large(text):
            return cls(text, (), is_simple=False)
        root = syntax_tree(text)
        if not text:
            return cls("", ())
        if root.has_error or any(map(_is_complex, _unquoted_nodes(root))):
            return cls(text, (), is_simple=False)
        last = _steps(root)[-1]
        if last.type != "command":
            return cls(text, (), is_simple=False)
        before = text.encode(errors="replace")[: last.start_byte].decode().rstrip(" \t")
        return cls(f"{before} " if before else "", tuple(source_words(last)))

    def __str__(self) -> str:
        return self.before + " ".join(self.words)

    @property
    def names(self) -> list[str]:
        """Each word without its quotes and folders, and each assignment as an empty string."""
        return [
            "" if _ASSIGNMENT.fullmatch(word) else PurePosixPath(unquote(word)).name
            for word in self.words
        ]

    @property
    def folder(self) -> PurePosixPath:
        """The folder in which the last step runs, after every `cd` before it."""
        return PurePosixPath(*filter(None, map(_cd_target, self._earlier_steps())))

    @property
    def variables(self) -> dict[str, str]:
        """The variables that the command exports, or assigns in its last step."""
        exported = [
            word
            for node in _unquoted_nodes(self._tree())
            if node.type == "declaration_command" and node.children[0].type == "export"
            for word in source_words(node)
        ]
        assignments = map(_ASSIGNMENT.fullmatch, [*exported, *self.words])
        return {found[1]: unquote(found[2]) for found in assignments if found}

    def split_assignments(self) -> tuple[tuple[str, ...], str]:
        """Return the assignments that the last step starts with, and the rest of that step."""
        start = next((index for index, name in enumerate(self.names) if name), 0)
        return self.words[:start], " ".join(self.words[start:])

    def with_variables(self, variables: Mapping[str, str]) -> RunnerCommand:
        """Return the command with these variables, in place of its own values for them."""
        assigned = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        if assigned and not self.is_simple:
            end = "\n)" if "#" in self.before else ")"
            return replace(self, before=f"(export {' '.join(assigned)}; {self.before}{end}")
        replaced = tuple(f"{name}=" for name in variables)
        kept = [word for word in self.words if not word.startswith(replaced)]
        return replace(self, words=(*assigned, *kept))

    def unsplit(self) -> RunnerCommand:
        """Return the command in a form in which `with_variables` applies to every step."""
        if all(map(_cd_target, self._earlier_steps())):
            return self
        return RunnerCommand(str(self), (), is_simple=False)

    def with_arguments(self, words: Sequence[str]) -> RunnerCommand:
        """Return the command with these words, quoted, at its end."""
        return replace(self, words=(*self.words, *map(shlex.quote, words)))

    def without_options(self, *names: str, valued: Sequence[str] = ()) -> RunnerCommand:
        """Return the command without these options. Those in `valued` may take the next word."""
        kept = [
            word
            for before, word in zip(("", *self.words), self.words, strict=False)
            if before not in valued and word.partition("=")[0] not in (*names, *valued)
        ]
        return replace(self, words=tuple(kept))

    def with_launcher(self, words: Sequence[str], start: int) -> RunnerCommand:
        """Return the command with these words in place of all but the assignments up to `start`."""
        assigned = [word for word in self.words[:start] if _ASSIGNMENT.fullmatch(word)]
        return replace(self, words=(*assigned, *map(shlex.quote, words), *self.words[start:]))

    def _tree(self) -> Node:
        return syntax_tree("" if is_too_large(str(self)) else str(self))

    def _earlier_steps(self) -> list[Node]:
        return _steps(self._tree())[:-1]


def unquote(word: str) -> str:
    """Remove a word's shell quoting, and expand nothing."""
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def _steps(node: Node) -> list[Node]:
    """Return the statements that run one after another in `node`."""
    steps, pending = [], [node]
    while pending:
        if (current := pending.pop()).type in ("program", "list"):
            pending += reversed(current.named_children)
        else:
            steps.append(current)
    return steps


def _unquoted_nodes(root: Node) -> Iterator[Node]:
    """Yield the nodes in the order of the text, except those inside quotes."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if node.type not in QUOTED_NODES:
            pending += reversed(node.children)


def _is_complex(node: Node) -> bool:
    """Whether it is a comment or an operator other than `&&`, such as a pipe or a redirection."""
    if node.is_named:
        return node.type == "comment"
    return node.type != "&&" and not _OPERATOR_CHARACTERS.isdisjoint(node.type)


def _cd_target(step: Node) -> str:
    """Return the folder that a step changes to, or an empty string if it is not a `cd`."""
    program, *arguments = source_words(step) if step.type == "command" else [""]
    return unquote(" ".join(arguments)) if program == "cd" else ""
