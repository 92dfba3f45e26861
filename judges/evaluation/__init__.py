"""Measures any judge against labelled cases."""
