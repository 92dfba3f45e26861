"""One program that a command would start."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

# A word is its text with the quotes removed. These stand for what only the shell can know, and
# no command that parses holds them.
COMPUTED = "\0"
"""Any text. The name of a variable follows its mark."""
MATCHED = "\1"
"""The name of a file that a pattern finds."""

UNPARSED = "a command that cannot be parsed"
TOO_DEEP = "a command nested too deeply to check"
TOO_LONG = "a command too long to check"
UNSEEN = "a program computed at run time"


@dataclass(frozen=True)
class ShellCall:
    words: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """Each as NAME=VALUE."""
    reads: tuple[str, ...] = ()
    """The files that it is redirected from."""
    writes: tuple[str, ...] = ()
    given: str | None = None
    """Its standard input, if the command spells that out."""
    is_wrapper: bool = False
    """It does nothing but start other calls, which are listed too."""
    doubt: str | None = None
    """Why it cannot be known what runs here."""

    @property
    def program(self) -> str:
        # The file systems of macOS find RM as well as rm.
        return self.words[0].rpartition("/")[2].lower() if self.words else ""

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]


def is_literal(word: str) -> bool:
    return COMPUTED not in word and MATCHED not in word


def before_dashes(arguments: Sequence[str]) -> Sequence[str]:
    return arguments[: arguments.index("--")] if "--" in arguments else arguments


def operands(arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments if not word.startswith("-")]


def has_option(arguments: Sequence[str], letters: str, *names: str) -> bool:
    """Find a letter in any cluster, or a long name in any abbreviation."""
    for word in before_dashes(arguments):
        if word.startswith("--"):
            given = word[2:].partition("=")[0]
            if any(name.startswith(given) for name in names):
                return True
        elif word.startswith("-") and not set(letters).isdisjoint(word):
            return True
    return False


def after_options(arguments: Sequence[str], valued: Collection[str]) -> tuple[str, ...]:
    """Return the words from the first operand on. The `valued` options take a value."""
    index = 0
    while index < len(arguments) and (word := arguments[index]).startswith("-"):
        index += 1
        if word == "--":
            break
        if word.startswith("--"):
            index += word in valued
        else:
            # In a cluster, the first letter that takes a value takes the rest, or the next word.
            takers = (at for at, letter in enumerate(word) if f"-{letter}" in valued)
            index += next(takers, None) == len(word) - 1
    return tuple(arguments[index:])
