"""The data that triage's tools take and return, and that one probe passes to the next."""
