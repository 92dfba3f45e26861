"""Reads the user's settings, playbooks, rules, skills and servers."""
