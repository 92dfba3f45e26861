"""Keeps a model's context small. Nothing is summarised, and the log has every original."""
