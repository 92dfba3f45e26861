"""Tells a bee of the errors and warnings that a language server finds after its edits."""
