"""Confines a bee's commands, with what the operating system offers."""
