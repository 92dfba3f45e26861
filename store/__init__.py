"""The log: events, their storage, the journal and the projections."""
