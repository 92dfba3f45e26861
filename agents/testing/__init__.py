"""Runs a test command in a workspace, and reads the outcome of each test from its runner."""
