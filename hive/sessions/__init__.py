"""Finds stored sessions, and adds the user's events to them."""
