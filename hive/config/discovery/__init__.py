"""Finds the user's rules, skills and capabilities, also those of Claude Code, Cursor and Codex.

It changes none of their files. Start at `inventory.py`.
"""
