"""The event log: its events, their storage in SQLite, the journal and the projections."""
