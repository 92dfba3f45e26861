"""Stores and searches lessons."""
