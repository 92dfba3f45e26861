"""The file of what the user typed in chats, in which each entry names its session."""

import re
from collections.abc import Container
from pathlib import Path

from agents.workspace.git.checkout import Checkout

# prompt_toolkit reads the lines that start with "+", and takes any other line as a separator.
_ENTRY = re.compile(rb"(?m)^# (\S*).*\n(?:\+.*\n)*\n?")


def history_file(checkout: Checkout) -> Path:
    return checkout.common_dir / "hive" / "history"


def add_entry(file: Path, session: str, text: str) -> None:
    """Append an entry. Only the user can read the file."""
    file.parent.mkdir(exist_ok=True)
    file.touch(mode=0o600)
    lines = "".join(f"+{line}\n" for line in text.split("\n"))
    with file.open("ab") as history:
        history.write(f"\n# {session}\n{lines}".encode(errors="replace"))


def delete_entries(file: Path, sessions: Container[str]) -> None:
    """Delete these sessions' entries, and those of release 0.1.0, which have only a date."""

    def kept(entry: re.Match[bytes]) -> bytes:
        name = entry[1].decode(errors="replace")
        return b"" if name in sessions or "-" in name else entry[0]

    if file.exists():
        file.write_bytes(_ENTRY.sub(kept, file.read_bytes()))
