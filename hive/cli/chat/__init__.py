"""A chat on a terminal."""

from hive.cli.chat.app import converse

__all__ = ["converse"]
