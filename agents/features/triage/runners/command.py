"""Takes a shell command apart just far enough to add words and variables to it."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

_TOKEN = re.compile(
    r"""(?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>()`#]|(?<=\S)\#)+)"""
    r"|(?P<then>&&|;|\n)|2>&1|(?P<other>\S)",
    re.DOTALL,
)
_CHANGE_OF_FOLDER = re.compile(r"(?:^|&&|;|\n)\s*cd\s+(.+?)\s*(?=&&|;|\n)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Command:
    """A last simple command, and whatever runs before it."""

    before: str
    words: tuple[str, ...]
    """As written, quotes and all, so that the shell still expands what it would have."""
    is_simple: bool = True
    """False for a pipeline or the like, which is all in `before`."""

    @classmethod
    def parse(cls, text: str) -> "Command":
        text = re.sub(r"\s2>&1$", "", text.strip().rstrip(";"))
        start, words = 0, list[str]()
        for token in _TOKEN.finditer(text):
            if token["then"]:
                start, words = token.end(), []
            elif token["word"]:
                words.append(token["word"])
            else:
                return cls(text, (), is_simple=False)
        return cls(f"{text[:start]} " if start else "", tuple(words))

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
        """Where the last command runs."""
        return PurePosixPath(*map(unquote, _CHANGE_OF_FOLDER.findall(self.before)))

    @property
    def variables(self) -> dict[str, str]:
        exported = re.findall(r"\bexport\s+(\w+=[^\s;&]*)", self.before)
        assignments = map(_ASSIGNMENT.fullmatch, [*exported, *self.words])
        return {found[1]: unquote(found[2]) for found in assignments if found}

    def setting(self, variables: Mapping[str, str]) -> "Command":
        """Return the command with these variables, in place of its own values for them."""
        assigned = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        if assigned and not self.is_simple:
            end = "\n)" if "#" in self.before else ")"
            return replace(self, before=f"(export {' '.join(assigned)}; {self.before}{end}")
        replaced = tuple(f"{name}=" for name in variables)
        kept = [word for word in self.words if not word.startswith(replaced)]
        return replace(self, words=(*assigned, *kept))

    def whole(self) -> "Command":
        """Return the command in a form whose variables reach each of its steps."""
        has_steps = bool(_CHANGE_OF_FOLDER.sub("", self.before).strip("&; \n"))
        return Command(str(self), (), is_simple=False) if has_steps else self

    def adding(self, words: Sequence[str]) -> "Command":
        return replace(self, words=(*self.words, *map(shlex.quote, words)))


def unquote(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word
