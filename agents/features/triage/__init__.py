"""Triage: explains failing tests with probes, which are bees written in code that use no model.

`survey.py` runs the suite and groups the failures into batches. Four probes then experiment on each
batch and post first guesses: `repetition.py`, `isolation.py`, `variation.py` and `bisection.py`.
Last, `conclusion.py` checks the guesses with `confirmation.py`, and writes the report.
"""
