"""Triage: bees written in code, called probes, that explain failing tests with no model."""
