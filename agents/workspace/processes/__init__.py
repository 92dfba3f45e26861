"""Runs commands, and finds and ends every process that they start."""
