"""Reads, writes, searches and exports the event log."""
