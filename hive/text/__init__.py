"""Formats events and figures for people."""
