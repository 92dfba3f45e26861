"""Supervision: keeps the queen and every bee on course, and says how they are getting on."""
