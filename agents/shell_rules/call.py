"""`ShellCall`, one program that a command would start, and helpers that read its arguments."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

# A word is stored with its quotes removed. These two characters mark the parts of a word that are
# known only at run time. A command that contains them itself is rejected as unparsable.
COMPUTED = "\0"
"""Marks an expansion, which can be any text. For a variable, its name follows the mark."""
WILDCARD = "\1"
"""Marks a wildcard, which expands to the names of files."""

UNPARSED = "a command that cannot be parsed"
TOO_DEEP = "a command nested too deeply to check"
TOO_LONG = "a command too long to check"
COMPUTED_PROGRAM = "a program computed at run time"


@dataclass(frozen=True)
class ShellCall:
    """One simple command, with its variables and redirections."""

    words: tuple[str, ...] = ()
    """The program and its arguments."""
    variables: tuple[str, ...] = ()
    """The assignments before the program, each as NAME=VALUE."""
    reads: tuple[str, ...] = ()
    """The files that its input is redirected from."""
    writes: tuple[str, ...] = ()
    """The files that its output is redirected to."""
    given: str | None = None
    """Its standard input, if that is written in the command, as in a here-document."""
    is_wrapper: bool = False
    """True if it only starts other calls, as `env` does. Those are listed separately."""
    wraps: tuple[str, ...] = ()
    """The words of the command that it starts, if that is the rest of its line."""
    is_background: bool = False
    """True if `&` follows it, or something that it is part of."""
    doubt: str | None = None
    """The reason, if the rules cannot tell what runs here."""

    @property
    def program(self) -> str:
        """The program's name, without its folder and in lower case."""
        # File systems on macOS ignore case, so RM runs rm.
        return self.words[0].rpartition("/")[2].lower() if self.words else ""

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]


def is_literal(word: str) -> bool:
    """Whether the word has no expansion and no wildcard."""
    return COMPUTED not in word and WILDCARD not in word


def before_dashes(arguments: Sequence[str]) -> Sequence[str]:
    """Return the arguments before `--`, or all of them if there is none."""
    return arguments[: arguments.index("--")] if "--" in arguments else arguments


def operands(arguments: Sequence[str]) -> list[str]:
    """Return the arguments that do not start with a dash."""
    return [word for word in arguments if not word.startswith("-")]


def has_option(arguments: Sequence[str], letters: str, *names: str) -> bool:
    """Whether one of the short options `letters` or long options `names` is given.

    A letter may be in a cluster such as `-rf`, and a name may be abbreviated.
    """
    for word in before_dashes(arguments):
        if word.startswith("--"):
            given = word[2:].partition("=")[0]
            if any(name.startswith(given) for name in names):
                return True
        elif word.startswith("-") and not set(letters).isdisjoint(word):
            return True
    return False


def after_options(arguments: Sequence[str], value_options: Collection[str]) -> tuple[str, ...]:
    """Return the words from the first operand on. The `value_options` each take a value."""
    index = 0
    while index < len(arguments) and (word := arguments[index]).startswith("-"):
        index += 1
        if word == "--":
            break
        if word.startswith("--"):
            index += word in value_options
        else:
            # In a cluster, the first letter that takes a value takes the rest, or the next word.
            takers = (at for at, letter in enumerate(word) if f"-{letter}" in value_options)
            index += next(takers, None) == len(word) - 1
    return tuple(arguments[index:])
