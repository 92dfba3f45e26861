"""Loads and validates playbook files."""
