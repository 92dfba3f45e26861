"""Projections: state that is computed from a session's events alone, with no I/O.

`session.Session` holds them all and passes each event to their `apply` methods.
"""
