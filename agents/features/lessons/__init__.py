"""Lessons: what one session learns, kept for later ones."""
