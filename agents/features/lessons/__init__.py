"""Lessons: rules and tips that one session learns and later sessions are told.

`learning` and `reflection` capture them, `merging` and `library` store them, and `recall` gives
them to actors. A session records what it read from and wrote to the lesson stores, so a replay
needs neither store.
"""
