"""Runs a session against real models, judges and workspaces."""
