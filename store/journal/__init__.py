"""The interface through which actors record events, with a live and a replay backend."""
