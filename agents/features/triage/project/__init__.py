"""Reads the user's project and machine: test commands, packages, interpreters and clues."""
