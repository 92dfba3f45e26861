"""Makes a suggested command work as typed, by repeating the user's `-C` and `--store`."""

import shlex
from contextvars import ContextVar
from pathlib import Path

_program = ContextVar("program", default="hive")


def set_place(folder: Path, store: Path | None) -> None:
    """Have later hints name this folder and store."""
    words = ["hive", *["-C", str(folder)] * (folder != Path())]
    _program.set(shlex.join([*words, *["--store", str(store)] * (store is not None)]))


def program() -> str:
    """Return the words that a suggested command starts with."""
    return _program.get()


def hint(text: str) -> str:
    """Return hive's own message with the place added to each `hive ...` command in it."""
    return text.replace("`hive ", f"`{program()} ")
