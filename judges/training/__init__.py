"""Trains the local judge's weights from the committed cases. Needs the `train` extra.

To teach it a new point, add cases to judges/cases/ and a view to judges/local/views/, then run
`make train`. That caches finished passes in .venv/training.
"""
