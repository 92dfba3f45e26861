"""Triage: explains failing tests with probes, which are bees written in code that use no model.

`survey.py` runs the suite and groups its failures into cases. The `experiments/` each look for one
kind of cause, in the order that a case's error suggests. `confirmation.py` holds their suspects
against control runs. `probes.py` shares that work among bees, and `tool.py` gives it to a model.
"""
