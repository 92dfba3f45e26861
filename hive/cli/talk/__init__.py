"""A chat on a terminal."""

from hive.cli.talk.sitting import converse

__all__ = ["converse"]
